#pragma once

#include <optional>
#include <string>

#include "analyzer/machine/global_races.h"
#include "analyzer/search/run_view.h"
#include "analyzer/simulate/grid.h"

namespace warplint::search {

/// A strong write, and a read of the same word by which another thread hears of it.
struct FlagPair {
  uint32_t write = 0;  ///< Indices into GridHistory::accesses.
  uint32_t read = 0;
};

struct DiagnosedRace : machine::GlobalRace {
  /// The least that would order the two, or kNone if no fence or scope would.
  machine::Leniency cure = machine::Leniency::kNone;
  std::optional<FlagPair> flag;  ///< The one that seems meant to order them.
};

/// ".gpu".
inline std::string_view scope_name(kernel::Scope scope) {
  return std::array{".cta", ".cluster", ".gpu", ".sys"}[static_cast<size_t>(scope)];
}

/// The likeliest flag between the two accesses of a race.
std::optional<FlagPair> flag_between(const machine::GridHistory& history, const machine::GlobalRace& race);

/// One run of several clusters as a check sees it.
class GridView {
 public:
  /// `subjects` has the kernel of each launch.
  GridView(std::vector<const Subject*> subjects, const simulate::GridPlan& plan, const simulate::GridRecord& record,
           std::vector<DiagnosedRace> races)
      : subjects_(std::move(subjects)), plan_(plan), record_(record), races_(std::move(races)) {}

  const simulate::GridPlan& plan() const { return plan_; }
  const simulate::GridRecord& record() const { return record_; }
  const machine::GridHistory& history() const { return record_.history; }
  const std::vector<DiagnosedRace>& races() const { return races_; }

  const machine::GlobalAccess& access(uint32_t index) const { return history().accesses[index]; }
  const simulate::GridLaunch& launch(uint32_t cluster) const {
    return plan_.launches[history().clusters[cluster].launch];
  }
  const Subject& subject(uint32_t cluster) const { return *subjects_[history().clusters[cluster].launch]; }
  const kernel::Instruction& instruction(const machine::GridEvent& at) const {
    return subject(at.cluster).kernel().code[history().event(at).instruction];
  }
  bool is_poll(const machine::GridEvent& at) const {
    return subject(at.cluster).data().is_poll(history().event(at).instruction);
  }
  /// The accesses that cover an address, in order.
  std::vector<uint32_t> accesses_to(uint64_t address) const;

  /// "lane 0 of warp 1 of block 3".
  Actors who(const machine::GridEvent& at) const;
  /// "block 3", "block 0,1 of device 1".
  std::string block_name(uint32_t cluster, uint32_t rank = 0) const;
  /// What the kernel of an event calls the buffer that holds an address: "partial", or "the grid barrier".
  std::string buffer_name(const machine::GridEvent& at, uint64_t address) const;
  /// "byte 8 of 'partial'".
  std::string object_name(const machine::GridEvent& at, uint64_t address) const;
  Note at(const machine::GridEvent& event, std::string text) const {
    return {subject(event.cluster).place_of(history().event(event).instruction), std::move(text)};
  }

 private:
  std::vector<const Subject*> subjects_;
  const simulate::GridPlan& plan_;
  const simulate::GridRecord& record_;
  std::vector<DiagnosedRace> races_;
};

}  // namespace warplint::search
