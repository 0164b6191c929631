// One thing that happened in a live search.
#pragma once

#include "portable.hpp"

namespace manyarms {

// Files hold these bytes, so neither the layout nor the kinds' numbers can change.
struct Event {
  // NOLINTNEXTLINE(performance-enum-size)
  enum class Kind : u32 {
    // The subject is an arm. The first three begin a trial: their value is the time, and their
    // detail names the trial's owner, or is 0.
    ask = 1,
    ask_blank = 2,  // a new arm, whose candidate the caller makes
    ask_drawn = 3,  // a new arm, with a candidate from the source
    add = 4,
    retire = 5,
    // The subject is a trial.
    attach = 6,
    tell = 7,    // the value is the reward, in the user's units and not clipped
    cancel = 8,  // the detail of these two is 1 if it counts as a failure of the arm
    expire = 9,
    merge = 10,  // its arm joins the one in the detail, which proved to have its candidate
    // Results that nobody asked for. The subject is an arm, and each takes a trial's number.
    record = 11,         // the value is the reward
    record_counts = 12,  // the value is the number of ones, and the detail that of ones and zeros
    // Settings that can change.
    lifetime = 13,  // the value is the seconds after which a pending trial expires
    budget = 14,    // the detail is the number of trials that will be told in all, or 0
    // The subject is the trial that has just begun, and the detail its place in the order of the
    // examples.
    example = 15,
    // The subject is an arm. With a detail of 1 it is chosen, the value is its margin, and the
    // trials that follow confirm it. With 0 the search goes on.
    confirm = 16,
  };

  Kind kind;
  u32 subject;
  double value = 0;
  u64 detail = 0;

  [[nodiscard]] bool brings_candidate() const {
    return kind == Kind::ask_drawn || kind == Kind::add || kind == Kind::attach;
  }
};

}  // namespace manyarms
