#pragma once

#include <deque>
#include <list>

#include "analyzer/launch/survey.h"
#include "analyzer/symbolic/solver.h"

namespace warplint::launch {

/// Runs host code for the search of one kernel. It starts from the survey, whatever other kernels were searched.
class Launcher {
 public:
  /// One launch, for given values of the symbols.
  struct Outcome {
    uint32_t path = 0;  ///< Two launches on one path are the same function of the symbols.
    const Path* whole = nullptr;
    const Launch* launch = nullptr;  ///< Null if these values do not lead to it.
  };

  /// With no survey, it has no sites, and only keeps terms.
  Launcher(const Survey* survey, uint32_t kernel);

  const std::vector<const Site*>& sites() const { return sites_; }
  const HostCode& code() const { return *world_.code; }
  symbolic::Terms& terms() { return world_.terms; }
  const symbolic::Terms& terms() const { return world_.terms; }
  symbolic::Solver& solver() { return solver_; }
  Entry::Role role_of(uint32_t site) const { return code().entries[sites_[site]->entry].role; }

  /// The site of a launch on a path from that entry. It adds one where the survey has taken the launch for another.
  uint32_t site_of(uint32_t entry, const Launch& launch);

  Outcome run(uint32_t site, const symbolic::Assignment& values);
  Outcome on_path(uint32_t site, uint32_t path) const;
  /// What stands between `values` and the site, if they do not lead there; or kNoTerm.
  symbolic::Term obstacle(uint32_t site, const Path& path);
  /// The conditions of a path that all paths to the site have.
  std::vector<symbolic::Term> requirements(uint32_t site, const Path& path) const;

  /// Nothing where the host passes bytes on, or leaves them, without ever having looked at them.
  std::optional<Word> read(const Contents& contents, int64_t offset, unsigned bytes);
  /// Whether the host has never looked at the byte at `offset`, which lies in `cell`.
  bool passes_on(const Cell& cell, int64_t offset) const;

  /// The addresses that a pointer is made from, whichever values the symbols have.
  std::vector<uint64_t> addresses_in(const Word& pointer) const;
  /// Empty unless the launcher is given the object.
  std::string name_of(ObjectId object) const;

 private:
  const Survey* survey_;
  World world_;
  symbolic::Solver solver_;
  symbolic::Valuation valuation_;
  std::vector<const Site*> sites_;
  std::deque<Site> added_sites_;
  std::deque<Path> paths_;
  std::map<uint32_t, std::list<uint32_t>> paths_of_entry_;  ///< The most recently useful comes first.
  uint64_t steps_ = 0;
};

}  // namespace warplint::launch
