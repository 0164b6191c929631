#include "policies/policy.hpp"

// One line for each policy. Its file defines make_<name>.
#define MANYARMS_POLICIES(X) \
  X(cbt)                     \
  X(greedy)                  \
  X(halving)                 \
  X(imoss)                   \
  X(kl_lucb)                 \
  X(klair)                   \
  X(siri)                    \
  X(targets)                 \
  X(ucbv)

namespace manyarms {

#define MANYARMS_DECLARE(policy) std::unique_ptr<Policy> make_##policy(const Settings& settings);
MANYARMS_POLICIES(MANYARMS_DECLARE)

std::unique_ptr<Policy> make_policy(const std::string& name, const Settings& settings) {
#define MANYARMS_MATCH(policy) \
  if (name == #policy) return make_##policy(settings);
  MANYARMS_POLICIES(MANYARMS_MATCH)
  throw std::invalid_argument("no policy named " + name);
}

}  // namespace manyarms
