#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/model/launch.h"
#include "analyzer/model/source.h"

namespace warplint {

enum class Level : uint8_t { kNote, kWarning, kError };

constexpr std::string_view level_name(Level level) {
  return level == Level::kError ? "error" : level == Level::kWarning ? "warning" : "note";
}

struct CheckInfo {
  std::string_view name;
  std::string_view summary;
  std::string_view help;
  bool enabled_by_default = true;
};

struct Note {
  SourcePlace place;  ///< May be unknown.
  std::string text;
};

/// Replaces `length` bytes, all on one line.
struct FixIt {
  SourcePlace place;
  uint32_t length = 0;
  std::string replacement;
};

struct WitnessStep {
  SourcePlace place;
  std::string text;
};

/// What it takes to run a witness on a GPU.
struct Reproduction {
  /// A warp to hold back ahead of an operation.
  struct Delay {
    uint32_t warp = 0;
    std::string operation;
    InlineChain chain;
    uint32_t earlier_visits = 0;
    bool holds_block = false;
  };

  std::string symbol;
  LaunchFacts launch;
  uint32_t cluster_index = 0;
  bool is_cooperative = false;
  bool uses_tensor_maps = false;
  bool follows_pointer_tables = false;
  std::optional<Delay> delay;
};

/// The values of one input with which runs showed a finding, and those that made it go away. Both are sorted.
struct InputCondition {
  std::string name;
  std::vector<int64_t> failing;
  std::vector<int64_t> passing;
};

/// Where a finding was seen. A baseline excuses a finding only for the occurrences that it had.
struct Occurrence {
  std::string instance;  ///< A digest of the kernel's name with all its template arguments.
  std::string target;    ///< Empty for a finding in the source's text, which is the same for all kernels.
  std::string unit;
  std::vector<InputCondition> inputs;
};

struct Finding {
  std::string check;
  Level level = Level::kWarning;
  std::string message;
  SourcePlace place;
  InlineChain callees;  ///< The wrappers between `place` and the instruction, innermost first.
  InlineChain callers;  ///< The calls that lead to `place`, innermost first.
  std::vector<Note> notes;
  std::vector<FixIt> fixes;
  std::vector<std::string> kernels;
  std::vector<WitnessStep> witness;  ///< The last steps of a failing run, with all warps interleaved.
  std::optional<Reproduction> reproduction;
  std::string replay;                 ///< What became of the witness on a GPU, if it was tried.
  std::string fingerprint;            ///< Stays the same when lines and files move.
  std::string statement_fingerprint;  ///< Also when lines are wrapped.
  Occurrence occurrence;              ///< In the first of `kernels`.
  std::vector<Finding> twins;         ///< Its other occurrences.
  std::vector<SourcePlace>
      macro_lines;                    ///< Of the macros that are expanded at its places, where comments may excuse it.
  std::vector<SourcePlace> launches;  ///< Where the host names its kernel.
  bool hides_code = false;            ///< It derails the runs, and so keeps other code or findings from view.
  bool is_promoted = false;           ///< A warning that the user counts as an error.
  bool is_in_baseline = false;
};

}  // namespace warplint
