// The numbers below a size, for a shuffle that may deal only a few of them.
#pragma once

#include <numeric>
#include <unordered_map>
#include <utility>
#include <vector>

#include "portable.hpp"

namespace manyarms {

class Deck {
 public:
  explicit Deck(u64 size) : size_(size) {}

  // Exchanges the numbers in two places, and returns that which is then in the first.
  u32 swap(u32 first, u32 second) {
    if (whole_.empty() && 64 * (moved_.size() + 16) > size_) {
      whole_.resize(size_);
      std::iota(whole_.begin(), whole_.end(), 0);
      for (const auto& [place, number] : std::exchange(moved_, {})) whole_[place] = number;
    }
    std::swap(at(first), at(second));
    return at(first);
  }

 private:
  u32& at(u32 place) {
    return whole_.empty() ? moved_.try_emplace(place, place).first->second : whole_[place];
  }

  u64 size_;
  std::unordered_map<u32, u32> moved_;  // until laying out the whole deck is the quicker way
  std::vector<u32> whole_;
};

}  // namespace manyarms
