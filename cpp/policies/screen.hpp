// Finds the largest index in each lane without computing any, or says that it is too close to call.
//
// Most formulas are a sum of a few products, each of a part that depends on the arm and a part that
// depends on the round. The arm's parts change only when it is pulled, and the round's are shared,
// so an index takes one multiplication for each term. That is done in single precision, with a
// bound on the error. An arm is near the top if it is within twice that bound of the largest. The
// arm with the largest exact index is then among those that are near. Where they all have the same
// record they tie, and the first of them wins.
//
// kl_upper(m, a f) is not such a sum, but it is close to its tangent while f stays in a narrow
// range.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "contracts/chooser.hpp"
#include "policies/formula.hpp"

namespace manyarms {

class Screen {
 public:
  // The formula must have `parts`.
  Screen(const Formula& formula, const Lanes& lanes);

  // Returns a bit for each lane that is too close to call.
  u32 choose(u64 round, Choice& arms);
  // The arms among which the formula itself has to decide in such a lane, in rising order.
  std::span<const u32> near_top(std::size_t lane);

  void update(const Choice& arms, const MomentsBatch& records);

  // False once so many calls have been close that computing every index would be quicker.
  [[nodiscard]] bool pays() const { return savings_ >= 0 || parts_.within_kl; }

 private:
  using Floats = std::array<float, batch_size>;
  using Tags = std::array<int, batch_size>;
  using Factors = std::array<float, Formula::most_terms>;

  // A batch of cells. Two cells have the same tag only if the formula sees the same record in both.
  struct alignas(64) Cells {
    std::array<Floats, Formula::most_terms> parts{};
    Tags tags{};
    Floats values{};
  };

  void look_ahead(u64 round);
  void open(u64 round, double factor);
  void store(const Choice& arms, const MomentsBatch& records);
  void take_tangents(std::array<Batch, Formula::most_terms>& parts);
  [[nodiscard]] Tags tags_of(const Choice& arms, const MomentsBatch& records) const;
  template <std::size_t terms>
  u32 scan(Factors factors, float shared, Choice& arms);

  const Formula& formula_;
  const Formula::Parts& parts_;
  const Lanes& lanes_;
  std::size_t terms_;
  Interpreter of_arm_;
  Interpreter of_round_;
  u64 first_round_ = 0;  // of the batch of rounds that `of_round_` holds

  // The cells are read afresh after this round, or when a tangent's factor leaves its range.
  u64 last_round_ = 0;
  double centre_ = 0;
  double reach_ = 0;  // as a share of the centre

  u32 arms_ = 0;
  std::vector<Cells> cells_;
  Floats padding_{};  // for the last batch: -infinity in the places past the last arm
  // In each lane, the largest size of each part since then, and the largest error of a tangent.
  std::array<Floats, Formula::most_terms> sizes_{};
  Floats errors_{};
  Floats thresholds_{};  // at or above which an arm is near the top, or NaN if nothing is known
  std::vector<u32> near_;
  i64 savings_ = 1 << 14;  // in indices that were not computed
};

}  // namespace manyarms
