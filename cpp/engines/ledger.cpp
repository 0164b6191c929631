#include "engines/ledger.hpp"

namespace manyarms {

std::unique_ptr<Ledger> open_ledger(const Setup& setup, u64 replication) {
  return with_tape(setup.reservoir->rewards,
                   [&]<class Tape>(std::type_identity<Tape>) -> std::unique_ptr<Ledger> {
                     return std::make_unique<TapeLedger<Tape>>(setup, replication);
                   });
}

}  // namespace manyarms
