#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/model/assembly.h"
#include "analyzer/model/peers.h"
#include "analyzer/model/report.h"
#include "analyzer/search/budget.h"
#include "analyzer/search/check.h"
#include "analyzer/search/grid/global_flags.h"
#include "analyzer/simulate/host_launches.h"

namespace warplint::search {

struct Analysis;
struct Case;
struct Exploration;

struct Options {
  LaunchFacts launch;
  simulate::HostKernel host;
  /// Another kernel of the unit by its index on the host, or null. It outlives the analysis.
  std::function<const Subject*(uint32_t)> host_kernel;
  Ledger host_unchecked;  ///< What the reading of the host code approximated.
  std::optional<Peers> peers;
  Budget budget;
  bool is_strict = false;
  bool wants_reproductions = false;
  std::function<bool(const CheckInfo&)> is_enabled = [](const CheckInfo& check) { return check.enabled_by_default; };
  std::string target;  ///< Such as "sm_90a".
  /// Runs ptxas on the kernel with that symbol. It may be unset, and gives nothing where there is no ptxas.
  std::function<std::optional<Assembly>(const std::string& symbol)> assemble;
  /// If set, it sees the finished search, with the gravest case first.
  std::function<void(const Exploration&, const std::vector<Case>&, const Analysis&)> inspect;
};

/// The checks, and what adds notes on speed to a kernel that they find clean.
struct Suite : Checks {
  void (*advise)(const Exploration& exploration, const Options& options, Analysis& analysis) = nullptr;
};

/// What two kernels have in common. Each asks for all that those before it do.
enum class Likeness : uint8_t {
  kProtocol,  ///< Launches and instructions, but for the types, constants and functions that only stored data has.
  kCode,      ///< Those too, and all places and names.
  kTarget,
  kNone,  ///< No other kernel will do.
};

struct Analysis {
  KernelSummary summary;
  std::vector<Finding> findings;
  std::set<std::string> declared_parameters;  ///< The parameters and assumptions of `Options::launch` that apply.
  bool is_stub = false;
  Likeness holds_for = Likeness::kProtocol;  ///< Which other kernels would get the same.
  std::map<std::string, GlobalFlags> flags;  ///< By buffer.

  void rests_on(Likeness likeness) { holds_for = std::max(holds_for, likeness); }
};

/// Searches one kernel's inputs, and gives its findings and its verdict. Throws InputError for an impossible launch.
Analysis analyze(const Subject& subject, const Suite& suite, const Options& options);

/// Turns the analysis of a kernel into that of `subject`, for which it holds.
Analysis transferred(Analysis analysis, const Subject& subject);

}  // namespace warplint::search
