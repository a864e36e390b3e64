#pragma once

#include <deque>

#include "analyzer/search/subject.h"
#include "analyzer/simulate/program.h"

namespace warplint::search {

/// One kernel in runs of the grid. Its slice grows by the values of stores as runs ask for them.
class GridKernel {
 public:
  explicit GridKernel(const Subject& subject);

  const Subject& subject() const { return subject_; }
  bool writes_global_memory() const { return writes_; }
  /// Whether it has flags or tickets, by which blocks can wait for or hear of each other.
  bool has_protocol() const { return has_protocol_; }
  bool draws_tickets() const { return draws_tickets_; }
  /// Whether it branches on a single load of a flag, which may be stale.
  bool decides_on_one_read() const { return decides_on_one_read_; }
  /// Whether it can let a dependent launch start before it has waited for anything.
  bool triggers_early() const;

  /// Earlier ones stay valid.
  const simulate::Program& program();
  /// Returns whether any of them is asked for the first time.
  bool compute_stores(const std::set<kernel::Pc>& stores);
  bool computes_data() const { return !requested_.empty(); }
  /// Goes back to an earlier program. The stores that were added since are not computed again.
  void narrow_to(const simulate::Program& earlier);

 private:
  const Subject& subject_;
  bool writes_ = false;
  bool has_protocol_ = false;
  bool draws_tickets_ = false;
  bool decides_on_one_read_ = false;
  std::deque<std::pair<kernel::Focus, simulate::Program>> programs_;
  const simulate::Program* current_ = nullptr;
  kernel::Focus focus_;
  std::set<kernel::Pc> requested_;
};

/// By their forms.
class GridKernels {
 public:
  GridKernel& of(const Subject& subject) { return kernels_.try_emplace(&subject.kernel(), subject).first->second; }
  GridKernel& at(const kernel::Kernel* form) { return kernels_.at(form); }

 private:
  std::map<const kernel::Kernel*, GridKernel> kernels_;
};

}  // namespace warplint::search
