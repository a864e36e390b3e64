#include "analyzer/driver/gather.h"

#include <algorithm>

#include "analyzer/driver/cache/cache.h"
#include "analyzer/driver/compiled_kernel.h"
#include "analyzer/driver/gpu_files.h"
#include "analyzer/driver/linter.h"
#include "analyzer/driver/names.h"
#include "analyzer/driver/options/check_filter.h"
#include "analyzer/driver/process/children.h"
#include "analyzer/driver/sieve.h"
#include "analyzer/driver/subjects.h"
#include "analyzer/frontend/files.h"
#include "analyzer/report/combine.h"
#include "analyzer/report/sarif.h"

namespace warplint::driver {
namespace {

/// Runs in the child. Remarks that a failure cuts short still reach the user, through standard error.
FileResult lint_with_log(const Task& task, Workers& workers) {
  std::ostringstream log;
  try {
    FileResult result = lint(task, workers, log);
    result.log = log.str();
    return result;
  } catch (const InputError&) {
    std::fputs(log.str().c_str(), stderr);
    throw;
  }
}

class Gatherer {
 public:
  Gatherer(const Options& options, const Plan& plan, std::ostream& log)
      : options_(options), plan_(plan), log_(log), sieve_(options, plan) {}

  Report run() {
    if (!options_.launch_record.empty()) read_launches(options_.launch_record);  // One error, not one for each unit.
    parts_.push_back({.skipped = plan_.skipped, .caveats = plan_.caveats});
    lint_each(plan_.tasks, options_, [&](const Task& task, FileResult result) { add(task, std::move(result)); });
    if (options_.verbose)
      log_ << "warplint: " << counted(plan_.tasks.size(), "unit") << ", " << from_cache_ << " from the cache\n";

    Report report = report::combine(std::move(parts_));
    report.shard = plan_.shard;
    const bool is_partial =
        !options_.changed_since.empty() || !options_.unit_list.empty() || options_.shards > 1 || !plan_.skipped.empty();
    if (report.failures.empty() && !is_partial) check_that_all_was_used(plan_.tasks, report);
    return report;
  }

 private:
  void add(const Task& task, FileResult result) {
    log_ << result.log;
    from_cache_ += result.is_from_cache ? 1 : 0;
    declared_parameters_.merge(result.declared_parameters);
    instantiated_.merge(result.instantiated);
    for (const formats::Bundle& bundle : result.bundles)
      log_ << "warplint: wrote " << write_new_bundle(bundle, options_.repro_folder, bundles_) << '\n';
    result.report.checks = enabled_checks(task.options.checks);
    sieve_.sift(task, result.report);
    parts_.push_back(std::move(result.report));
  }

  void check_that_all_was_used(const std::vector<Task>& tasks, const Report& report) const {
    check_requests(options_, report.kernels.size(), declared_parameters_);
    for (const std::string& text : options_.instantiations) {
      if (!instantiated_.contains(text))
        throw InputError(cat("--instantiate=", text, ": no file has such a kernel template"));
    }
    // A configuration speaks of a whole project, so only a run over all of it can tell that a name is stale.
    if (!options_.files.empty() || !options_.kernels.empty() || options_.build_folder.empty()) return;
    std::map<std::string, std::string> globs;
    for (const Task& task : tasks) {
      for (const KernelSettings& settings : task.options.kernel_settings) globs.emplace(settings.origin, settings.glob);
    }
    for (const auto& [origin, glob] : globs) {
      const auto matches = [&](const KernelSummary& kernel) { return kernel_matches(glob, kernel.symbol); };
      if (std::ranges::none_of(report.kernels, matches))
        log_ << "warplint: " << origin << ": no kernel matches '" << glob << "'\n";
    }
  }

  const Options& options_;
  const Plan& plan_;
  std::ostream& log_;
  Sieve sieve_;
  std::vector<Report> parts_;
  std::set<std::string> declared_parameters_;
  std::set<std::string> instantiated_;
  size_t bundles_ = 0;
  size_t from_cache_ = 0;
};

/// Several builds may each have a set of shards, so each shard must be there as often as the others of its set.
void check_shards(const std::vector<Report>& parts, const std::vector<std::string>& files) {
  for (size_t i = 0; i < parts.size(); ++i) {
    const Shard& shard = parts[i].shard;
    const auto copies_of = [&](uint32_t number) {
      return std::ranges::count_if(parts, [&](const Report& part) {
        return part.shard.number == number && part.shard.count == shard.count && part.shard.plan == shard.plan;
      });
    };
    for (uint32_t number = 1; number <= shard.count; ++number) {
      if (copies_of(number) >= copies_of(shard.number)) continue;
      throw InputError(cat("'", files[i], "' is shard ", shard.number, '/', shard.count, ", and shard ", number, '/',
                           shard.count, " of the same list of units is missing"));
    }
  }
}

}  // namespace

void lint_each(const std::vector<Task>& tasks, const Options& options,
               const std::function<void(const Task&, FileResult)>& finish) {
  const Store store(options.uses_cache && options.repro_folder.empty());
  bool has_grown = false;
  run_in_children(
      paths_of(tasks), options.resources, options.quiet ? "" : "analyzing",
      [&](size_t i, Workers& workers) {
        const ScopedOverlay generated(overlay_of(tasks[i].file));
        return serialized(cached_result(store, tasks[i], [&] { return lint_with_log(tasks[i], workers); }));
      },
      [&](size_t i, const ChildOutcome& outcome) {
        FileResult result = outcome.failure.empty() ? deserialized<FileResult>(outcome.output)
                                                    : FileResult{.report = {.failures = {outcome.failure}}};
        result.log.insert(0, outcome.log);
        has_grown |= !result.is_from_cache;
        const std::string& unit = tasks[i].file.compiled ? tasks[i].file.compiled->source : tasks[i].file.path;
        if (result.report.failures.empty()) result.report.units = {unit};
        for (Finding& finding : result.report.findings) finding.occurrence.unit = unit;
        for (KernelSummary& kernel : result.report.kernels) kernel.unit = unit;
        finish(tasks[i], std::move(result));
      });
  if (has_grown) store.prune();
}

Report lint_all(const Options& options, const Plan& plan, std::ostream& log) {
  return Gatherer(options, plan, log).run();
}

Report merge_all(const Options& options) {
  if (options.files.empty()) throw InputError("merge needs the SARIF files to merge");
  std::vector<Report> parts;
  std::ranges::transform(options.files, back_inserter(parts), read_report);
  check_shards(parts, options.files);
  Report report = report::combine(std::move(parts));
  promote_warnings(options.warnings_as_errors, report);
  for (KernelSummary& kernel : report.kernels) kernel.may_be_incomplete |= options.allow_incomplete;
  return report;
}

Report read_report(const std::string& file) {
  return report::read_sarif(frontend::read_text(file), file, enabled_checks("*"));
}

}  // namespace warplint::driver
