// When arms enter, for a policy that lets them in without looking at the data.
#pragma once

#include <algorithm>

#include "policies/growth.hpp"

namespace manyarms {

class Arrivals {
 public:
  // By the arm-increasing rule.
  static Arrivals growing(double growth) { return {growth, never}; }
  // A fixed number, in the first rounds.
  static Arrivals fixed(u64 arms) { return {1, arms}; }

  // The round in which a new arm joins `arms` others.
  [[nodiscard]] u64 entry(u64 arms) const { return arms < most_ ? growth_.entry(arms) : never; }

  // Arms that have entered by the end of `round`.
  [[nodiscard]] u64 arms_by(u64 round) const { return std::min(most_, growth_.arms_by(round)); }

  // `never` if they keep coming.
  [[nodiscard]] u64 most() const { return most_; }

  // An arm enters in every round before this one.
  [[nodiscard]] u64 first_choice() const { return most_ < never ? most_ + 1 : 3; }

 private:
  Arrivals(double growth, u64 most) : growth_(growth), most_(most) {}

  Growth growth_;
  u64 most_;
};

}  // namespace manyarms
