#pragma once

#include <set>

#include "analyzer/search/subject.h"

namespace warplint::advise {

/// Tells the loops that do work from those that only retry a wait.
class Loops {
 public:
  explicit Loops(const search::Subject& subject);

  bool is_retried(kernel::Pc pc) const { return retrying_.contains(control_.loop_of(pc)); }

  /// The innermost working loop around `pc`, or kNone.
  uint32_t around(kernel::Pc pc) const {
    return is_retried(pc) ? control_.parent_loop(control_.loop_of(pc)) : control_.loop_of(pc);
  }

  uint32_t outermost_around(kernel::Pc pc) const {
    uint32_t loop = around(pc);
    while (loop != kernel::kNone && control_.parent_loop(loop) != kernel::kNone) loop = control_.parent_loop(loop);
    return loop;
  }

  /// How many working loops are around `pc`.
  uint32_t depth_at(kernel::Pc pc) const;

  /// The innermost loops around MMAs.
  const std::set<uint32_t>& with_mma() const { return with_mma_; }

  /// Every instruction is in the loop kNone.
  bool contains(uint32_t loop, kernel::Pc pc) const { return loop == kernel::kNone || control_.is_in_loop(pc, loop); }

 private:
  const kernel::ControlFlow& control_;
  std::set<uint32_t> retrying_;
  std::set<uint32_t> with_mma_;
};

}  // namespace warplint::advise
