// The part of a schedule that lets arms in without looking at the data.
#pragma once

#include <algorithm>

#include "policies/policy.hpp"
#include "policies/schedule.hpp"

namespace manyarms {

// By the arm-increasing rule (setting "growth"), or a fixed number at the start ("arms").
class Arrivals : public Schedule {
 public:
  explicit Arrivals(const Settings& settings)
      : growth_(settings.has("arms") ? 1 : settings.number("growth")),
        most_(settings.has("arms") ? settings.count("arms") : never) {}

  [[nodiscard]] u64 entry(u64 arms) const final {
    return arms < most_ ? growth_.entry(arms) : never;
  }
  [[nodiscard]] u64 expected_arms(u64 round) const {
    return std::min(most_, growth_.arms_by(round));
  }

 private:
  Growth growth_;
  u64 most_;
};

}  // namespace manyarms
