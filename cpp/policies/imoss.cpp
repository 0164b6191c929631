// IMOSS (Abraham, Nguyen and Devatine): the MOSS index, with the arm-increasing rule.
#include "policies/fair_share.hpp"
#include "policies/index_policy.hpp"
#include "policies/moss_index.hpp"

namespace manyarms {

std::unique_ptr<Policy> make_imoss(double growth, bool held) {
  return index_policy(FairShare<MossIndex>(Arrivals::growing(growth), held));
}

}  // namespace manyarms
