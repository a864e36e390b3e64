#include "runtime-verify/runner/toolchain.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>

#include "runtime-verify/formats/files.h"
#include "runtime-verify/instrument/instrument.h"

namespace warplint::verify {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRealCiccVariable = "WARPLINT_VERIFY_CICC";

std::string variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

void set_variable(const std::string& name, const std::string& value) { setenv(name.c_str(), value.c_str(), 1); }

/// A stand-in is a link to this program, or in a wheel, which can hold no link, a script beside the agent.
bool is_real_tool(const fs::path& path) {
  return fs::is_regular_file(path) && !fs::equivalent(path, own_program()) &&
         fs::canonical(path).parent_path() != own_program().parent_path().parent_path() / "lib/warplint-verify";
}

fs::path require_tool(const std::string& name) {
  if (const std::optional<fs::path> tool = find_tool(name)) return *tool;
  throw InputError(cat("cannot find ", name, ": put it on the PATH, or set CUDA_HOME"));
}

Command with_program(const fs::path& program, Command arguments) {
  arguments.insert(arguments.begin(), program);
  return arguments;
}

bool has_any(const Command& arguments, std::initializer_list<std::string_view> options) {
  return std::ranges::find_first_of(arguments, options) != arguments.end();
}

/// The variables that nvcc.profile sets: a dry run prints them ahead of its first command.
std::map<std::string, std::string> profile_variables(const std::string& dry_run) {
  std::map<std::string, std::string> variables;
  std::istringstream lines(dry_run);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("#$ ")) continue;
    const size_t end = line.find_first_of("= ", 3);
    if (end == std::string::npos || line[end] != '=') break;
    variables[line.substr(3, end - 3)] = line.substr(end + 1);
  }
  return variables;
}

}  // namespace

Depth chosen_depth() {
  const std::string level = variable(kLevelVariable);
  if (level.empty() || level == "check") return Depth::kCheck;
  if (level == "watch") return Depth::kWatch;
  throw InputError(cat("the level is '", level, "', but must be watch or check"));
}

std::optional<fs::path> find_tool(const std::string& name) {
  std::istringstream folders(
      cat(variable("PATH"), ':', variable("CUDA_HOME"), "/bin:", WARPLINT_CUDA_ROOT, "/bin:/usr/local/cuda/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && is_real_tool(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return std::nullopt;
}

/// nvcc ignores a ptxas on the PATH, and its profile overrides CICC_PATH. So it runs without the profile, with the
/// profile's variables in the environment, and with CICC_PATH at the stand-in.
int run_nvcc(Command arguments) {
  chosen_depth();
  fs::path nvcc;
  if (!arguments.empty() && fs::path(arguments[0]).filename() == "nvcc") {
    if (arguments[0] != "nvcc" && !fs::exists(arguments[0])) throw InputError(cat(arguments[0], " does not exist"));
    if (is_real_tool(arguments[0])) nvcc = arguments[0];
    arguments.erase(arguments.begin());
  }
  Command command = with_program(nvcc.empty() ? require_tool("nvcc") : nvcc, std::move(arguments));
  Command rehearsal = command;
  rehearsal.emplace_back("--dryrun");
  const std::string dry_run = output_of(rehearsal);
  if (dry_run.find("/cicc\" ") == std::string::npos && dry_run.find("#$ cicc ") == std::string::npos)
    return run_command(command);
  if (dry_run.find(" -olto ") != std::string::npos || dry_run.find(" -lto ") != std::string::npos) {
    throw InputError(
        "link-time optimization of device code leaves no PTX to instrument: build without -dlto or lto_ targets");
  }

  std::map<std::string, std::string> variables = profile_variables(dry_run);
  if (variables["CICC_PATH"].empty()) throw InputError(cat(command[0], " does not say where its cicc is"));
  for (const auto& [name, value] : variables) set_variable(name, value);
  set_variable(kRealCiccVariable, variables["CICC_PATH"] + "/cicc");
  set_variable("CICC_PATH", companion("cicc").parent_path());
  command.insert(command.end(), {"--dont-use-profile", "-ldir", variables["NVVMIR_LIBRARY_DIR"]});
  if (!has_any(command, {"-G", "--device-debug", "-lineinfo", "--generate-line-info"}))
    command.emplace_back("-lineinfo");
  return run_command(command);
}

int run_cicc(Command arguments) {
  const std::string cicc = variable(kRealCiccVariable);
  if (cicc.empty()) throw InputError("this cicc only works under 'warplint-verify nvcc'");
  const auto option = std::ranges::find(arguments, "-o");
  const std::string output = arguments.end() - option > 1 ? option[1] : "";
  const int status = run_command(with_program(cicc, std::move(arguments)));
  if (status == 0 && !output.empty()) {
    formats::write_file(output, instrument(formats::read_file(output), output, {chosen_depth()}));
  }
  return status;
}

int run_ptxas(Command arguments) {
  const TemporaryFolder folder;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool is_output = i > 0 && (arguments[i - 1] == "-o" || arguments[i - 1] == "--output-file");
    if (is_output || arguments[i].starts_with('-') || !fs::is_regular_file(arguments[i])) continue;
    const std::string text = formats::read_file(arguments[i]);
    if (text.find(".version") == std::string::npos || is_instrumented(text)) continue;
    const fs::path copy = folder / cat(i, '-', fs::path(arguments[i]).filename().string());
    formats::write_file(copy, instrument(text, arguments[i], {chosen_depth()}));
    arguments[i] = copy;
  }
  return run_command(with_program(require_tool("ptxas"), std::move(arguments)));
}

void prefer_ptx() { setenv("CUPY_COMPILE_WITH_PTX", "1", 0); }

void redirect_jit_compilers() {
  const std::string cache_home = variable("XDG_CACHE_HOME");
  const fs::path caches = fs::path(cache_home.empty() ? variable("HOME") + "/.cache" : cache_home) / "warplint-verify" /
                          cat(WARPLINT_VERSION, chosen_depth() == Depth::kWatch ? "-watch" : "-check");
  for (const char* name : {"TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR", "DG_JIT_CACHE_DIR",
                           "FLASHINFER_WORKSPACE_BASE", "CCACHE_DIR"}) {
    set_variable(name, caches / name);
  }
  for (const char* name : {"PYTORCH_NVCC", "DG_JIT_NVCC_COMPILER", "FLASHINFER_NVCC"})
    set_variable(name, companion("nvcc"));
  for (const char* name : {"TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"}) set_variable(name, companion("ptxas"));
  set_variable("PATH", cat(companion("nvcc").parent_path().string(), ':', variable("PATH")));
}

}  // namespace warplint::verify
