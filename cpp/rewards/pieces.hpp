// Reading one reward at a time from many arms, each of which keeps its piece of the tape at hand.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "portable.hpp"

namespace manyarms {

template <class Tape>
class Pieces {
 public:
  // Beyond a limit the readers share places, which costs time and never changes a reward.
  explicit Pieces(u64 readers)
      : places_(std::bit_ceil(std::clamp<u64>(readers, 1, 1 << 14))), mask_(places_.size() - 1) {}

  // Adds the arm's next reward to its tally. A reader keeps to one arm, and makes all its pulls.
  MANYARMS_INLINE void pull(u64 reader, Tape& tape, u32 arm, Tape::Tally& tally) {
    Place& place = places_[reader & mask_];
    if (tally.pulls % Tape::piece_size == 0 || place.reader != reader) [[unlikely]] {
      place.reader = reader;
      tape.load(arm, tally.pulls, place.piece);
    }
    tape.add_next(arm, place.piece, tally);
  }

 private:
  struct Place {
    Place() {}  // NOLINT(modernize-use-equals-default): a piece is large, and need not be cleared

    u64 reader = ~u64{0};
    Tape::Piece piece;
  };

  std::vector<Place> places_;
  u64 mask_;
};

}  // namespace manyarms
