#pragma once

#include <functional>

#include "analyzer/search/solving/goals.h"
#include "analyzer/symbolic/solver.h"

namespace warplint::search {

/// Asks the solver for inputs that take runs where none has been. What it proposes is run, and only that run counts.
class Turner {
 public:
  using Attempt = std::function<const Trial&(const Scenario&)>;

  Turner(Judge& judge, Attempt attempt);

  /// Returns whether the run has gone a new way.
  bool add(const Trial& trial);
  /// The inputs that the decisions of a run rest on, of those that have only gone one way.
  simulate::Origin open_inputs(const Trial& trial) const;
  /// The same, of the branches whose other way leads to a site that no run has reached.
  simulate::Origin inputs_ahead_of_new_sites(const Trial& trial) const;
  size_t edge_count() const { return taken_.size() + taken_in_vain_.size(); }

  /// With `reaches_only`, it leaves the edges alone that lead to no new site.
  void turn_decisions(const Trial& base, bool reaches_only);
  /// Gives inputs under which addresses meet, or leave their variables.
  std::vector<Scenario> move_addresses(const Trial& base);

  /// The sites that no run has reached, and that the solver has not ruled out.
  std::vector<kernel::SiteId> undecided_sites() const;

 private:
  /// What has come of an edge that no run has taken.
  struct Inquiry {
    int traces = 0;
    bool is_open = false;  ///< Some run could perhaps have taken it.
  };

  template <typename Visit>
  void for_each_decision(const Trial& trial, const Visit& visit) const;
  std::set<Edge> open_edges(const Trial& base, bool reaches_only) const;
  bool leads_to_new_site(const Edge& edge) const;
  bool is_ruled_out(const Edge& edge) const;
  symbolic::Query query_for(const Trial& base, symbolic::Term goal) const;
  /// Returns false if the goal cannot hold.
  bool pursue(const Trial& base, const Edge& edge, const Goal& goal);
  const Trial* run(const Trial& base, const Edge& edge, const symbolic::Query& query,
                   const symbolic::Assignment& values);
  bool has_taken(const Trial& trial, const Edge& edge);

  Judge& judge_;
  Attempt attempt_;
  Decisions decisions_;
  RoundSymbols rounds_;
  std::set<Edge> taken_;
  std::set<Edge> taken_in_vain_;  ///< In runs that trapped or did not end.
  std::vector<bool> reached_;     ///< By site.
  std::map<kernel::Pc, simulate::Origin> origins_;
  std::map<Edge, Inquiry> inquiries_;
  std::set<std::pair<const Trial*, Edge>> traced_;
  int traces_ = 0;
  unsigned failures_in_a_row_ = 0;  ///< Of the solver, at goals that lead to no new site.
};

}  // namespace warplint::search
