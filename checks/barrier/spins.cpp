#include "checks/barrier/spins.h"

namespace warplint::checks {

std::optional<Absentee> absentee_of(const GridView& run, const Spin& spin) {
  const machine::GlobalAccess& poll = run.access(spin.poll);
  std::vector<uint32_t> arrivals(run.history().clusters.size());
  for (const uint32_t index : run.accesses_to(spin.address)) {
    const machine::GlobalAccess& write = run.access(index);
    if (!write.writes || run.is_poll(write.at)) continue;
    const kernel::Mode mode = run.instruction(write.at).mode;
    if (mode != kernel::Mode::kAdd && mode != kernel::Mode::kIncrement) return std::nullopt;
    ++arrivals[write.at.cluster];
  }
  for (uint32_t cluster = 0; cluster < arrivals.size(); ++cluster) {
    const auto is_here = [&](const Spin& other) { return run.access(other.poll).at.cluster == cluster; };
    if (arrivals[cluster] < arrivals[poll.at.cluster] && std::ranges::none_of(run.record().spins, is_here))
      return Absentee{cluster, arrivals[cluster], arrivals[poll.at.cluster]};
  }
  return std::nullopt;
}

const Spin* first_spin(const GridView& run) {
  const std::vector<Spin>& spins = run.record().spins;
  const auto lateness = [&](const Spin& spin) {
    const machine::GridEvent& at = run.access(spin.poll).at;
    return std::pair(run.history().event(at).instruction, at.cluster);
  };
  return spins.empty() ? nullptr : &*std::ranges::min_element(spins, {}, lateness);
}

GridCandidate report_spin(const GridView& run, const Spin& spin, std::string_view rest) {
  const machine::GridEvent& at = run.access(spin.poll).at;
  return {.kind = GridCandidate::Kind::kHang,
          .cluster = at.cluster,
          .pc = run.history().event(at).instruction,
          .message = cat(run.who(at).does("wait"), " for ever on ", run.object_name(at, spin.address), rest),
          .accesses = {spin.poll}};
}

}  // namespace warplint::checks
