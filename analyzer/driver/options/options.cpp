#include "analyzer/driver/options/options.h"

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <map>

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include "analyzer/driver/options/check_filter.h"
#include "analyzer/driver/options/spelling.h"
#include "analyzer/model/error.h"
#include "analyzer/model/text.h"
#include "analyzer/symbolic/expression.h"

namespace warplint::driver {
namespace {

using Value = const std::string&;

[[noreturn]] void refuse(Value text, std::string_view wanted) { throw InputError(cat("'", text, "' is not ", wanted)); }

bool read_number(llvm::StringRef text, uint32_t& number) { return !text.trim().getAsInteger(10, number); }

uint32_t parse_number(Value text) {
  uint32_t number = 0;
  if (!read_number(text, number)) refuse(text, "a whole number from 0 up");
  return number;
}

Dim3 parse_dim(Value text, uint64_t most) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(text).split(parts, ',');
  Dim3 dim = kUnitDim;
  for (size_t axis = 0; axis < parts.size(); ++axis) {
    if (axis >= dim.size() || !read_number(parts[axis], dim[axis]) || dim[axis] == 0)
      refuse(text, "one to three positive numbers, as in 32,4");
  }
  if (std::ranges::max(dim) > most || volume(dim) > most) refuse(text, cat("within the limit of ", most));
  return dim;
}

template <typename Choice>
Choice parse_choice(Value text, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) refuse(text, "one of " + join(names, ", "));
  return static_cast<Choice>(found - names.begin());
}

std::string checked_regex(Value text) {
  std::string error;
  if (!text.empty() && !llvm::Regex(text).isValid(error)) refuse(text, "a regular expression: " + error);
  return text;
}

std::string checked_glob(Value text) {
  glob_matches(text, "");
  return text;
}

/// Else an unset variable in a script would quietly turn the option off.
std::string not_empty(Value text) {
  if (text.empty()) throw InputError("its value is empty");
  return text;
}

void add_parameter(Options& options, Value text) {
  const auto [name, value] = llvm::StringRef(text).split('=');
  if (name.empty() || value.empty()) refuse(text, "NAME=VALUE");
  options.launch.parameters.push_back({name.trim().str(), value.trim().str()});
}

void add_assumption(Options& options, Value text) {
  symbolic::Terms terms;
  symbolic::parse_condition(text, terms, [](const std::string&) { return std::nullopt; });
  options.launch.assumptions.emplace_back(text);
}

void add_tensor_map(Options& options, Value text) {
  const auto [place, bytes] = llvm::StringRef(text).split('=');
  const auto [index, offset] = place.split('+');
  TensorMapSize map;
  if (!read_number(index, map.parameter) || (place.contains('+') && !read_number(offset, map.offset)) ||
      !read_number(bytes, map.bytes) || map.bytes == 0) {
    refuse(text, "INDEX[+OFFSET]=BYTES, as in 0+128=16384");
  }
  options.launch.tensor_maps.push_back(map);
}

void set_shard(Options& options, Value text) {
  const auto [index, count] = llvm::StringRef(text).split('/');
  uint32_t number = 0;
  if (!read_number(index, number) || !read_number(count, options.shards) || number == 0 || number > options.shards)
    refuse(text, "I/N with I from 1 to N");
  options.shard = number - 1;
}

void set_format(Options& options, Value text) {
  options.format =
      parse_choice<Format>(text, {"text", "sarif", "code-scanning", "github", "markdown", "gitlab", "html", "json"});
}

PlanRequests& plan_of(Options& options) {
  if (options.command != Command::kPlan) throw InputError("it is for 'warplint plan'; compiler flags go after '--'");
  return options.plan;
}

struct Option {
  std::string_view name;
  std::string_view value;  ///< Empty for a switch; in brackets if it may be left out.
  std::string_view help;
  void (*apply)(Options& options, Value value);
};

