#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>

#include "analyzer/search/input_values.h"
#include "analyzer/search/solving/turner.h"

namespace warplint::search {

/// Chooses the scenarios to run. It has no clock and a fixed seed, so results repeat.
class Explorer {
 public:
  /// `starts` has a scenario for each way in which one launch comes about.
  Explorer(Judge& judge, std::vector<Scenario> starts);

  /// Changes one input at a time, for as long as runs get deeper: more sites, more tiles, more laps of each ring.
  void deepen();
  /// From the deepest run, goes after the branches not yet taken, then tries the edges and mixes of them.
  void widen();
  /// Goes on to another launch. What has been reached stays known.
  void restart(std::vector<Scenario> starts);
  /// Makes the deepest run of all launches the deepest.
  void finish();

  std::vector<kernel::SiteId> undecided_sites() const { return turner_.undecided_sites(); }
  /// The first run of each launch that has none that counts.
  const std::vector<const Trial*>& failed_starts() const { return failed_starts_; }
  const Trial& deepest() const { return *deepest_; }
  const Influence& influence() const { return influence_; }
  /// The size of cluster that a run asked for, which ends the exploration; or 0.
  uint32_t ranks_needed() const { return ranks_needed_; }
  /// Whether the budget ran out while runs were still getting deeper.
  bool was_cut_short() const { return was_cut_short_; }

 private:
  const Trial& attempt(const Scenario& scenario);
  const Trial& attempt(const Scenario& base, InputId input, uint64_t value);
  bool may_go_on() const;
  void find_first_run();
  bool climb(const Scenario& base, InputId input, std::span<const uint64_t>& values);
  void try_more_blocks(const Trial& idle, InputId size);
  void climb(InputId input);
  std::vector<Scenario> with_more_room(const Scenario& base, InputId table) const;
  void climb_together();
  void repair();
  const Trial& shortened(const Trial& trial);
  void flip_branches(const Trial& base);
  void try_edges();
  void try_edge_of_work();
  void try_mixes();
  void try_addresses();
  void try_other_starts();
  void try_other_blocks();
  void try_pairs();
  void finish_long_run();
  void reach_other_sites();
  void try_made_up_values();

  Judge& judge_;
  Turner turner_;
  std::vector<Scenario> starts_;
  Scenario start_;
  const Trial* deepest_of_all_ = nullptr;
  std::vector<const Trial*> failed_starts_;
  const Trial* deepest_ = nullptr;
  const Trial* furthest_unsound_ = nullptr;
  Influence influence_;
  std::deque<const Trial*> promising_;
  std::map<std::pair<InputId, uint64_t>, int> flips_;
  std::map<InputId, uint64_t> endless_from_;
  std::map<InputId, std::set<uint64_t>> affordable_;
  uint32_t ranks_needed_ = 0;
  bool was_cut_short_ = false;
};

}  // namespace warplint::search
