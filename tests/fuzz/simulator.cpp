// A short search of each kernel of a PTX module, with all checks.
#include "analyzer/kernel/build.h"
#include "analyzer/ptx/parser.h"
#include "checks/registry.h"
#include "tests/fuzz/fuzzer.h"

void warplint::fuzzing::fuzz(const std::string& input) {
  const Unit unit{.ptx_name = "input.ptx"};
  const ptx::Module module = ptx::parse(input, unit.ptx_name);
  search::Options options{.wants_reproductions = true, .target = module.target};
  options.budget = {.first_run_steps = 20'000, .longest_run_steps = 20'000, .steps = 20'000, .runs = 6};
  options.is_enabled = [](const CheckInfo&) { return true; };
  for (const ptx::Function& function : module.functions) {
    if (!function.is_kernel || !function.is_defined) continue;
    const kernel::Kernel form = kernel::build_kernel(module, function, unit);
    search::analyze(search::Subject(form, unit, function.name), checks::kernel_checks(), options);
  }
}
