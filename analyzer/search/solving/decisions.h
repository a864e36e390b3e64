// The places where a run can go two ways.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "analyzer/search/subject.h"

namespace warplint::search {

/// One way of a decision: whether the branch is taken, the guard or the comparison holds, or the counter wraps.
struct Edge {
  kernel::Pc pc = 0;
  bool holds = false;

  auto operator<=>(const Edge&) const = default;
};

/// What holds of a kernel's decisions for all inputs.
class Decisions {
 public:
  enum class Kind : uint8_t {
    kNone,
    kGuard,   ///< Of a branch, a synchronization or an access.
    kChoice,  ///< A comparison that picks an operand of a synchronization.
    kWrap,    ///< It keeps the low bits of a counter.
  };

  explicit Decisions(const Subject& subject);

  Kind kind(kernel::Pc pc) const { return kinds_[pc]; }
  /// The register that decides.
  kernel::Register decider(kernel::Pc pc) const;
  /// For an addition that counts the rounds of a loop, which of its operands is the step.
  std::optional<unsigned> step_operand(kernel::Pc pc) const { return steps_[pc]; }
  bool rests_on_counter(kernel::Pc pc) const { return counted_[decider(pc)]; }
  /// The largest value that a wrap lets through.
  uint64_t largest_kept(kernel::Pc pc) const;
  /// The branches that decide, directly or not, whether `pc` runs.
  std::vector<kernel::Pc> controllers(kernel::Pc pc) const;

  /// Whether a branch guards an access to shared memory, or chooses the barrier, the count or the mask of an operation.
  bool steers_access_or_operand(kernel::Pc branch) const { return steering_.contains(branch); }

 private:
  bool leads_back(kernel::Register reg, kernel::Pc step, int length) const;

  const Subject& subject_;
  const std::vector<kernel::Instruction>& code_;
  std::vector<Kind> kinds_;
  std::vector<std::optional<unsigned>> steps_;
  std::vector<bool> counted_;
  std::set<kernel::Pc> steering_;
};

}  // namespace warplint::search
