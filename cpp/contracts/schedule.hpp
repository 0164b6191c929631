// The half of an index policy that depends on time: when arms enter, and the index of each round.
#pragma once

#include <functional>

#include "contracts/index.hpp"
#include "contracts/run.hpp"

namespace manyarms {

// The arms' records so far.
struct ArmRecords {
  u32 arms;
  std::function<Moments(u32)> moments;
};

// The arm to recommend after this round, or `no_arm` to leave it to the caller.
using Recommend = std::function<u32(u64 round, const ArmRecords& records)>;

// The index of an untried arm. A round draws a new arm if this exceeds every arm's index. `all` is
// the record of all the rewards so far, without its spread.
class NewArm {
 public:
  virtual ~NewArm() = default;

  // Whether it changes only as arms enter.
  [[nodiscard]] virtual bool is_steady() const = 0;
  virtual double value(u64 round, u64 arms, const Moments& all) = 0;
  // The most that it can be in these rounds, whatever they pay, if no arm enters.
  virtual double most(u64 first, u64 last, u64 arms, const Moments& all) = 0;
};

// How the index of an arm that is not pulled moves within a span.
enum class Trend : u8 {
  held,       // not at all
  rising,     // it does not fall, or only by rounding that a SelfBounded index allows for
  irregular,  // in any way, which only a SelfBounded index may do
};

// Where indices jump at entries, the sweep looks at every arm after each entry. That pays if it
// comes to no more than about one look a round.
inline bool few_entries(u64 arms, u64 horizon) {
  return real(arms) * real(arms) <= 2 * real(horizon);
}

// Time is cut into spans. A schedule may read the data only as it opens one.
template <ArmIndex IndexType>
class Schedule {
 public:
  using Index = IndexType;
  // Whether `open` reads the records. If not, replications can be played in lockstep.
  static constexpr bool follows_data = false;

  virtual ~Schedule() = default;

  [[nodiscard]] virtual Trend trend() const = 0;

  // Whether the trend holds only between entries, because an entry may move every index.
  [[nodiscard]] virtual bool jumps_at_entries() const { return false; }

  // Opens the span that begins with `round`, and returns its last round.
  virtual u64 open(u64 round, const ArmRecords& records) = 0;

  // The round in which a new arm joins `arms` others. It rises strictly with `arms`, and only an
  // answer within the open span is binding.
  [[nodiscard]] virtual u64 entry(u64 arms) const = 0;

  // How often an arm is pulled as it enters, before anything else happens.
  [[nodiscard]] virtual u64 initial_pulls() const { return 1; }

  // Null unless arms also enter by the data.
  [[nodiscard]] virtual NewArm* new_arm() const { return nullptr; }

  // The index in a round of the open span, or in the round after it. Only in a live search, or
  // if it jumps at entries, may it depend on `arms`.
  [[nodiscard]] virtual Index index(u64 round, u64 arms) const = 0;

  // How many arms to plan memory for.
  [[nodiscard]] virtual u64 expected_arms(u64 horizon) const = 0;
};

}  // namespace manyarms
