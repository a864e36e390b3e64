#pragma once

#include <functional>

#include "analyzer/driver/gpu_files.h"
#include "analyzer/driver/host_survey.h"
#include "analyzer/driver/select/tasks.h"
#include "analyzer/driver/units.h"
#include "analyzer/ptx/module.h"
#include "analyzer/search/likeness.h"

namespace warplint::driver {

/// The wanted kernels of a unit that came from `task`. Throws InputError.
class Subjects {
 public:
  using Visitor = std::function<void(const search::Subject& subject, const search::Options& options)>;

  Subjects(CompiledUnit& compiled, const Task& task);

  size_t size() const { return kernels_.size(); }
  const HostSurvey& host() const { return host_; }
  /// Visits one kernel, once for each of its launches.
  void visit(size_t index, const Visitor& visitor);
  const std::string& symbol(size_t index) const { return kernels_[index]->name; }
  /// Whether a result may hold for another kernel. Recorded launches and bundles are each one kernel's own.
  bool are_comparable() const;
  /// For each likeness, a digest that the kernels which have it share.
  search::LikenessKeys likeness_keys(size_t index);

 private:
  CompiledUnit& compiled_;
  const Options& options_;
  const CompiledKernel* from_python_;
  RecordedLaunches recorded_;
  ptx::Module module_;
  HostSurvey host_;
  std::vector<const ptx::Function*> kernels_;
  search::Options search_options_;
};

/// Throws InputError for a --kernel, a --param or an --assume that nothing matched.
void check_requests(const Options& options, size_t kernel_count, const std::set<std::string>& declared_parameters);

}  // namespace warplint::driver
