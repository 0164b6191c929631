// Rewards from a quantile function of the user's, for which a call costs as much as thousands of
// values. So each call draws well ahead, and for several arms.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "rewards/reservoir.hpp"

namespace manyarms {

// Turns uniform numbers into scaled rewards, in place, given the location of the arm for each.
using Quantiles = std::function<void(std::span<double> values, std::span<const double> locations)>;

template <class Reward>
class QuantileSource final : public RewardSource<Reward> {
 public:
  QuantileSource(const Quantiles& quantiles, const Draws& draws, u64 arms)
      : quantiles_(&quantiles),
        draws_(&draws),
        expected_arms_(arms),
        least_(std::clamp<u64>(budget / 4 / std::max<u64>(arms, 1), 16, 256)) {}

  std::span<const Reward> after(u32 arm, u64 pulls) override {
    if (arm >= windows_.size() || pulls - windows_[arm].first >= windows_[arm].rewards.size()) {
      refill(arm, pulls);
    }
    move_to(arm, pulls);
    return std::span(windows_[arm].rewards).subspan(pulls - windows_[arm].first);
  }

 private:
  // The rewards that are kept for one arm.
  struct Window {
    u64 first = 0;
    u64 pulls = 0;  // where the arm was last read
    std::vector<Reward> rewards;

    [[nodiscard]] u64 end() const { return first + rewards.size(); }
  };

  // Rewards to add at the end of an arm's window.
  struct Request {
    u32 arm;
    u64 size;
  };

  // About how many rewards the arms share, beyond `least_` each.
  static constexpr u64 budget = u64{1} << 22;
  static constexpr u64 full_call = 32768;
  static constexpr u64 most_neighbours = 4096;

  void move_to(u32 arm, u64 pulls) {
    total_ += pulls - std::exchange(windows_[arm].pulls, pulls);
    newest_ = std::max(newest_, arm);
  }

  // How far to draw ahead. An arm that has run out gets about as many values as the call itself
  // costs. Once the budget is spent, none gets more of it than its share of the pulls.
  [[nodiscard]] u64 ahead_of(u64 pulls, bool ran_out) const {
    u64 wanted = pulls / 4;
    if (ran_out) wanted = std::max(wanted, std::clamp<u64>(3 * pulls, 1024, 4096));
    if (kept_ >= budget) {
      wanted = std::min(wanted, whole(real(budget) * real(pulls) / real(total_ + 1)));
    }
    return std::clamp(wanted, least_, full_call);
  }

  // An arm that has yet to enter gets enough for most of the latest arms.
  [[nodiscard]] u64 ahead_of_new_arm() const {
    std::array<u64, 32> latest{};
    for (u64 i = 0; i < std::min<u64>(newest_, latest.size()); ++i) {
      latest[i] = windows_[newest_ - 1 - i].pulls;
    }
    std::ranges::nth_element(latest, latest.begin() + 6, std::greater{});
    return kept_ < budget ? std::clamp<u64>(latest[6] + latest[6] / 3, least_, 4096) : least_;
  }

  void refill(u32 arm, u64 pulls) {
    const u64 in_view = std::min(draws_->known(), std::max<u64>(expected_arms_, 2 * u64{arm} + 1));
    if (windows_.size() < in_view) windows_.resize(in_view);
    move_to(arm, pulls);
    // Shares shrink as the run goes on, so old windows can come to exceed the budget.
    if (kept_ > 2 * budget + least_ * windows_.size()) {
      for (Window& window : windows_) window.rewards = std::vector<Reward>();
      kept_ = 0;
    }
    requests_.clear();
    values_.clear();
    locations_.clear();
    request(arm, ahead_of(pulls, true));
    // Arms mostly take their turns in order, so the next ones join the call if they are running
    // low.
    const u64 for_new_arm = ahead_of_new_arm();
    const u64 neighbours = std::min<u64>(windows_.size(), most_neighbours);
    for (u64 i = 1; i < neighbours && values_.size() < full_call; ++i) {
      const auto next = static_cast<u32>((arm + i) % windows_.size());
      const Window& window = windows_[next];
      const u64 ahead = next > newest_ ? for_new_arm : ahead_of(window.pulls, false);
      if (window.end() < window.pulls + ahead / 2) request(next, ahead);
    }
    (*quantiles_)(values_, locations_);
    auto value = values_.begin();
    for (const auto [each, size] : requests_) {
      std::vector<Reward>& rewards = windows_[each].rewards;
      for (Reward& reward : std::span(rewards).last(size)) {
        reward = static_cast<Reward>(nearest(*value++ * grid));
      }
    }
  }

  // Moves the window on to hold `ahead` rewards, and asks for those that it lacks.
  void request(u32 arm, u64 ahead) {
    Window& window = windows_[arm];
    const u64 first = window.pulls / 4 * 4;
    std::vector<Reward> rewards((ahead + 3) / 4 * 4);
    u64 old = 0;
    if (first - window.first < window.rewards.size()) {
      old = std::min<u64>(window.end() - first, rewards.size());
      std::copy_n(&window.rewards[first - window.first], old, rewards.begin());
    }
    const u64 size = rewards.size() - old;
    kept_ += rewards.size() - window.rewards.size();
    window.first = first;
    window.rewards = std::move(rewards);

    requests_.push_back({arm, size});
    locations_.insert(locations_.end(), size, draws_->location(arm));
    values_.resize(locations_.size());
    const std::span<double> values = std::span(values_).last(size);
    const Stream stream = draws_->stream(arm, 1);
    dispatch([&] {
      for (u64 i = 0; i < size; i += 4) {
        std::ranges::transform(stream.block((first + old + i) / 4), &values[i],
                               [](u64 word) { return uniform(word); });
      }
    });
  }

  const Quantiles* quantiles_;
  const Draws* draws_;
  u64 expected_arms_;
  u64 least_;
  u32 newest_ = 0;  // the last arm that has been read
  std::vector<Window> windows_;
  u64 total_ = 0;  // the sum of the windows' pulls
  u64 kept_ = 0;   // and of their sizes

  // The call being made.
  std::vector<Request> requests_;
  std::vector<double> values_;
  std::vector<double> locations_;
};

template <class Tally>
Rewards from_quantile_function(Quantiles quantiles) {
  return {DrawnLaw<Tally>{[quantiles = std::move(quantiles)](const Draws& draws, u64 arms) {
            return std::make_unique<QuantileSource<typename Tally::Reward>>(quantiles, draws, arms);
          }},
          true};
}

}  // namespace manyarms
