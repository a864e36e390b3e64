#include "checks/global_race_report.h"

namespace warplint::checks {
namespace {

using machine::GlobalAccess;

/// Whether the cluster that makes an access also takes the other side of that flag.
bool has_partner_in_cluster(const GridView& run, const GlobalAccess& access) {
  return std::ranges::any_of(run.accesses_to(run.history().addresses_of(access).front()), [&](uint32_t index) {
    const GlobalAccess& other = run.access(index);
    return other.at.cluster == access.at.cluster && other.at != access.at &&
           (access.observes ? other.writes : other.observes);
  });
}

void check(const GridView& run, std::vector<GridCandidate>& found) {
  std::set<kernel::Pc> seen;
  for (uint32_t index = 0; index < run.history().accesses.size(); ++index) {
    const GlobalAccess& access = run.access(index);
    const std::set<kernel::Pc>& answered = run.record().clusters[access.at.cluster].answered_polls;
    if (answered.empty() || access.scope != kernel::Scope::kCta) continue;
    const kernel::Pc pc = run.history().event(access.at).instruction;
    const bool polls = answered.contains(pc);
    if (!(polls || (access.releases && !access.observes)) || !seen.insert(pc).second ||
        has_partner_in_cluster(run, access))
      continue;
    found.push_back(
        {.kind = GridCandidate::Kind::kWeakFlag,
         .cluster = access.at.cluster,
         .pc = pc,
         .message = cat(run.who(access.at).does(polls ? "poll" : "release"), ' ',
                        run.object_name(access.at, run.history().addresses_of(access).front()),
                        " with scope .cta, but no thread of that block ", polls ? "writes" : "reads", " it"),
         .highest_level = Level::kWarning,
         .accesses = {index}});
  }
}

}  // namespace

extern const GridCheck kRaceFlagScope{
    {"race-flag-scope", "a flag that is shared with the outside of a block has scope .cta",
     "The other side of this flag is another kernel, another GPU or the host, which the scope .cta does not hold. The "
     "access then orders nothing, and a poll may never see the write. Use .gpu within one device, and .sys otherwise."},
    check};

}  // namespace warplint::checks
