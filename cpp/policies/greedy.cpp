// Subsampled greedy (Bayati, Hamidi, Johari and Khosravi, 2020): always the best mean so far.
#include "policies/arrivals.hpp"
#include "policies/index_policy.hpp"
#include "policies/mean_index.hpp"

namespace manyarms {
namespace {

class NoExploration final : public Arrivals {
 public:
  using Arrivals::Arrivals;

  [[nodiscard]] bool held() const override { return true; }
  u64 open(u64 /*round*/, const Census& /*census*/) override { return never; }
  [[nodiscard]] double exploration(u64 /*round*/, u64 /*arms*/) const override { return 0; }
};

}  // namespace

std::unique_ptr<Policy> make_greedy(const Settings& settings) {
  return index_policy<MeanIndex>(NoExploration(settings));
}

}  // namespace manyarms
