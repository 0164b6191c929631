#include "engines/player.hpp"

#include <algorithm>

#include "engines/ledger.hpp"
#include "engines/within_deficit.hpp"

namespace manyarms {
namespace {

template <class Tape>
class Play final : public Solo<Tape> {
  using Base = Solo<Tape>;
  using Tally = Base::Tally;
  using Base::done_, Base::tallies_;

 public:
  Play(const Setup& setup, Ledger& ledger, const Policy& policy)
      : Base(setup, ledger),
        horizon_(setup.horizon),
        in_order_(setup.engine == Engine::step),
        player_(policy.player({setup.key, ledger.draws.replication(), setup.horizon,
                               is_bounded(setup.reservoir->rewards), setup.monitor})) {
    // The player learns what came before it as a live one does of results that nobody asked for.
    for (u32 arm = 0; arm < this->arms(); ++arm) {
      player_->enter(arm);
      if (const Tally& tally = tallies_[arm]; tally.pulls > 0) {
        player_->begin(arm, tally.pulls);
        player_->finish(arm, {tally.pulls, tally.sum(), tally.moments()});
      }
    }
    for (u32 arm = 0; arm < this->arms(); ++arm) player_->offer(arm, true);
  }

  void advance(u64 round) override {
    while (done_ < round) {
      if (move_.pulls == 0) {
        const Move move = begin_move(in_order_ ? done_ + 1 : round);
        if (move.pulls == 1) {
          play_one(move.arm);
          continue;
        }
        move_ = move;
        before_ = tallies_[move.arm];
      }
      // Long moves go in pieces, so that progress shows.
      const u64 longest = Tape::reads_every_pull ? 1 << 18 : done_ / 16 + (1 << 20);
      play(std::min({move_.pulls, round - done_, longest}));
      this->monitor_->reach(done_);
      if (move_.pulls > 0) {
        player_->reach(done_);
      } else {
        finish_move(move_.arm, before_);
      }
    }
  }

  [[nodiscard]] u64 stopped() const override { return player_->stopped(); }
  [[nodiscard]] u32 recommend() const override { return player_->recommend(); }

 private:
  // A tally that allows any reward may still be given only 0 and 1.
  static bool is_bounded(const Rewards& rewards) {
    return Tally::bounded || std::holds_alternative<BernoulliLaw>(rewards.law);
  }

  Move begin_move(u64 checkpoint) {
    const u64 supply = this->ledger_.draws.supply();
    const u64 arms_left = supply < never ? supply - this->arms() : never;
    Move move = player_->choose({done_ + 1, horizon_, arms_left, checkpoint});
    if (move.arm == no_arm) {
      move.arm = this->ledger_.enter();
      player_->enter(move.arm);
      player_->offer(move.arm, true);
    }
    player_->begin(move.arm, move.pulls);
    return move;
  }

  MANYARMS_INLINE void finish_move(u32 arm, const Tally& before) {
    const Tally& after = tallies_[arm];
    player_->finish(arm, {after.pulls - before.pulls, after.sum_since(before), after.moments()});
  }

  // A whole move of one pull, without the cost of setting up a scan.
  MANYARMS_INLINE void play_one(u32 arm) {
    this->monitor_->check();
    const Tally before = tallies_[arm];
    this->ledger_.tape.read_one(arm, tallies_[arm]);
    if (this->ledger_.trace != nullptr) this->ledger_.trace[done_] = arm;
    this->monitor_->reach(++done_);
    finish_move(arm, before);
  }

  void play(u64 most) {
    if (move_.patience.deficit == infinity) {
      this->take_turn(move_.arm, most, ReadAll{});
    } else {
      const WithinDeficit<Tally> goal(before_, move_.patience);
      this->take_turn(move_.arm, most, goal);
      if (!goal.holds(tallies_[move_.arm])) move_.pulls = most;
    }
    move_.pulls -= most;
  }

  u64 horizon_;
  bool in_order_;  // whether every round counts as a checkpoint
  std::unique_ptr<Player> player_;
  Move move_{no_arm, 0};  // with the pulls still to make
  Tally before_;
};

}  // namespace

std::unique_ptr<Run> play(const Setup& setup, Ledger& ledger, const Policy& policy) {
  return with_tape(setup.reservoir->rewards,
                   [&]<class Tape>(std::type_identity<Tape>) -> std::unique_ptr<Run> {
                     return std::make_unique<Play<Tape>>(setup, ledger, policy);
                   });
}

}  // namespace manyarms
