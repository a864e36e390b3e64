#include "analyzer/driver/linter.h"

#include <algorithm>

#include "analyzer/driver/cache/store.h"
#include "analyzer/driver/compiled_kernel.h"
#include "analyzer/driver/fix/patch.h"
#include "analyzer/driver/gpu_files.h"
#include "analyzer/driver/names.h"
#include "analyzer/driver/options/check_filter.h"
#include "analyzer/driver/representatives.h"
#include "analyzer/driver/sieve.h"
#include "analyzer/driver/subjects.h"
#include "analyzer/model/error.h"
#include "checks/registry.h"

namespace warplint::driver {
namespace {

bool has_code_at(const kernel::Kernel& kernel, const SourcePlace& place) {
  return std::ranges::any_of(kernel.chains, [&](const InlineChain& chain) {
    return std::ranges::any_of(
        chain, [&](const SourcePlace& frame) { return frame.line == place.line && frame.file == place.file; });
  });
}

/// A glob may match kernels with other parameters, and without Clang a parameter has no name to be found by.
std::string check_configured_parameters(const search::Subject& subject, const search::Analysis& analysis,
                                        const Options& options) {
  std::string log;
  for (const KernelSettings& settings : options.kernel_settings) {
    if (analysis.is_stub || !kernel_matches(settings.glob, subject.kernel().symbol)) continue;
    for (const std::string& condition : settings.launch.assumptions) {
      if (analysis.declared_parameters.contains(condition)) continue;
      const std::string problem =
          cat(settings.origin, ": kernel '", subject.name(), "' lacks a name in '", condition, "'");
      if (subject.facts().declared.known() && settings.glob.find('*') == std::string::npos) throw InputError(problem);
      log += cat("warplint: ", problem, '\n');
    }
    for (const DeclaredParameter& parameter : settings.launch.parameters) {
      if (analysis.declared_parameters.contains(parameter.name)) continue;
      const std::string problem =
          cat(settings.origin, ": kernel '", subject.name(), "' has no parameter '", parameter.name, "'");
      const bool has_names = subject.facts().declared.known();
      if (has_names && settings.glob.find('*') == std::string::npos) throw InputError(problem);
      log += cat("warplint: ", problem, has_names ? "\n" : "; without Clang's names, give INDEX[+OFFSET]\n");
    }
  }
  return log;
}

void add_macro_lines(const Unit& unit, Finding& finding) {
  for (const SourcePlace& frame : frames_of(finding)) {
    const auto [first, end] = unit.macro_lines.equal_range(frame);
    std::transform(first, end, back_inserter(finding.macro_lines), [](const auto& entry) { return entry.second; });
  }
}

/// May run in a worker, so all that it finds goes into the result.
KernelResult lint_kernel(Subjects& subjects, size_t index, const CompiledUnit& compiled, const Task& task,
                         const Representatives& representatives) {
  const Options& options = task.options;
  KernelResult result{.index = index};
  FileResult& part = result.part;
  const search::Analysis* const known = representatives.analysis_for(index);
  subjects.visit(index, [&](const search::Subject& subject, const search::Options& search_options) {
    search::Analysis analysis = known != nullptr ? search::transferred(*known, subject)
                                                 : search::analyze(subject, checks::kernel_checks(), search_options);
    analysis.summary.target = search_options.target;
    if (representatives.may_stand_for_others(index)) result.for_like_kernels = analysis;
    result.is_stub = analysis.is_stub;
    result.is_skipped = analysis.is_stub && !subjects.host().is_surely_launched(subject.kernel().symbol);
    const std::vector<Finding>& source_findings = compiled.unit.source_findings;
    for (size_t i = 0; i < source_findings.size(); ++i) {
      if (!has_code_at(subject.kernel(), source_findings[i].place)) continue;
      result.source_findings.insert(i);
      if (source_findings[i].level != Level::kNote) analysis.summary.verdict = Verdict::kFindings;
    }
    part.log += check_configured_parameters(subject, analysis, options);
    // Messages quote the source, even where PTX was given.
    for (const InlineChain& chain : subject.kernel().chains) {
      for (const SourcePlace& frame : chain) part.sources.insert(frame.file);
    }
    for (Finding& finding : analysis.findings) {
      finding.occurrence.instance = digest(kernel_name(subject.kernel().symbol)).substr(kDigestSize / 2);
      finding.occurrence.target = search_options.target;
      // Without Clang's word, any kernel may be one that the unit launches.
      const KernelFacts& facts = subject.facts();
      finding.launches = facts.declared.known() ? facts.launches : std::vector<SourcePlace>{{task.file.path, 1}};
      add_macro_lines(compiled.unit, finding);
      if (finding.reproduction) part.bundles.push_back(bundle_of(finding, *finding.reproduction, compiled.nvcc_ptx()));
    }
    part.declared_parameters.merge(analysis.declared_parameters);
    part.report.kernels.push_back(std::move(analysis.summary));
    std::ranges::move(analysis.findings, back_inserter(part.report.findings));
  });
  return result;
}

class Linter {
 public:
  Linter(const Task& task, Workers& workers, std::ostream& log)
      : task_(task), options_(task.options), workers_(workers), log_(log) {}

