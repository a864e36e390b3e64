#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime-verify/check/order.h"

namespace warplint::verify {

struct Access {
  Step step;
  uint32_t address = 0;
  uint32_t size = 0;
  bool writes = false;
  std::optional<Epoch> completion;  ///< Of asynchronous work, which is in flight until then.

  Epoch end() const { return completion.value_or(step.epoch()); }
};

/// Checks that conflicting accesses are ordered. Every access is one that certainly happened. A fault is thrown.
class SharedMemory {
 public:
  /// Where flags may order what no barrier does, `is_checked` is false.
  SharedMemory(const Order& order, bool is_checked) : order_(order), is_checked_(is_checked) {}

  void access(const Access& access);
  /// The operands of an MMA that ends at `end`: the second, and if `reads_a`, the first.
  void read_matrices(const Step& step, uint32_t descriptors, bool reads_a, Epoch end);

 private:
  /// Accesses are filed by the line that they start in. The few that are longer than a line have a list of their own.
  static constexpr uint32_t kLineBytes = 128;

  void compare(std::vector<Access>& earlier, const Access& access) const;
  void require_order(const Access& earlier, const Access& later) const;

  const Order& order_;
  bool is_checked_;
  std::map<uint32_t, std::vector<Access>> lines_;
  std::vector<Access> long_accesses_;
};

}  // namespace warplint::verify
