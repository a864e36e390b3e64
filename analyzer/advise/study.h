// What the checks on speed, and `warplint explain`, know of a kernel.
#pragma once

#include <optional>

#include "analyzer/advise/protocol.h"
#include "analyzer/advise/timeline.h"
#include "analyzer/search/analyze.h"

namespace warplint::advise {

/// One run of the whole kernel, with its protocol and its estimated timing.
class Study {
 public:
  /// Studies `scenario`, or else the search's deepest run. Returns null if that takes more than `most_steps`.
  static std::unique_ptr<Study> make(const search::Exploration& exploration, const search::Options& options,
                                     const std::optional<Scenario>& scenario, uint64_t most_steps);
  Study(const search::Exploration& exploration, const search::Options& options, Scenario scenario,
        simulate::Limits limits, Trace trace);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  const search::Subject& subject() const { return judge_.subject(); }
  const kernel::Kernel& kernel() const { return subject().kernel(); }
  const Scenario& scenario() const { return scenario_; }
  const simulate::InputCatalog& inputs() const { return judge_.inputs(); }
  bool knows_block() const { return knows_block_; }
  const Hardware& hardware() const { return hardware_; }
  const Loops& loops() const { return loops_; }
  const Trace& trace() const { return trace_; }
  const machine::History& history() const { return trace_.record.history; }
  const Protocol& protocol() const { return protocol_; }
  const Timeline& timeline() const { return timeline_; }
  /// It runs the compiler, at the first call. Null where there is no ptxas.
  const Assembly* assembly() const;
  bool is_assembled() const { return is_assembled_; }

  const std::vector<Step>& steps(WarpId warp) const { return trace_.warps[warp].steps; }
  const Instruction& instruction(const Step& step) const { return trace_.instruction(step); }
  /// Whether the kernel is built to have one or two blocks on each SM, going by its bounds and its memory.
  bool fills_sm() const;
  /// The steps of a warp at which it passes a wait, by site.
  std::map<kernel::SiteId, std::vector<uint32_t>> waits_of(WarpId warp) const;
  /// The cycles that a warp is stalled on a barrier, once it has first got past it.
  Cycle stalled_on(WarpId warp, uint32_t barrier) const;

  /// "the consumer (warps 4-7)".
  search::Actors who(const Role& role) const;
  /// "'s.full'", "wgmma".
  std::string awaited_by(const Step& wait) const;
  /// The line of `pc` in the innermost function that holds `neighbour` too.
  SourcePlace place_beside(Pc pc, Pc neighbour) const;

  /// The share of the run that an edited form saves. It is nothing where that is too small to be believed, and where
  /// the edit breaks the protocol in this run or in others that the search found clean.
  std::optional<double> gain_of(const kernel::Kernel& edited) const;

 private:
  bool stays_clean(const search::Subject& edited) const;

  search::Judge& judge_;
  const search::Options& options_;
  bool knows_block_;
  Scenario scenario_;
  simulate::Limits limits_;
  const Hardware& hardware_;
  Loops loops_;
  Trace trace_;
  Protocol protocol_;
  Timeline timeline_;
  mutable bool is_assembled_ = false;
  mutable std::optional<Assembly> assembly_;
};

/// "an estimated 12%".
std::string estimated(double share);

}  // namespace warplint::advise