  FileResult run() {
    const CompiledKernel* from_python = task_.file.compiled.get();
    if (from_python != nullptr && !from_python->obstacle.empty())
      return {.report = {.kernels = from_python->unanalyzed()}};
    result_.sources.insert(task_.file.path);
    std::vector<CompiledUnit> units = compile_units(task_.file, options_, log_);
    for (CompiledUnit& compiled : units) analyze(compiled, units.size() > 1);
    if (kernels_.size() < kernel_count_) {
      result_.report.failures.push_back(cat("the analysis of '", task_.file.path, "' ran out of time after ",
                                            kernels_.size(), " of ", counted(kernel_count_, "kernel"),
                                            "; --max-time is ", counted(options_.resources.most_seconds, "second")));
    }
    if (kernel_count_ == 0 && options_.kernels.empty() && result_.report.unused_templates.empty())
      log_ << "warplint: '" << task_.file.path << "' defines no kernel; a template counts once it is instantiated\n";

    // A kernel is meant to be empty for the targets that it was not written for.
    std::set<std::string> has_body;
    for (const KernelResult& kernel : kernels_) {
      if (!kernel.is_stub) has_body.insert(kernel.part.report.kernels.front().symbol);
    }
    for (KernelResult& kernel : kernels_) {
      Report& report = kernel.part.report;
      if (from_python != nullptr && !from_python->assumption.empty())
        report.kernels.front().unchecked.record(Approximation::kOtherLaunches, from_python->assumption);
      const KernelSummary& summary = report.kernels.front();
      if (kernel.is_stub && has_body.contains(summary.symbol)) continue;
      if (kernel.is_skipped && !has_body.empty()) {
        result_.report.caveats.push_back(
            {summary.place, cat("skipped kernel '", summary.name, "': it is a stub for ", summary.target,
                                ", and the host code need not launch it")});
        continue;
      }
      result_.declared_parameters.merge(kernel.part.declared_parameters);
      std::ranges::move(report.kernels, back_inserter(result_.report.kernels));
      std::ranges::move(report.findings, back_inserter(result_.report.findings));
    }
    for (Finding& finding : result_.report.findings) {
      // A fix-it is C++, and the lines of generated code are Python's.
      if ((from_python != nullptr && from_python->text) || !is_well_placed(finding.fixes, compiled_files_))
        finding.fixes.clear();
    }
    return std::move(result_);
  }

 private:
  void analyze(CompiledUnit& compiled, bool has_other_targets) {
    Unit& unit = compiled.unit;
    std::erase_if(unit.source_findings, [&](const Finding& finding) {
      return !selects(options_.checks, finding.check, check_named(finding.check).enabled_by_default);
    });
    Subjects subjects(compiled, task_);
    kernel_count_ += subjects.size();
    representatives_.take_up(subjects, has_other_targets, workers_);
    std::map<size_t, KernelResult> results;
    while (const std::optional<std::vector<size_t>> round = representatives_.next_round()) {
      workers_.run(
          round->size(),
          [&](size_t i) { return serialized(lint_kernel(subjects, (*round)[i], compiled, task_, representatives_)); },
          [&](const std::string& bytes) {
            auto result = deserialized<KernelResult>(bytes);
            representatives_.add(result.index, std::exchange(result.for_like_kernels, {}));
            results.emplace(result.index, std::move(result));
          });
    }
    for (auto& [index, result] : results) add(std::move(result), unit);
    for (Finding& finding : unit.source_findings) {
      add_macro_lines(unit, finding);
      if (!finding.kernels.empty() || options_.kernels.empty()) result_.report.findings.push_back(std::move(finding));
    }
    for (const UnusedTemplate& unused : unit.unused_templates) {
      if (options_.kernels.empty()) result_.report.unused_templates.push_back({unused.place, unused.name});
    }
    for (const std::string& caveat : unit.caveats) result_.report.caveats.push_back({{task_.file.path, 1}, caveat});
    compiled_files_.insert(unit.files.begin(), unit.files.end());
    if (compiled.consulted) result_.sources.insert(compiled.consulted->begin(), compiled.consulted->end());
    result_.instantiated.insert(compiled.instantiated.begin(), compiled.instantiated.end());
  }

  void add(KernelResult kernel, Unit& unit) {
    const std::string& name = kernel.part.report.kernels.front().name;
    for (const size_t index : kernel.source_findings) {
      std::vector<std::string>& names = unit.source_findings[index].kernels;
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
    log_ << kernel.part.log;
    result_.sources.merge(std::exchange(kernel.part.sources, {}));
    std::ranges::move(kernel.part.bundles, back_inserter(result_.bundles));
    kernels_.push_back(std::move(kernel));
  }

  const Task& task_;
  const Options& options_;
  Workers& workers_;
  std::ostream& log_;
  Representatives representatives_;
  size_t kernel_count_ = 0;
  std::vector<KernelResult> kernels_;  ///< Those that were finished.
  std::set<std::string> compiled_files_;
  FileResult result_;
};

}  // namespace

FileResult lint(const Task& task, Workers& workers, std::ostream& log) { return Linter(task, workers, log).run(); }

}  // namespace warplint::driver
