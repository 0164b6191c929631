#include "random/ratings.hpp"

#include "random/counts.hpp"

namespace manyarms {

Ratings::Leaf Ratings::draw(Stream stream) const {
  return dispatch([&] {
    Leaf leaf{};
    for (std::size_t pull = 0; pull < leaf_size;) {
      for (const u64 word : stream.next()) {
        const u64 observation = multiply(word, row_.running.back()).high;
        u8 outcome = 0;
        for (const u64 count : row_.running) outcome += static_cast<u8>(count <= observation);
        leaf[pull++] = outcome;
      }
    }
    return leaf;
  });
}

// Both take the outcomes in turn, each against all that come after it.
Ratings::Counts Ratings::total(Stream stream, u64 size) const {
  return dispatch([&] {
    Counts counts{};
    u64 before = 0;
    for (std::size_t i = 0; i < row_.running.size(); ++i) {
      const double chance = real(row_.running[i] - before) / real(row_.running.back() - before);
      counts[i] = binomial(stream, size, chance);
      size -= counts[i];
      before = row_.running[i];
    }
    return counts;
  });
}

Ratings::Counts Ratings::halve(Stream stream, const Counts& counts, u64 size) const {
  return dispatch([&] {
    Counts left{};
    u64 room = size / 2;
    for (std::size_t i = 0; i < row_.rewards.size(); ++i) {
      left[i] = hypergeometric(stream, size, counts[i], room);
      size -= counts[i];
      room -= left[i];
    }
    return left;
  });
}

// Fisher and Yates's shuffle. A word gives two picks, each fair to within 2^-52.
Ratings::Leaf Ratings::shuffle(Stream stream, const Counts& counts) const {
  return dispatch([&] {
    Leaf leaf{};
    std::size_t size = 0;
    for (std::size_t i = 0; i < row_.rewards.size(); ++i) {
      std::ranges::fill(std::span(leaf).subspan(size, counts[i]), static_cast<u8>(i));
      size += counts[i];
    }
    while (size > 0) {
      for (const u64 word : stream.next()) {
        U128 pick{word, 0};
        for (int i = 0; i < 2; ++i) {
          pick = multiply(pick.low, size);
          std::swap(leaf[--size], leaf[pick.high]);
        }
      }
    }
    return leaf;
  });
}

}  // namespace manyarms
