#include "engines/lockstep.hpp"

#include <utility>

#include "engines/ledger.hpp"

namespace manyarms {
namespace {

template <class Tape>
class Lockstep final : public Run {
 public:
  Lockstep(const Setup& setup, const Policy& policy, std::vector<Ledger*> ledgers)
      : lanes_(std::move(ledgers)),
        chooser_(policy.chooser(lanes_)),
        with_spread_(chooser_->reads_spread()),
        pieces_(setup.expected_arms * lanes_.width()),
        monitor_(setup.monitor) {
    for (std::size_t lane = 0; lane < lanes_.count(); ++lane) {
      ledgers_[lane] = &dynamic_cast<TapeLedger<Tape>&>(lanes_[lane]);
    }
    plan_entry();
    owed_ = lanes_[0].pulls_owed(chooser_->initial_pulls());
    chosen_.fill(lanes_.arms() - 1);
  }

  void advance(u64 last) override {
    Ledger& first = lanes_[0];
    for (u64 round = first.done + 1; round <= last; ++round) {
      monitor_->check();
      if (owed_ > 0) {
        --owed_;
      } else if (round >= next_entry_) {
        enter();
      } else {
        chooser_->choose(round, chosen_);
      }
      dispatch([this] { pull(); });
      if (owed_ == 0) chooser_->update(chosen_, records_);
      if (first.trace != nullptr) first.trace[round - 1] = chosen_[0];
      if (round % 64 == 0) monitor_->reach(round * lanes_.count());
    }
    for (std::size_t lane = 0; lane < lanes_.count(); ++lane) lanes_[lane].done = last;
  }

 private:
  void plan_entry() {
    const bool any_left = lanes_.arms() < lanes_[0].draws.supply();
    next_entry_ = any_left ? chooser_->entry(lanes_.arms()) : never;
  }

  void enter() {
    chosen_.fill(lanes_.arms());
    for (std::size_t lane = 0; lane < lanes_.count(); ++lane) ledgers_[lane]->enter();
    owed_ = chooser_->initial_pulls() - 1;
    plan_entry();
  }

  MANYARMS_INLINE void pull() {
    const std::size_t count = lanes_.count();
    const std::size_t width = lanes_.width();
    for (std::size_t lane = 0; lane < count; ++lane) {
      const u32 arm = chosen_[lane];
      TapeLedger<Tape>& ledger = *ledgers_[lane];
      typename Tape::Tally& tally = ledger.tallies[arm];
      pieces_.pull(arm * width + lane, ledger.tape, arm, tally);
      records_.set(lane, moments_of(tally, with_spread_));
    }
    for (std::size_t spare = count; spare < width; ++spare) {
      chosen_[spare] = chosen_[0];
      records_.set(spare, records_[0]);
    }
  }

  Lanes lanes_;
  std::array<TapeLedger<Tape>*, batch_size> ledgers_{};
  std::unique_ptr<Chooser> chooser_;
  bool with_spread_;
  Pieces<Tape> pieces_;
  RunMonitor* monitor_;
  u64 next_entry_ = 0;
  u64 owed_ = 0;  // initial pulls of the latest arm
  alignas(64) Choice chosen_{};
  alignas(64) MomentsBatch records_ = MomentsBatch::of_one_pull();
};

}  // namespace

std::unique_ptr<Run> lockstep(const Setup& setup, const Policy& policy,
                              std::vector<Ledger*> ledgers) {
  return with_tape(setup.reservoir->rewards,
                   [&]<class Tape>(std::type_identity<Tape>) -> std::unique_ptr<Run> {
                     return std::make_unique<Lockstep<Tape>>(setup, policy, std::move(ledgers));
                   });
}

}  // namespace manyarms
