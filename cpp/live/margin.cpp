#include "live/margin.hpp"

#include <algorithm>
#include <cmath>

#include "engines/contender.hpp"
#include "math/elementary.hpp"

namespace manyarms {
namespace {

// Fewer results than this, between two arms, say too little about the size of the noise.
constexpr u64 least_results = 8;

u32 best_arm(const Journal& journal) {
  const std::vector<u32> leaders = journal.leaders(1);
  return leaders.empty() ? no_arm : leaders.front();
}

// The variance of a sample's mean. It allows for two more values as far out as `span`, so that
// results which have agreed so far, as rare successes do, do not pass for certainty.
double squared_error(double size, double scatter, double span, u32 more) {
  return (scatter + 2 * span * span) / (size * (size + more));
}

}  // namespace

Margin::Margin(const Journal& journal) : journal_(&journal), best_(best_arm(journal)) {
  if (best_ == no_arm) return;
  // The first term allows for looking after every result. The second allows for the luck of the
  // best arm, which is the greater the more records of its length it was picked from.
  const double results = real(journal.arms()[best_].results.count());
  squared_errors_ = 9.5 + ln(std::max(real(journal.trials().size()) / results, 1.0));
}

double Margin::value() const {
  if (best_ == no_arm) return infinity;
  double largest = 0;
  for (u32 arm = 0; arm < journal_->arms().size(); ++arm) {
    if (is_rival(arm)) largest = std::max(largest, bound(arm));
  }
  return largest < infinity ? std::min(largest, journal_->span()) : largest;
}

std::optional<u32> Margin::unsettled(double tolerance, u32 start) const {
  if (best_ == no_arm) return start;
  const u64 arms = journal_->arms().size();
  for (u64 step = 0; step < arms; ++step) {
    const auto arm = static_cast<u32>((start + step) % arms);
    if (is_rival(arm) && bound(arm) > tolerance) return arm;
  }
  return std::nullopt;
}

u32 Margin::steer(u32 choice, double tolerance, bool more_listed) const {
  if (best_ == no_arm) return choice;
  const auto& arms = journal_->arms();
  const auto trials = [&](u32 arm) { return arms[arm].results.count() + arms[arm].pending; };
  const bool useful = choice == best_ ? 2 * trials(best_) <= journal_->trials().size()
                                      : bound(choice, arms[choice].pending) > tolerance;
  if (useful) return choice;
  if (more_listed) return no_arm;
  Contender widest{tolerance, no_arm};
  for (u32 arm = 0; arm < arms.size(); ++arm) {
    // A rival that has no trial left to take can still be settled by those of the best arm.
    const bool open = journal_->roster().offered(arm) || trials(arm) >= trials(best_);
    if (!is_rival(arm) || !open || arms[arm].results.count() == 0) continue;
    if (const double value = bound(arm, arms[arm].pending); value > widest.value) {
      widest = {value, arm};
    }
  }
  if (widest.arm == no_arm) return choice;
  const u32 arm = trials(best_) <= trials(widest.arm) ? best_ : widest.arm;
  return journal_->roster().offered(arm) ? arm : choice;
}

bool Margin::is_rival(u32 arm) const {
  const Journal::Arm& rival = journal_->arms()[arm];
  return arm != best_ && rival.in_use && !rival.retired && !journal_->roster().broken(arm);
}

double Margin::bound(u32 arm, u32 more) const {
  const ArmResults& rival = journal_->arms()[arm].results;
  const ArmResults& best = journal_->arms()[best_].results;
  const Sheet* sheet = journal_->sheet();
  if (sheet != nullptr && std::min(rival.count(), best.count()) == sheet->examples()) {
    return rival.mean_score() - best.mean_score();
  }
  double span = std::max(rival.best_score(), best.best_score()) -
                std::min(rival.worst_score(), best.worst_score());
  if (span == 0) span = journal_->span();
  if (rival.count() == 0 || rival.count() + best.count() < least_results || span == 0) {
    return infinity;
  }
  double gap = rival.mean_score() - best.mean_score();
  double variance = 0;
  if (sheet != nullptr) {
    const Sample shared = sheet->differences(arm, best_);
    if (shared.size == 0) return infinity;
    const double unseen = std::max(1 - (shared.size + more) / sheet->examples(), 0.0);
    gap = shared.mean;
    variance = squared_error(shared.size, shared.scatter, span, more) * unseen;
  } else {
    variance = squared_error(real(rival.count()), rival.scatter(), span, more) +
               squared_error(real(best.count()), best.scatter(), span, 0);
  }
  return gap + std::sqrt(squared_errors_ * variance);
}

}  // namespace manyarms