constexpr std::array kOptions = std::to_array<Option>({
    {"-p", "BUILD_DIR", "take files and flags from its compile_commands.json",
     [](Options& o, Value v) { o.build_folder = v; }},
    {"--build-log", "FILE", "take files and flags from the commands that a build printed",
     [](Options& o, Value v) { o.build_log = v; }},
    {"--changed-since", "REF", "only the units whose result may have changed since the merge base with REF",
     [](Options& o, Value v) { o.changed_since = not_empty(v); }},
    {"--revision", "REF", "read the files as they are in this commit, whatever is checked out",
     [](Options& o, Value v) { o.revision = not_empty(v); }},
    {"--max-units", "N", "the most units to pick for a change (all) or a header (50); 0 for all",
     [](Options& o, Value v) { o.most_units = parse_number(v); }},
    {"--only-units", "FILE", "only the units in this list, as --list-units writes it",
     [](Options& o, Value v) { o.unit_list = not_empty(v); }},
    {"--shard", "I/N", "only the I-th of N shares of the units", set_shard},
    {"--kernel", "GLOB", "only the kernels with such a name",
     [](Options& o, Value v) { o.kernels.push_back(checked_glob(v)); }},
    {"--instantiate", "TEXT", "instantiate a kernel template, as in 'gemm<128, 64>'",
     [](Options& o, Value v) { o.instantiations.push_back(v); }},
    {"--frontend", "auto|clang|nvcc", "the compiler; auto is Clang, then nvcc if that fails",
     [](Options& o, Value v) { o.frontend = parse_choice<Frontend>(v, kFrontendNames); }},

    {"--block", "X[,Y,Z]", "the threads of a block",
     [](Options& o, Value v) { o.launch.block = parse_dim(v, kMostThreadsPerBlock); }},
    {"--cluster", "X[,Y,Z]", "the blocks of a cluster",
     [](Options& o, Value v) { o.launch.cluster = parse_dim(v, kMostBlocksPerCluster); }},
    {"--grid", "X[,Y,Z]", "the blocks of the grid",
     [](Options& o, Value v) { o.launch.grid = parse_dim(v, UINT64_MAX); }},
    {"--param", "NAME=VALUE", "fix an argument or a field; NAME may be INDEX[+OFFSET], and VALUE LOW..HIGH",
     add_parameter},
    {"--assume", "CONDITION", "search only inputs that meet a condition in C's syntax, such as 'k % 64 == 0'",
     add_assumption},
    {"--dynamic-shared", "BYTES", "the dynamic shared memory of a block",
     [](Options& o, Value v) { o.launch.dynamic_shared_bytes = parse_number(v); }},
    {"--tensor-map", "INDEX[+OFFSET]=BYTES", "what one copy moves through the tensor map in that parameter",
     add_tensor_map},
    {"--launch-record", "FILE", "take launches from what 'warplint-verify run' recorded",
     [](Options& o, Value v) { o.launch_record = v; }},

    {"--config-file", "FILE", "use this in place of the nearest .warplint",
     [](Options& o, Value v) { o.config_file = not_empty(v); }},
    {"--checks", "GLOBS", "turn checks on, or off with '-', as in '-mask-*,mask-mismatch'",
     [](Options& o, Value v) { o.checks = joined_globs(o.checks, v); }},
    {"--strict", "", "report inferred preconditions as warnings", [](Options& o, Value) { o.strict = true; }},
    {"--warnings-as-errors", "[GLOBS]", "fail on the warnings of all checks, or of these",
     [](Options& o, Value v) { o.warnings_as_errors = joined_globs(o.warnings_as_errors, v.empty() ? "*" : v); }},
    {"--allow-incomplete", "", "do not fail on a kernel that was not understood",
     [](Options& o, Value) { o.allow_incomplete = true; }},
    {"--header-filter", "REGEX", "the headers whose own findings are shown",
     [](Options& o, Value v) { o.header_filter = checked_regex(v); }},
    {"--exclude-header-filter", "REGEX", "the headers whose own findings are not shown",
     [](Options& o, Value v) { o.excluded_headers = checked_regex(v); }},
    {"--baseline", "FILE", "fail only on what this SARIF log of an earlier run lacks",
     [](Options& o, Value v) { o.baseline = not_empty(v); }},

    {"--format", "FORMAT",
     "text, sarif, code-scanning, github, markdown or gitlab; explain and plan: text, html or json", set_format},
    {"--fix", "", "apply the fix-its", [](Options& o, Value) { o.fix = true; }},
    {"--export-fixes", "FILE", "write the fix-its as YAML for clang-apply-replacements",
     [](Options& o, Value v) { o.fixes_file = not_empty(v); }},
    {"--repro", "DIR", "write a bundle for 'warplint-verify replay' for each finding",
     [](Options& o, Value v) { o.repro_folder = v; }},
    {"--quiet", "", "show only findings and what was not analyzed", [](Options& o, Value) { o.quiet = true; }},
    {"--verbose", "", "show witnesses and the sites that were not reached",
     [](Options& o, Value) { o.verbose = true; }},

    {"--target", "ARCH", "plan: for this target, in place of the kernel's own",
     [](Options& o, Value v) { plan_of(o).target = not_empty(v); }},
    {"--emit-skeleton", "[FILE]", "plan: write the plan as CUDA, to FILE or in place of the report",
     [](Options& o, Value v) { plan_of(o).skeleton_file = v; }},
    {"--emit-graph", "[FILE]", "plan: write the graph of the main loop, which plan also takes as a FILE",
     [](Options& o, Value v) { plan_of(o).graph_file = v; }},
    {"--effort", "N", "plan: give the solver N times its budget",
     [](Options& o, Value v) { plan_of(o).effort = std::max(parse_number(v), 1U); }},
    {"--no-blocking", "", "plan: as if a warp that waits could run other work",
     [](Options& o, Value) { plan_of(o).warps_block = false; }},

    {"-j", "N", "analyze N units or kernels at a time (as many as cores and memory allow)",
     [](Options& o, Value v) { o.resources.jobs = parse_number(v); }},
    {"--max-memory", "MIB", "the cap on each job's memory (16384; 0 for none)",
     [](Options& o, Value v) { o.resources.most_mebibytes = parse_number(v); }},
    {"--max-time", "SECONDS", "the cap on one unit's processor time (3600; 0 for none)",
     [](Options& o, Value v) { o.resources.most_seconds = parse_number(v); }},
    {"--in-process", "", "start no child process for a unit, as a debugger needs",
     [](Options& o, Value) { o.resources.in_process = true; }},
    {"--no-cache", "", "neither read nor write the cache of results", [](Options& o, Value) { o.uses_cache = false; }},

    {"--explain", "CHECK", "say what a check finds, and how to fix it",
     [](Options& o, Value v) { o.explained_check = not_empty(v); }},
    {"--list-checks", "", "list the checks that are on", [](Options& o, Value) { o.list_checks = true; }},
    {"--list-units", "", "list the units that would be analyzed", [](Options& o, Value) { o.list_units = true; }},
    {"--dump-config", "", "show the configuration for FILE, or for the current folder",
     [](Options& o, Value) { o.dump_config = true; }},
    {"--version", "", "show the version", [](Options& o, Value) { o.version = true; }},
    {"--help", "", "show this text", [](Options& o, Value) { o.help = true; }},
});

