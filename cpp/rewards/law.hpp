// The reward law of a reservoir: an object that carries its settings and names its tape.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "rewards/tally.hpp"

namespace manyarms {

class Draws;
class Bernoulli;
class Ratings;
class Gaussian;
struct Decay;
template <class ArmLaw>
class CountedTape;
template <class Tally>
class DrawnTape;

// The rewards of one replication, for a law that has to draw each of them.
template <class Reward>
class RewardSource {
 public:
  virtual ~RewardSource() = default;

  // One or more of the arm's rewards after its first `pulls`. They are valid until the next call.
  virtual std::span<const Reward> after(u32 arm, u64 pulls) = 0;
};

// These three laws can draw the total of a block of pulls without drawing its rewards.
struct BernoulliLaw {
  using Tape = CountedTape<Bernoulli>;
};
struct RatingsLaw {
  using Tape = CountedTape<Ratings>;
};
struct GaussianLaw {
  using Tape = CountedTape<Gaussian>;
  double sd;
  std::vector<double> listed{};  // in its place, one for each row of a list
};

// Every other law. They share two tapes, so a new one adds nothing to the engines' code.
template <class Tally>
struct DrawnLaw {
  using Tape = DrawnTape<Tally>;
  using Source = RewardSource<typename Tally::Reward>;

  // The source may refer to this law, which outlives it. `arms` is the number expected.
  std::function<std::unique_ptr<Source>(const Draws& draws, u64 arms)> start;
};

struct Rewards {
  std::variant<BernoulliLaw, RatingsLaw, GaussianLaw, DrawnLaw<GridTally>, DrawnLaw<SignedTally>>
      law;
  // Whether a function of the user's pays them, which may fail to repeat its answers.
  bool custom = false;
  // Null unless the arms rot, which they may do under a BernoulliLaw or a GaussianLaw.
  std::shared_ptr<const Decay> decay{};
};

}  // namespace manyarms
