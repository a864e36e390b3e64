#pragma once

#include <deque>
#include <set>

#include "analyzer/machine/history.h"
#include "analyzer/search/subject.h"
#include "analyzer/simulate/program.h"

namespace warplint::search {

/// The slice that runs are made of. It starts as the protocol alone, and takes in the values that runs show to matter.
class FocusedProgram {
 public:
  explicit FocusedProgram(const Subject& subject);

  /// Earlier programs stay valid, as the events of a run are numbered by the program that made it.
  const simulate::Program& current() const { return versions_.back().program; }

  bool was_widened() const { return !requested_.empty(); }

  /// Each takes sites, and returns whether the program has changed.
  bool follow_reads(const std::set<uint32_t>& sites);
  bool compare_stores(const std::set<uint32_t>& sites);
  /// Takes back the last change, for good, and adds what is then assumed to `skipped()`.
  void retreat();
  const std::set<machine::ApproximatedAt>& skipped() const { return skipped_; }

 private:
  struct Version {
    kernel::Focus focus;
    simulate::Program program;
    std::set<machine::ApproximatedAt> spared;  ///< What the version before it has to assume.
  };

  bool widen(std::set<kernel::Pc> kernel::Focus::* part, const std::set<uint32_t>& sites, Approximation otherwise);
  void add_version(const kernel::Focus& focus, std::set<machine::ApproximatedAt> spared);

  const Subject& subject_;
  std::deque<Version> versions_;
  std::set<std::pair<Approximation, uint32_t>> requested_;
  std::set<machine::ApproximatedAt> skipped_;
};

}  // namespace warplint::search