const Option& option_named(std::string name) {
  if (name == "-h") name = "--help";
  // Like clang-tidy, long options work with one dash too.
  const auto* found = std::ranges::find_if(
      kOptions, [&](const Option& option) { return option.name == name || option.name == "-" + name; });
  if (found != kOptions.end()) return *found;
  std::vector<std::string_view> names;
  std::ranges::transform(kOptions, back_inserter(names), &Option::name);
  const std::string hint = suggestion(name, names);
  throw InputError(cat("unknown option '", name, "'", hint.empty() ? "; compiler flags go after '--'" : hint));
}

bool names_checks(const std::string& word) {
  try {
    return !std::filesystem::exists(word) && !joined_globs("", word).empty();
  } catch (const std::exception&) {
    return false;
  }
}

void check_format(const Options& options) {
  const bool is_for_explain = options.format == Format::kHtml || options.format == Format::kJson;
  const bool describes = options.command == Command::kExplain || options.command == Command::kPlan;
  if (options.format == Format::kText || is_for_explain == describes) return;
  throw InputError(is_for_explain ? "--format: html and json are for 'warplint explain' and 'warplint plan'"
                                  : cat("--format: 'warplint ", options.command == Command::kPlan ? "plan" : "explain",
                                        "' writes text, html or json"));
}

}  // namespace

