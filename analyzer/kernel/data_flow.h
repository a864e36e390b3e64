#pragma once

#include <functional>
#include <vector>

#include "analyzer/kernel/control_flow.h"
#include "analyzer/kernel/kernel.h"

namespace warplint::kernel {

/// What holds of a kernel's values for all inputs. It ignores the order of instructions: compilers write nearly
/// every register once, so little is lost.
class DataFlow {
 public:
  DataFlow(const Kernel& kernel, const ControlFlow& control);

  const std::vector<Pc>& definitions(Register reg) const { return definitions_[reg]; }
  const std::vector<Pc>& uses(Register reg) const { return uses_[reg]; }

  /// Whether a load, store or atomic may touch `space`, which is shared or local memory.
  bool may_access(const Instruction& access, Space space) const;
  /// Whether a load, store or atomic goes to global memory.
  bool is_global(const Instruction& access) const;
  bool is_matrix_data(Register reg) const { return matrix_data_[reg]; }
  /// Whether a loaded value is used as the base of an address, and not as a number.
  bool is_pointer(Register reg) const;
  /// Whether a load or atomic is repeated until another thread changes what it reads.
  bool is_poll(Pc pc) const { return polls_[pc]; }
  /// Whether the loop of a poll has no other way out: no second exit, no count of tries and no clock.
  bool is_endless_poll(Pc pc) const { return endless_polls_[pc]; }

  /// The registers that `seeds` flow into, through the instructions that `passes` accepts.
  std::vector<bool> spread_forward(std::vector<Register> seeds, const std::function<bool(Pc)>& passes) const;
  /// The registers that flow into `seeds`, through the instructions that `passes` accepts.
  std::vector<bool> spread_backward(std::vector<Register> seeds, const std::function<bool(Pc)>& passes) const;

 private:
  std::vector<bool> find_generic_pointers(Space space) const;
  void find_matrix_data();
  void find_address_bases();
  void find_polls(const ControlFlow& control);

  const Kernel& kernel_;
  std::vector<std::vector<Pc>> definitions_;
  std::vector<std::vector<Pc>> uses_;
  std::vector<bool> points_to_shared_;
  std::vector<bool> points_to_local_;
  std::vector<bool> matrix_data_;
  std::vector<bool> address_base_;
  std::vector<bool> polls_;
  std::vector<bool> endless_polls_;
};

}  // namespace warplint::kernel
