#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/model/report.h"
#include "runtime-verify/check/examiner.h"
#include "runtime-verify/check/hang.h"

namespace warplint::verify {

/// All that is learnt in one run of a program, and the report that it comes to.
class Ledger {
 public:
  Catalog catalog;

  /// Of a kernel whose hooks are on, whether they trace the launch or only watch it.
  void add_launches(const std::string& symbol, uint64_t count) { kernels_[symbol].launches += count; }
  void add_launches_without_ptx(const std::string& symbol, uint64_t count) {
    kernels_[symbol].launches_without_ptx += count;
  }
  /// Each launch is checked alone, which says less where two of them overlap.
  void add_early_start(const std::string& symbol) {
    kernels_[symbol].assumptions.insert("it has no race with the kernel before it, which may still be running");
  }
  void add_obstacle(const std::string& symbol, const std::string& reason) { kernels_[symbol].obstacle = reason; }
  void add_failure(const std::string& reason) { failures_.insert(reason); }
  void add_device_failure(const std::string& error) { device_failure_ = error; }

  void add_lane_fault(const LaneFault& fault, const Site& site);
  void add_outcome(Examiner::Outcome outcome);

  /// Follows the outcomes of all traces. `histories` come from the trace of the hung cluster, if it has one.
  void add_hang(const Hang& hang, const std::map<uint32_t, MbarrierHistory>& histories);
  /// Takes the symbols of the launches that have stalled, by their age. There is at least one.
  void add_hang_without_hooks(const std::multimap<Seconds, std::string>& stalled);

  bool has_checked_a_launch() const;
  bool has_gaps() const;
  Report report() const;

 private:
  struct Kernel {
    uint64_t launches = 0;
    uint64_t checked_launches = 0;
    uint64_t checked_blocks = 0;
    uint64_t launches_without_ptx = 0;
    std::string obstacle;
    std::set<std::string> assumptions;
    std::set<const Site*> reached;
    std::vector<size_t> findings;
  };

  size_t add_finding(Finding finding, const std::string& symbol);
  const SiteTable* table_named(const std::string& symbol) const;
  std::string unknown_opcode(const SiteTable& table, std::set<const SiteTable*>& seen) const;
  static std::string coverage(const Kernel& kernel);
  std::string gap(const std::string& symbol, const Kernel& kernel) const;
  KernelSummary summarize(const std::string& symbol, const Kernel& kernel) const;

  std::map<std::string, Kernel> kernels_;
  std::vector<Finding> findings_;
  std::set<std::string> failures_;
  std::string device_failure_;
  const Site* trap_ = nullptr;
};

/// Without parameters and template arguments.
std::string readable_name(const std::string& symbol);

}  // namespace warplint::verify
