#include "random/bernoulli.hpp"

#include "random/counts.hpp"

namespace manyarms {

// Compares 64 uniform numbers with the chance, one binary digit at a time.
Bernoulli::Leaf Bernoulli::draw(Stream stream) const {
  return dispatch([&] {
    if (chance_ >= 1) return ~u64{0};
    u64 digits = whole(chance_ * 0x1p63) << 1;
    u64 undecided = ~u64{0};
    u64 ones = 0;
    const auto compare_four = [&] {
      for (const u64 word : stream.next()) {
        const auto digit = static_cast<u64>(static_cast<i64>(digits) >> 63);
        digits <<= 1;
        ones |= undecided & digit & ~word;
        undecided &= ~(word ^ digit);
      }
    };
    compare_four();
    do {
      compare_four();
    } while (undecided != 0);
    return ones;
  });
}

Bernoulli::Counts Bernoulli::total(Stream stream, u64 size) const {
  return dispatch([&] { return binomial(stream, size, chance_); });
}

Bernoulli::Counts Bernoulli::halve(Stream stream, Counts ones, u64 size) {
  return dispatch([&] { return hypergeometric(stream, size, ones, size / 2); });
}

// Starts from a word of about the right density, then sets or clears random bits until the count
// is right. No step favours a position, so every arrangement is equally likely.
Bernoulli::Leaf Bernoulli::shuffle(Stream stream, Counts ones) {
  return dispatch([&] {
    const u64 flip = ones > leaf_size / 2 ? ~u64{0} : 0;
    const auto rare = static_cast<int>(std::min(ones, leaf_size - ones));
    if (rare == 0) return flip;
    Words words = stream.next();
    u64 leaf = rare < 8 ? 0 : words[0] & (rare < 24 ? words[1] : words[0]);
    const u64 wanted = std::popcount(leaf) < rare ? ~u64{0} : 0;
    for (std::size_t i = 2;; ++i) {
      if (i % 4 == 0) words = stream.next();
      for (int shift = 0; shift < 60; shift += 6) {
        if (std::popcount(leaf) == rare) return leaf ^ flip;
        const u64 bit = u64{1} << (words[i % 4] >> shift & 63);
        leaf = (leaf & ~bit) | (wanted & bit);
      }
    }
  });
}

}  // namespace manyarms
