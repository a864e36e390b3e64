#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analyzer/driver/process/workers.h"
#include "analyzer/driver/subjects.h"

namespace warplint::driver {

/// Lets the first of several like kernels of a file stand for the others. How like it they must be shows only once it
/// has been analyzed, so the work goes in rounds. Which kernel stands for which does not depend on the number of jobs.
class Representatives {
 public:
  /// Goes on to the kernels of the next target, which the indices below count.
  void take_up(Subjects& subjects, bool has_other_targets, Workers& workers);
  /// Kernels that can be worked on side by side, until none is left.
  std::optional<std::vector<size_t>> next_round();

  /// Null if the kernel has to be analyzed itself.
  const search::Analysis* analysis_for(size_t kernel) const;
  bool may_stand_for_others(size_t kernel) const { return keys_.contains(kernel) && analysis_for(kernel) == nullptr; }
  void add(size_t kernel, const search::Analysis& analysis);

 private:
  std::map<std::string, search::Analysis> analyses_;  ///< Each by the key of the kernels that it holds for.
  std::map<size_t, search::LikenessKeys> keys_;       ///< Of the kernels that may have a like one.
  std::vector<size_t> waiting_;
  size_t round_ = 0;  ///< The likeness by which it tells kernels apart.
};

}  // namespace warplint::driver
