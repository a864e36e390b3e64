#include "analyzer/driver/options/configuration.h"

#include <filesystem>

#include "analyzer/driver/options/check_filter.h"
#include "analyzer/driver/options/spelling.h"
#include "analyzer/driver/options/yaml.h"
#include "analyzer/frontend/compile_options.h"
#include "analyzer/frontend/files.h"
#include "analyzer/model/overlay.h"

namespace warplint::driver {
namespace {

namespace fs = std::filesystem;
using Kind = YamlNode::Kind;

constexpr std::string_view kVersion = "1";

[[noreturn]] void refuse(const YamlNode& node, std::string_view problem) {
  throw InputError(cat(node.origin, ": ", node.key, node.key.empty() ? "" : ": ", problem));
}

const std::string& text_of(const YamlNode& node) {
  if (!node.children.empty()) refuse(node, "one value is expected here");
  return node.text;
}

/// One value stands for a list of one.
std::vector<std::string> texts_of(const YamlNode& node) {
  if (node.kind == Kind::kMap) refuse(node, "a value or a list is expected here");
  if (node.kind == Kind::kScalar) return {node.text};
  std::vector<std::string> texts;
  std::ranges::transform(node.children, back_inserter(texts), text_of);
  return texts;
}

const std::vector<YamlNode>& entries_of(const YamlNode& node) {
  if (node.kind != Kind::kMap && node.kind != Kind::kNothing) refuse(node, "'KEY: VALUE' is expected here");
  return node.children;
}

bool truth_of(const YamlNode& node) {
  const std::string text = llvm::StringRef(text_of(node)).lower();
  if (text != "true" && text != "false") refuse(node, cat("'", node.text, "' is neither true nor false"));
  return text == "true";
}

/// A key, and the option whose value it takes, if that is all that it does.
struct Key {
  std::string_view name;
  const char* option = nullptr;
};

const std::vector<Key> kFileKeys{{"Version"},
                                 {"InheritParentConfig"},
                                 {"Checks", "--checks"},
                                 {"WarningsAsErrors"},
                                 {"HeaderFilterRegex", "--header-filter"},
                                 {"ExcludeHeaderFilterRegex", "--exclude-header-filter"},
                                 {"Strict"},
                                 {"AllowIncomplete"},
                                 {"Frontend", "--frontend"},
                                 {"MaxUnits", "--max-units"},
                                 {"ExtraArgs"},
                                 {"Instantiate"},
                                 {"Kernels"}};
const std::vector<Key> kKernelKeys{{"Name"},
                                   {"Block", "--block"},
                                   {"Cluster", "--cluster"},
                                   {"Grid", "--grid"},
                                   {"DynamicShared", "--dynamic-shared"},
                                   {"Params"},
                                   {"Assume"},
                                   {"TensorMaps"},
                                   {"Peers"},
                                   {"AllowIncomplete"}};

const std::vector<Key> kPeerKeys{{"Rank"}, {"Count"}, {"Buffers"}, {"Own"}};

void apply(const YamlNode& node, const char* option, const std::string& value, Options& options) {
  apply_option(option, value, cat(node.origin, ": ", node.key), options);
}

/// Refuses an unknown key, and applies one that stands for an option.
void apply_key(const YamlNode& entry, const std::vector<Key>& keys, Options& options) {
  const auto key = std::ranges::find(keys, entry.key, &Key::name);
  if (key == keys.end()) {
    std::vector<std::string_view> names;
    std::ranges::transform(keys, back_inserter(names), &Key::name);
    const std::string hint = suggestion(entry.key, names);
    throw InputError(cat(entry.origin, ": there is no key '", entry.key, "' here",
                         hint.empty() ? "; there are " + listed({names.begin(), names.end()}) : hint));
  }
  if (entry.key.ends_with("Regex")) text_of(entry);
  if (key->option != nullptr) apply(entry, key->option, join(texts_of(entry), ","), options);
  if (entry.key == "AllowIncomplete") options.allow_incomplete = truth_of(entry);
}

Peers read_peers(const YamlNode& node) {
  Peers peers{node.origin};
  Options unused;
  for (const YamlNode& entry : entries_of(node)) {
    apply_key(entry, kPeerKeys, unused);
    if (entry.key == "Rank") peers.rank = text_of(entry);
    if (entry.key == "Buffers") peers.buffers = texts_of(entry);
    if (entry.key == "Count" && (llvm::StringRef(text_of(entry)).getAsInteger(10, peers.count) || peers.count < 2 ||
                                 peers.count > Peers::kMostRanks))
      refuse(entry, cat("'", entry.text, "' is no number from 2 to ", Peers::kMostRanks));
    if (entry.key != "Own") continue;
    for (const YamlNode& item : entries_of(entry)) peers.own[item.key] = text_of(item);
  }
  if (peers.rank.empty() || peers.buffers.empty()) refuse(node, "both Rank and Buffers are needed");
  for (const auto& [pointer, array] : peers.own) {
    if (std::ranges::count(peers.buffers, array) == 0) refuse(node, cat("'", array, "' is in Own, but not in Buffers"));
  }
  return peers;
}

KernelSettings read_kernel(const YamlNode& node) {
  Options read;
  std::optional<Peers> peers;
  for (const YamlNode& entry : entries_of(node)) {
    apply_key(entry, kKernelKeys, read);
    if (entry.key == "Name") apply(entry, "--kernel", text_of(entry), read);
    for (const std::string& condition : entry.key == "Assume" ? texts_of(entry) : std::vector<std::string>())
      apply(entry, "--assume", condition, read);
    if (entry.key == "Peers") peers = read_peers(entry);
    if (entry.key != "Params" && entry.key != "TensorMaps") continue;
    for (const YamlNode& item : entries_of(entry)) {
      if (!item.children.empty()) refuse(item, "one value is expected here; a range is LOW..HIGH");
      apply(item, entry.key == "Params" ? "--param" : "--tensor-map", cat(item.key, '=', item.text), read);
    }
  }
  if (read.kernels.empty()) refuse(node, "a kernel needs a Name");
  return {read.kernels.front(), node.children.front().origin, read.launch, read.allow_incomplete, peers};
}

/// Include paths start at the configuration's folder, so that it does not matter where warplint runs.
void add_flags(const std::vector<std::string>& flags, const fs::path& folder, Options& options) {
  // The list is split again when the flags are read, so the commas inside a path are escaped.
  const auto resolved = [&](const std::string& list) {
    std::vector<std::string> paths;
    for (const std::string& path : frontend::split_list(list))
      paths.push_back(frontend::replaced(folder / path, ",", "\\,"));
    return join(paths, ",");
  };
  bool is_path = false;
  for (const std::string& flag : flags) {
    const bool holds_path = flag.starts_with("-I") && flag.size() > 2;
    options.extra_flags.push_back(is_path ? resolved(flag) : holds_path ? "-I" + resolved(flag.substr(2)) : flag);
    is_path = flag == "-I" || flag == "-isystem";
  }
}

void add_instantiations(const YamlNode& node, const std::string& file, Options& options) {
  const auto add = [&](const YamlNode& list) {
    std::ranges::move(texts_of(list), back_inserter(options.instantiations));
  };
  if (node.kind != Kind::kMap) return add(node);
  for (const YamlNode& entry : node.children) {
    if (!glob_matches(entry.key, file)) continue;
    add(entry);
    options.has_own_instantiations = true;
  }
}

void apply_nearest(fs::path folder, const fs::path& file, Options& options);

void apply_file(const fs::path& configuration, const fs::path& file, Options& options) {
  const YamlNode root = read_yaml(configuration);
  const fs::path folder = configuration.parent_path();
  for (const YamlNode& entry : entries_of(root)) {
    if (entry.key == "Version" && text_of(entry) != kVersion)
      refuse(entry, cat("this warplint reads version ", kVersion, ", not '", entry.text, "'"));
    if (entry.key == "InheritParentConfig" && truth_of(entry) && folder.has_relative_path())
      apply_nearest(folder.parent_path(), file, options);
  }
  for (const YamlNode& entry : root.children) {
    apply_key(entry, kFileKeys, options);
    if (entry.key == "Strict") options.strict = truth_of(entry);
    if (entry.key == "ExtraArgs") {
      add_flags(texts_of(entry), folder, options);
      options.extra_flag_origins.push_back(configuration);
    }
    if (entry.key == "Instantiate") add_instantiations(entry, file.lexically_relative(folder), options);
    if (entry.key == "WarningsAsErrors") {
      // With no value the option means all checks, and the key none.
      const std::string globs = join(texts_of(entry), ",");
      if (!globs.empty()) apply(entry, "--warnings-as-errors", globs, options);
    }
    if (entry.key == "Kernels") {
      if (entry.kind != Kind::kList && entry.kind != Kind::kNothing)
        refuse(entry, "a list is expected here, whose items start with '- Name:'");
      std::ranges::transform(entry.children, back_inserter(options.kernel_settings), read_kernel);
    }
  }
}

void apply_nearest(fs::path folder, const fs::path& file, Options& options) {
  while (!is_file(folder / kConfigurationName)) {
    if (!folder.has_relative_path()) return;
    folder = folder.parent_path();
  }
  apply_file(folder / kConfigurationName, file, options);
}

std::string list_text(const std::vector<std::string>& items) {
  std::vector<std::string> quoted;
  std::ranges::transform(items, back_inserter(quoted), yaml_string);
  return cat('[', join(quoted, ", "), ']');
}

std::string facts_text(const LaunchFacts& launch) {
  std::string text;
  if (launch.block) text += cat("    Block: ", dim_text(*launch.block), '\n');
  if (launch.cluster) text += cat("    Cluster: ", dim_text(*launch.cluster), '\n');
  if (launch.grid) text += cat("    Grid: ", dim_text(*launch.grid), '\n');
  if (launch.dynamic_shared_bytes) text += cat("    DynamicShared: ", *launch.dynamic_shared_bytes, '\n');
  if (!launch.parameters.empty()) text += "    Params:\n";
  for (const DeclaredParameter& parameter : launch.parameters)
    text += cat("      ", yaml_string(parameter.name), ": ", yaml_string(parameter.value), '\n');
  if (!launch.assumptions.empty()) text += cat("    Assume: ", list_text(launch.assumptions), '\n');
  if (!launch.tensor_maps.empty()) text += "    TensorMaps:\n";
  for (const TensorMapSize& map : launch.tensor_maps)
    text += cat("      ", map.parameter, '+', map.offset, ": ", map.bytes, '\n');
  return text;
}

std::string peers_text(const Peers& peers) {
  std::string text = cat("    Peers:\n      Rank: ", yaml_string(peers.rank), "\n      Count: ", peers.count,
                         "\n      Buffers: ", list_text(peers.buffers), peers.own.empty() ? "\n" : "\n      Own:\n");
  for (const auto& [pointer, array] : peers.own)
    text += cat("        ", yaml_string(pointer), ": ", yaml_string(array), '\n');
  return text;
}

}  // namespace

Options options_for(const std::string& file, const Options& command_line) {
  Options options{.command = command_line.command, .compiler_flags = command_line.compiler_flags};
  if (command_line.config_file.empty()) {
    apply_nearest(fs::path(file).parent_path(), file, options);
  } else {
    apply_file(fs::absolute(command_line.config_file).lexically_normal(), file, options);
  }
  for (const auto& [name, value] : command_line.given) apply_option(name, value, name, options);
  return options;
}

std::string configuration_text(const Options& options) {
  std::ostringstream out;
  out << std::boolalpha << "Version: " << kVersion << "\nChecks: " << yaml_string(options.checks)
      << "\nWarningsAsErrors: " << yaml_string(options.warnings_as_errors)
      << (options.header_filter ? "\nHeaderFilterRegex: " + yaml_string(*options.header_filter) : "")
      << "\nExcludeHeaderFilterRegex: " << yaml_string(options.excluded_headers) << "\nStrict: " << options.strict
      << "\nAllowIncomplete: " << options.allow_incomplete
      << "\nFrontend: " << kFrontendNames[static_cast<size_t>(options.frontend)]
      << (options.most_units ? cat("\nMaxUnits: ", *options.most_units) : "")
      << "\nExtraArgs: " << list_text(options.extra_flags) << "\nInstantiate: " << list_text(options.instantiations);
  std::vector<KernelSettings> kernels = options.kernel_settings;
  if (!facts_text(options.launch).empty()) kernels.push_back({.glob = "*", .launch = options.launch});
  out << "\nKernels:" << (kernels.empty() ? " []\n" : "\n");
  for (const KernelSettings& kernel : kernels) {
    out << "  - Name: " << yaml_string(kernel.glob) << '\n'
        << facts_text(kernel.launch) << (kernel.peers ? peers_text(*kernel.peers) : "")
        << (kernel.allow_incomplete ? "    AllowIncomplete: true\n" : "");
  }
  return out.str();
}

}  // namespace warplint::driver
