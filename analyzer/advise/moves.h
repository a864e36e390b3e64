// Moves an operation within a copy of the kernel form, so that advice can be tried before it is given.
#pragma once

#include "analyzer/advise/study.h"

namespace warplint::advise {

/// Finds the places that a warp passes exactly as often as one instruction, with the same lanes and in the same loop.
class Counterparts {
 public:
  Counterparts(const Study& study, WarpId warp);

  bool match(const Step& anchor, const Step& other) const;

 private:
  const Study& study_;
  std::vector<uint32_t> passes_;
};

class Edit {
 public:
  explicit Edit(const Study& study) : study_(study), form_(study.kernel()) {}

  bool is_empty() const { return insertions_.empty(); }

  /// Lets a wait pass at once, and waits for the same thing ahead of `target`.
  void sink_wait(Pc wait, Pc target);
  /// Moves the last of `steps` ahead of the first, with the conditions that guard it, the arithmetic that it needs, and
  /// copies of the fences that it crosses. Returns false, and changes nothing, if it needs more than arithmetic.
  bool hoist_signal(std::span<const Step> steps, const Counterparts& counterparts);

  kernel::Kernel finish() &&;

 private:
  kernel::Register new_register(kernel::Register like);

  const Study& study_;
  kernel::Kernel form_;
  std::map<Pc, std::vector<Instruction>> insertions_;  ///< Their branches count from the start of their list.
};

/// The branches among `steps` that decide whether the last of them runs, outermost first.
std::vector<const Step*> guards_of(const Study& study, std::span<const Step> steps);

}  // namespace warplint::advise
