#include "analyzer/driver/subjects.h"

#include "analyzer/driver/cache/store.h"
#include "analyzer/driver/compiled_kernel.h"
#include "analyzer/driver/names.h"
#include "analyzer/driver/options/check_filter.h"
#include "analyzer/driver/ptxas.h"
#include "analyzer/kernel/build.h"
#include "analyzer/model/error.h"
#include "analyzer/ptx/parser.h"

namespace warplint::driver {
namespace {

/// PTX has only symbols, from which a variable's name can still be had.
void name_shared_variables(const kernel::Kernel& kernel, Unit& unit) {
  for (const kernel::MemoryObject& object : kernel.shared)
    unit.shared_variables.try_emplace(object.symbol, Variable{variable_name(object.symbol)});
}

/// A kernel that runs beside the one under analysis.
struct Companion {
  Companion(const ptx::Module& module, const ptx::Function& function, const Unit& unit)
      : form(kernel::build_kernel(module, function, unit)), subject(form, unit, kernel_label(function.name)) {}

  kernel::Kernel form;
  search::Subject subject;
};

LaunchFacts given_launch(const Options& options, const CompiledKernel* from_python, const std::string& symbol) {
  LaunchFacts launch = from_python != nullptr ? from_python->launch_of(symbol) : LaunchFacts();
  for (const KernelSettings& settings : options.kernel_settings) {
    if (kernel_matches(settings.glob, symbol)) lay_over(launch, settings.launch);
  }
  lay_over(launch, options.launch);
  return launch;
}

}  // namespace

Subjects::Subjects(CompiledUnit& compiled, const Task& task)
    : compiled_(compiled),
      options_(task.options),
      from_python_(task.file.compiled.get()),
      recorded_(options_.launch_record.empty() ? RecordedLaunches() : read_launches(options_.launch_record)),
      module_(ptx::parse(compiled.unit.ptx, compiled.unit.ptx_name)),
      host_(compiled.unit, module_),
      search_options_{.is_strict = options_.strict,
                      .wants_reproductions = !options_.repro_folder.empty(),
                      .target = module_.target,
                      .assemble = assembler_for(compiled)} {
  if (from_python_ != nullptr) from_python_->describe(compiled);
  search_options_.is_enabled = [enabled = enabled_checks(options_.checks)](const CheckInfo& check) {
    return std::ranges::count(enabled, check.name, &CheckInfo::name) > 0;
  };
  for (const ptx::Function& function : module_.functions) {
    if (function.is_kernel && function.is_defined && wants_kernel(options_, function.name))
      kernels_.push_back(&function);
  }
}

void Subjects::visit(size_t index, const Visitor& visitor) {
  const std::string& symbol = kernels_[index]->name;
  const kernel::Kernel form = kernel::build_kernel(module_, *kernels_[index], compiled_.unit);
  name_shared_variables(form, compiled_.unit);
  const search::Subject subject(form, compiled_.unit, kernel_label(symbol));
  std::map<uint32_t, Companion> companions;
  search_options_.host_kernel = [&](uint32_t on_host) -> const search::Subject* {
    const auto function = std::ranges::find(module_.functions, host_.symbol_of(on_host), &ptx::Function::name);
    if (function == module_.functions.end() || !function->is_defined) return nullptr;
    return &companions.try_emplace(on_host, module_, *function, compiled_.unit).first->second.subject;
  };
  search_options_.peers.reset();
  for (const KernelSettings& settings : options_.kernel_settings) {
    if (settings.peers && kernel_matches(settings.glob, symbol)) search_options_.peers = settings.peers;
  }
  for (const LaunchFacts& launch : launches_of(symbol, recorded_, given_launch(options_, from_python_, symbol))) {
    search_options_.launch = launch;
    if (!launch.register_limit) search_options_.launch.register_limit = compiled_.register_limit;
    host_.describe(symbol, search_options_);
    visitor(subject, search_options_);
  }
}

bool Subjects::are_comparable() const {
  return from_python_ == nullptr && options_.launch_record.empty() && options_.repro_folder.empty();
}

search::LikenessKeys Subjects::likeness_keys(size_t index) {
  std::string key;
  for (const KernelSettings& entry : options_.kernel_settings)
    key += kernel_matches(entry.glob, symbol(index)) ? '1' : '0';
  search::LikenessKeys keys;
  visit(index, [&](const search::Subject& subject, const search::Options& options) {
    keys = search::likeness_bytes(subject, options);
  });
  for (std::string& bytes : keys) bytes = key = digest(bytes.insert(0, key));
  return keys;
}

void check_requests(const Options& options, size_t kernel_count, const std::set<std::string>& declared_parameters) {
  if (!options.kernels.empty() && kernel_count == 0)
    throw InputError(cat("no kernel matches --kernel=", join(options.kernels, ", ")));
  for (const DeclaredParameter& parameter : options.launch.parameters) {
    if (declared_parameters.contains(parameter.name)) continue;
    throw InputError(cat("--param ", parameter.name,
                         ": no kernel has such a parameter; without Clang's names, give INDEX[+OFFSET]"));
  }
  for (const std::string& condition : options.launch.assumptions) {
    if (!declared_parameters.contains(condition))
      throw InputError(cat("--assume: no kernel or launcher has all the names in '", condition, "'"));
  }
}

}  // namespace warplint::driver