void apply_option(const std::string& name, const std::string& value, const std::string& label, Options& options) {
  try {
    option_named(name).apply(options, value);
  } catch (const InputError& error) {
    throw InputError(cat(label, ": ", error.what()));
  }
}

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  auto next = arguments.begin();
  using enum Command;
  const std::map<std::string, Command> commands{
      {"explain", kExplain}, {"lsp", kLsp}, {"merge", kMerge}, {"plan", kPlan}};
  if (!arguments.empty() && commands.contains(*next)) options.command = commands.at(*next++);
  while (next != arguments.end()) {
    std::string word = *next++;
    if (word == "--") {
      options.compiler_flags.assign(next, arguments.end());
      break;
    }
    if (!word.starts_with('-')) {
      options.files.push_back(word);
      continue;
    }
    if (word.starts_with("-j") && std::isdigit(static_cast<unsigned char>(word[2])) != 0) word.insert(2, "=");
    const size_t equals = word.find('=');
    const Option& option = option_named(word.substr(0, equals));
    auto& [name, value] = options.given.emplace_back(option.name, "");
    if (equals != std::string::npos) {
      if (option.value.empty()) throw InputError(cat(name, " takes no value"));
      value = word.substr(equals + 1);
    } else if (!option.value.empty() && !option.value.starts_with('[')) {
      if (next == arguments.end() || *next == "--") throw InputError(cat(name, " needs a value: ", option.value));
      value = *next++;
    } else if (!option.value.empty() && next != arguments.end() && names_checks(*next)) {
      value = *next++;
    }
    apply_option(name, value, name, options);
  }
  check_format(options);
  return options;
}

// The man page is made from this text, so it keeps to the form that help2man reads.
std::string usage() {
  constexpr int kNameWidth = 35;
  std::ostringstream out;
  out << "Usage: warplint [options] FILE... [-- nvcc or clang flags]\n"
         "  or:  warplint [options] -p BUILD_DIR [FILE...]\n"
         "  or:  warplint [options] -- nvcc NVCC_ARGUMENTS...\n"
         "  or:  warplint explain [options] FILE... [-- nvcc or clang flags]\n"
         "  or:  warplint plan [options] FILE... [-- nvcc or clang flags]\n"
         "  or:  warplint lsp [options] [-- nvcc or clang flags]\n"
         "  or:  warplint merge [options] SARIF_FILE...\n\n"
         "Finds hangs and misused synchronization in CUDA kernels. A FILE is CUDA source, a header, PTX, or a folder\n"
         "of PTX. 'explain' describes the protocol of each kernel, 'plan' finds its best pipeline and warp roles,\n"
         "'lsp' is a language server for editors, and 'merge' makes one report of several.\n\n"
         "Options:\n";
  for (const Option& option : kOptions) {
    const std::string value = option.value.empty()            ? ""
                              : option.value.starts_with('[') ? cat("[=", option.value.substr(1))
                                                              : cat(option.name.size() == 2 ? ' ' : '=', option.value);
    out << "  " << std::left << std::setw(kNameWidth) << cat(option.name, value) << option.help << '\n';
  }
  out << "\nEnvironment:\n"
         "  WARPLINT_CACHE_DIR   the cache's folder (~/.cache/warplint)\n"
         "  WARPLINT_CACHE_SIZE  its bound, in k, m or g (256m)\n"
         "  NO_COLOR             turns colour off\n"
         "\nExit status:\n"
         "  0  nothing fails the gate\n"
         "  1  an error was found\n"
         "  2  bad usage, or a file could not be read, compiled or analyzed\n"
         "  3  no error, but a kernel is incomplete\n";
  return out.str();
}

}  // namespace warplint::driver
