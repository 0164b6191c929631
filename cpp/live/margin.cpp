#include "live/margin.hpp"

#include <algorithm>
#include <cmath>

#include "engines/contender.hpp"
#include "math/elementary.hpp"

namespace manyarms {
namespace {

// It takes this many results to have met, with a chance of 95%, any kind of result
// that comes once in twenty.
constexpr u64 least_results = 60;
// An arm that has failed this often, and never had a result, is no rival.
constexpr u32 most_failures = 10;

// The variance of a sample's mean. It allows for two more values as far out as `span`, so that
// results which have agreed so far, as rare successes do, do not pass for certainty.
double squared_error(double size, double scatter, double span, u32 more) {
  return (scatter + 2 * span * span) / (size * (size + more));
}

}  // namespace

Margin::Margin(const Journal& journal, double tolerance)
    : journal_(&journal), tolerance_(tolerance) {
  const std::vector<u32> leaders = journal.leaders(1);
  if (leaders.empty()) return;
  best_ = leaders.front();
  // The first term allows for looking after every result. The second allows for the luck of the
  // best arm, which is the greater the more records of its length it was picked from.
  const double results = real(journal.arms()[best_].results.count());
  squared_errors_ = 9.5 + ln(std::max(real(journal.trials().size()) / results, 1.0));
}

double Margin::value() const {
  if (too_early()) return infinity;
  double largest = 0;
  for (u32 arm = 0; arm < journal_->arms().size(); ++arm) {
    if (is_rival(arm)) largest = std::max(largest, bound(arm));
  }
  return largest < infinity ? std::min(largest, whole_span()) : largest;
}

std::optional<u32> Margin::unsettled(u32 start) const {
  if (too_early()) return start;
  const u64 arms = journal_->arms().size();
  for (u64 step = 0; step < arms; ++step) {
    const auto arm = static_cast<u32>((start + step) % arms);
    if (is_rival(arm) && bound(arm) > tolerance_) return arm;
  }
  return std::nullopt;
}

u32 Margin::steer(u32 choice, bool too_few) const {
  if (too_early()) return choice;
  const auto& arms = journal_->arms();
  const auto trials = [&](u32 arm) { return arms[arm].results.count() + arms[arm].pending; };
  // A rival with twice the best arm's trials is held up by that arm's error, and not by its own.
  const bool lopsided = choice == best_ ? 2 * trials(best_) > journal_->trials().size()
                                        : trials(choice) > 2 * trials(best_);
  const bool settled = choice != best_ && bound(choice, arms[choice].pending) <= tolerance_;
  if (!lopsided && !settled) return choice;
  if (too_few) return no_arm;
  Contender widest{tolerance_, no_arm};
  for (u32 rival = 0; rival < arms.size(); ++rival) {
    if (!is_rival(rival)) continue;
    const u32 arm = trials(best_) <= trials(rival) ? best_ : rival;
    const double value = bound(rival, arms[rival].pending);
    if (value > widest.value && can_take_a_trial(arm)) widest = {value, arm};
  }
  return widest.arm == no_arm ? choice : widest.arm;
}

bool Margin::too_early() const {
  return best_ == no_arm ||
         (journal_->results() < least_results && !journal_->was_handed_all(best_));
}

bool Margin::is_exact(u32 arm) const {
  const Sheet* sheet = journal_->sheet();
  return sheet != nullptr && journal_->arms()[arm].results.count() == sheet->examples();
}

bool Margin::is_rival(u32 arm) const {
  const Journal::Arm& rival = journal_->arms()[arm];
  const bool works = rival.results.count() > 0 || journal_->roster().failures(arm) < most_failures;
  return arm != best_ && rival.in_use && !rival.retired && works;
}

// An arm that is set aside gets one trial at a time, since the search cannot end without it. But
// examples that have failed are left to the policy, or they would be tried for ever.
bool Margin::can_take_a_trial(u32 number) const {
  const Journal::Arm& arm = journal_->arms()[number];
  if (journal_->was_handed_all(number)) return false;
  return arm.pending == 0 || (arm.results.count() > 0 && journal_->roster().offered(number));
}

// Until two results have differed, they are taken to be among 0 and 1.
double Margin::whole_span() const {
  const auto [least, most] = journal_->extremes();
  return journal_->scale().bounded() || least == most ? 1 : most - least;
}

// How far apart the scores of two arms may lie. With no range, their own are the best guide, and a
// tolerance shows that differences of several times its size are to be expected.
double Margin::span(const ArmResults& one, const ArmResults& other) const {
  if (journal_->scale().bounded()) return 1;
  const double seen = std::max(one.extremes().second, other.extremes().second) -
                      std::min(one.extremes().first, other.extremes().first);
  return std::max(seen > 0 ? seen : whole_span(), 8 * tolerance_);
}

double Margin::bound(u32 arm, u32 more) const {
  const ArmResults& rival = journal_->arms()[arm].results;
  const ArmResults& best = journal_->arms()[best_].results;
  double gap = rival.mean_score() - best.mean_score();
  if (is_exact(arm) && is_exact(best_)) return gap;
  if (rival.count() == 0) return infinity;
  const double reach = span(rival, best);
  double variance = 0;
  if (const Sheet* sheet = journal_->sheet()) {
    const Sample shared = sheet->differences(arm, best_);
    if (shared.size == 0) return infinity;
    const double unseen = std::max(1 - (shared.size + more) / sheet->examples(), 0.0);
    gap = shared.mean;
    variance = squared_error(shared.size, shared.scatter, reach, more) * unseen;
  } else {
    variance = squared_error(real(rival.count()), rival.scatter(), reach, more) +
               squared_error(real(best.count()), best.scatter(), reach, 0);
  }
  // What held when the arm was chosen still holds, whatever its confirming results are.
  const auto& chosen = journal_->confirmation();
  return std::min(gap + std::sqrt(squared_errors_ * variance),
                  chosen && chosen->arm == best_ ? chosen->margin : infinity);
}

}  // namespace manyarms
