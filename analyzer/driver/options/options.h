#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/model/launch.h"
#include "analyzer/model/peers.h"

namespace warplint::driver {

enum class Command : uint8_t { kLint, kMerge, kExplain, kLsp, kPlan };
enum class Format : uint8_t { kText, kSarif, kCodeScanning, kGithub, kMarkdown, kGitlab, kHtml, kJson };
enum class Frontend : uint8_t { kAuto, kClang, kNvcc };

inline const std::vector<std::string> kFrontendNames{"auto", "clang", "nvcc"};

/// What a configuration says of the kernels that match a glob.
struct KernelSettings {
  std::string glob;
  std::string origin;  ///< The file and line that say it.
  LaunchFacts launch;
  bool allow_incomplete = false;
  std::optional<Peers> peers;
};

/// How the units are run. No result depends on it, unless a cap is hit.
struct Resources {
  uint32_t jobs = 0;  ///< 0 for as many as the cores and the memory allow.
  uint32_t most_mebibytes = 16384;
  uint32_t most_seconds = 3600;
  bool in_process = false;
};

/// What `warplint plan` is asked for. An empty file name is standard output.
struct PlanRequests {
  std::string target;
  std::optional<std::string> graph_file;
  std::optional<std::string> skeleton_file;
  bool warps_block = true;
  uint32_t effort = 1;
};

struct Options {
  Command command = Command::kLint;
  std::vector<std::pair<std::string, std::string>> given;  ///< The options of the command line, with their values.

  std::vector<std::string> files;
  std::vector<std::string> compiler_flags;
  std::string build_folder;
  std::string build_log;  ///< "-" is standard input.
  std::string changed_since;
  std::string revision;
  std::string unit_list;
  std::optional<uint32_t> most_units;  ///< 0 for no cap.
  uint32_t shard = 0;
  uint32_t shards = 1;

  // What decides a unit's result. The cache's key holds all of it.
  Frontend frontend = Frontend::kAuto;
  std::string checks;
  std::vector<std::string> extra_flags;
  std::vector<std::string> extra_flag_origins;
  std::vector<std::string> kernels;
  std::vector<std::string> instantiations;  ///< Kernel templates with their arguments: "gemm<128, 64>".
  bool has_own_instantiations = false;      ///< A configuration lists some under a glob of the file.
  std::vector<KernelSettings> kernel_settings;
  LaunchFacts launch;
  std::string launch_record;
  bool strict = false;

  std::string config_file;
  std::string warnings_as_errors;
  std::optional<std::string> header_filter;
  std::string excluded_headers;
  std::string baseline;
  bool allow_incomplete = false;

  Format format = Format::kText;
  std::string repro_folder;
  std::string fixes_file;
  bool fix = false;
  bool quiet = false;
  bool verbose = false;

  PlanRequests plan;
  Resources resources;
  bool uses_cache = true;

  std::string explained_check;
  bool dump_config = false;
  bool list_checks = false;
  bool list_units = false;
  bool help = false;
  bool version = false;
};

/// Throws InputError.
Options parse_options(std::span<const std::string> arguments);

/// Does what the option does on the command line. Throws InputError, which calls it `label`.
void apply_option(const std::string& name, const std::string& value, const std::string& label, Options& options);

std::string usage();

}  // namespace warplint::driver
