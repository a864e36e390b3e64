#pragma once

#include <functional>

#include "analyzer/driver/gpu_files.h"
#include "analyzer/driver/host_survey.h"
#include "analyzer/driver/select/tasks.h"
#include "analyzer/driver/units.h"
#include "analyzer/ptx/module.h"
#include "analyzer/search/analyze.h"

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
