#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/model/report.h"
#include "runtime-verify/check/hang.h"
#include "runtime-verify/check/trace_checker.h"

namespace warplint::verify {

/// All that is learnt in one run of a program, and the report that it comes to.
class Ledger {
 public:
  Catalog catalog;

  void add_launch(const std::string& symbol) { ++kernels_[symbol].launches; }
  void add_unchecked_launch(const std::string& symbol, const std::string& reason);
  void add_failure(const std::string& reason) { failures_.insert(reason); }
  void add_device_failure(const std::string& error) { device_failure_ = error; }
  void add_losses(uint64_t logs, uint64_t traces);

  void add_lane_fault(const LaneFault& fault, const Site& site);
  void add_trace(const Trace& trace) { judge(trace); }

  /// `unfinished` are the traces that were open when the hangs were found.
  void add_hang(const std::vector<Hang>& hangs, const std::vector<Trace>& unfinished);

  bool has_checked_a_launch() const;
  bool has_gaps() const;
  Report report() const;

 private:
  struct Kernel {
    uint32_t launches = 0;
    uint32_t traces = 0;
    uint32_t unchecked_launches = 0;
    std::string why_unchecked;
    std::string obstacle;
    std::set<std::string> assumptions;
    std::set<SiteId> reached;
    std::vector<size_t> findings;
  };

  TraceVerdict judge(const Trace& trace);
  size_t add_finding(Finding finding, const std::string& symbol);
  const SiteTable* table_named(const std::string& symbol) const;
  std::string gap(const std::string& symbol, const Kernel& kernel) const;
  KernelSummary summarize(const std::string& symbol, const Kernel& kernel) const;

  std::map<std::string, Kernel> kernels_;
  std::vector<Finding> findings_;
  std::set<std::string> failures_;
  std::string device_failure_;
  uint64_t lost_logs_ = 0;
  uint64_t lost_traces_ = 0;
};

/// Without parameters and template arguments.
std::string readable_name(const std::string& symbol);

}  // namespace warplint::verify
