#pragma once

#include <deque>

#include "analyzer/launch/path.h"
#include "analyzer/symbolic/solver.h"

namespace warplint::launch {

/// A loop that looks for the best tile leads to another kernel from each round. The survey turns a decision a few times
/// in all, so this turns it in each round.
class RoundTurner {
 public:
  /// Its solver is its own, and leaves the survey's effort alone.
  explicit RoundTurner(symbolic::Terms& terms);

  /// Notes the decisions in loops among those that `values` have led to.
  void note(std::span<const Condition> conditions, const symbolic::Assignment& values);
  bool has_work() const { return !queries_.empty(); }
  /// Arguments that turn the next one, if any are found.
  std::optional<symbolic::Assignment> turn_next();
  void drop_work() { queries_.clear(); }

 private:
  symbolic::Terms& terms_;
  symbolic::Solver solver_;
  std::deque<symbolic::Query> queries_;
  /// Each way, with what its decision was asked to give from the first round on.
  std::set<std::pair<uint64_t, std::vector<symbolic::Term>>> asked_;
};

}  // namespace warplint::launch
