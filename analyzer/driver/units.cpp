#include "analyzer/driver/units.h"

#include <algorithm>

#include <clang/Basic/Version.h>

#include "analyzer/driver/names.h"
#include "analyzer/driver/process/process.h"
#include "analyzer/driver/select/project.h"
#include "analyzer/driver/target_choice.h"
#include "analyzer/frontend/clang_frontend.h"
#include "analyzer/frontend/files.h"
#include "analyzer/frontend/instantiations.h"
#include "analyzer/frontend/nvcc_frontend.h"
#include "analyzer/frontend/own_files.h"
#include "analyzer/model/overlay.h"
#include "checks/registry.h"

namespace warplint::driver {
namespace {

using frontend::Job;
using frontend::Target;

/// The model of the hardware rests on independent thread scheduling.
constexpr unsigned kOldestTarget = 70;

Job job_for(const InputFile& file, const Options& options, std::ostream& log) {
  Job job{.file = file.path,
          .options = frontend::parse_compile_options(frontend::with_nvcc_environment(file.flags), file.directory)};
  job.toolkit = trusted_toolkit(file, job.options, frontend::with_nvcc_environment(options.compiler_flags), log);
  job.host_compiler = frontend::host_compiler_among(frontend::with_nvcc_environment({}));
  if (!job.options.all_targets.empty()) {
    for (const unsigned version : frontend::all_targets(job.toolkit, job.options.all_targets == "all-major"))
      job.options.targets.push_back({version});
  }
  job.consulted->insert(job.options.options_files.begin(), job.options.options_files.end());
  return job;
}

Unit from_nvcc(const Job& job) {
  Unit unit = frontend::compile_with_nvcc(job);
  const auto may_launch = [&](const std::string& file) {
    if (file.starts_with(job.toolkit.root) || file.starts_with("/usr/include")) return false;
    const std::string text = read_source(file);
    return text.find("<<<") != std::string::npos || text.find("Launch") != std::string::npos;
  };
  // A kernel in a namespace may be one that the toolkit's headers launch.
  if (std::ranges::any_of(unit.files, may_launch) || unit.ptx.find(".entry _ZN") != std::string::npos)
    frontend::add_host_code(job, unit);
  return unit;
}

Unit compile(const Job& job, Frontend choice, std::ostream& log) {
  if (choice == Frontend::kNvcc) return from_nvcc(job);
  try {
    return frontend::compile_with_clang(job, checks::source_checks());
  } catch (const InputError& clang_error) {
    if (choice == Frontend::kClang) throw;
    try {
      Unit unit = from_nvcc(job);
      log << "warplint: Clang cannot compile '" << job.file << "'; using nvcc's PTX\n";
      unit.caveats.emplace_back(
          "this file was analyzed from nvcc's PTX, without the source checks: Clang cannot compile it "
          "(--frontend=clang shows why)");
      return unit;
    } catch (const InputError& nvcc_error) {
      throw InputError(cat(clang_error.what(), nvcc_error.what()));
    }
  }
}

CompiledUnit from_ptx(const std::string& path, const std::string& text) {
  const auto same_text = [text] { return std::string(text); };
  CompiledUnit compiled{
      .unit = {.ptx = text, .ptx_name = path, .files = {path}}, .nvcc_ptx = same_text, .shipped_ptx = same_text};
  if (const std::optional<frontend::Toolkit> toolkit = frontend::installed_toolkit())
    compiled.cuda_root = toolkit->root;
  return compiled;
}

CompiledUnit from_source(const Job& job, Unit unit) {
  return {.unit = std::move(unit),
          .register_limit = job.options.register_limit,
          .nvcc_ptx = computed_once([job] { return frontend::compile_with_nvcc(job).ptx; }),
          .shipped_ptx = computed_once([job] { return frontend::shipped_ptx(job); }),
          .cuda_root = job.toolkit.root,
          .instantiated = job.instantiations,
          .consulted = job.consulted};
}

std::vector<Target> modelled_targets(const Job& job, std::ostream& log) {
  const auto is_modelled = [](const Target& target) { return target.version >= kOldestTarget; };
  std::vector<Target> targets;
  for (const Target& target : job.options.targets) {
    if (is_modelled(target) || std::ranges::none_of(job.options.targets, is_modelled)) {
      targets.push_back(target);
    } else {
      log << "warplint: skipping " << target.name() << " for '" << job.file << "': it is older than sm_"
          << kOldestTarget << '\n';
    }
  }
  return targets;
}

/// A project's instantiations apply to the units that have their templates.
std::vector<std::string> instantiations_for(const Job& job, const Options& options) {
  if (options.instantiations.empty()) return {};
  const std::set<std::string> names = frontend::kernel_names_in(job);
  std::vector<std::string> chosen;
  std::ranges::copy_if(options.instantiations, back_inserter(chosen), [&](const std::string& instantiation) {
    return names.contains(frontend::template_name(instantiation));
  });
  return chosen;
}

}  // namespace

std::vector<CompiledUnit> compile_units(const InputFile& file, const Options& options, std::ostream& log) {
  const std::string text = frontend::read_text(file.path);
  if (file.is_ptx()) return {from_ptx(file.path, text)};

  if (llvm::StringRef(file.path).ends_with_insensitive(".ptx"))
    throw InputError(cat("'", file.path, "': as for nvcc, the name of a PTX file must end in '.ptx', in lower case"));

  Job job = job_for(file, options, log);
  job.wants_kernel = [&options](const std::string& symbol) { return wants_kernel(options, symbol); };
  for (const std::string& flag : job.options.unknown_flags)
    log << "warplint: ignoring the unknown compiler flag '" << flag << "'\n";

  std::map<std::string, Job> jobs;
  const auto compile_for = [&](const Target& target, std::ostream& remarks) {
    Job& own = jobs[target.name()] = job;
    own.target = target;
    own.instantiations = instantiations_for(own, options);
    return compile(own, options.frontend, remarks);
  };
  std::vector<CompiledUnit> units;
  if (job.options.targets.empty()) {
    std::map<std::string, std::ostringstream> remarks;
    ChosenTarget chosen =
        choose_target([&](const Target& target) { return compile_for(target, remarks[target.name()]); });
    const std::string name = chosen.target.name();
    log << "warplint: no -arch names a target for '" << file.path << "'; using " << name << '\n' << remarks[name].str();
    units.push_back(from_source(jobs[name], std::move(chosen.unit)));
  }
  for (const Target& target : modelled_targets(job, log)) {
    Unit unit = compile_for(target, log);
    units.push_back(from_source(jobs[target.name()], std::move(unit)));
  }
  return units;
}

Includes includes_of(const InputFile& file, const Options& options) {
  std::ostream nowhere(nullptr);
  Job job = job_for(file, options, nowhere);
  bool are_all = true;
  for (const Target& target : job.options.targets.empty() ? choosable_targets() : modelled_targets(job, nowhere)) {
    job.target = target;
    are_all &= frontend::follow_includes(job);
  }
  return {join({job.consulted->begin(), job.consulted->end()}, std::string(1, '\0')), are_all};
}

std::string toolchain_of(const InputFile& file, const Options& options) {
  std::ostream nowhere(nullptr);
  const Job job = file.is_ptx() ? Job{.toolkit = frontend::installed_toolkit().value_or(frontend::Toolkit{})}
                                : job_for(file, options, nowhere);
  return cat(clang::getClangFullVersion(), '\n', job.toolkit.root, ' ', job.toolkit.major, '.', job.toolkit.minor, '\n',
             frontend::project_folder(file.path), join(job.options.words, "\n"), join(job.options.preprocessor, "\n"));
}

bool wants_kernel(const Options& options, const std::string& symbol) {
  return options.kernels.empty() ||
         std::ranges::any_of(options.kernels, [&](const std::string& glob) { return kernel_matches(glob, symbol); });
}

}  // namespace warplint::driver
