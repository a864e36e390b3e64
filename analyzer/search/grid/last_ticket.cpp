#include "analyzer/search/grid/last_ticket.h"

#include "analyzer/search/grid/grid_inputs.h"

namespace warplint::search {
namespace {

using simulate::Origin;

constexpr uint64_t kMoreThanAllBlocks = 256;

/// A comparison of each block's ticket with a number that is the same for all.
struct TicketTest {
  std::set<uint64_t> tickets;
  simulate::Value awaited;

  bool has_whole_series() const {
    return tickets.size() > 1 && *tickets.rbegin() - *tickets.begin() + 1 == tickets.size();
  }
};

std::map<kernel::Pc, TicketTest> ticket_tests(const Subject& subject, const simulate::GridRecord& record) {
  std::map<kernel::Pc, TicketTest> tests;
  if (record.ending != simulate::Ending::kCompleted) return tests;
  for (const simulate::GridRecord::Cluster& cluster : record.clusters) {
    for (const auto& [pc, comparison] : cluster.record.comparisons) {
      const kernel::Mode mode = subject.kernel().code[pc].mode;
      const bool is_on_left = comparison.left.origin.has(Origin::Mark::kPolled);
      // In a loop, it is a wait, or a block draws several tickets, of which the record has the first.
      if ((mode != kernel::Mode::kEqual && mode != kernel::Mode::kNotEqual) ||
          is_on_left == comparison.right.origin.has(Origin::Mark::kPolled) ||
          subject.control().loop_of(pc) != kernel::kNone)
        continue;
      tests[pc].tickets.insert((is_on_left ? comparison.left : comparison.right).bits);
      tests[pc].awaited = is_on_left ? comparison.right : comparison.left;
    }
  }
  return tests;
}

}  // namespace

std::map<InputId, uint64_t> ticket_counts(
    const Subject& subject, const simulate::InputCatalog& inputs, Scenario scenario,
    const std::function<std::unique_ptr<simulate::GridRecord>(const Scenario&)>& run) {
  std::map<kernel::Pc, InputId> arguments;
  for (const auto& [pc, test] : ticket_tests(subject, *run(scenario))) {
    const std::vector<InputId> sources = searched_inputs(inputs, test.awaited.origin);
    if (sources.size() != 1 || inputs[sources.front()].kind == Input::Kind::kTable) continue;
    arguments[pc] = sources.front();
    // A block that takes itself for the last may reset the counter.
    scenario = inputs.with(scenario, sources.front(), kMoreThanAllBlocks);
  }
  std::map<InputId, uint64_t> counts;
  if (arguments.empty()) return counts;
  for (const auto& [pc, test] : ticket_tests(subject, *run(scenario))) {
    if (!arguments.contains(pc) || !test.has_whole_series()) continue;
    const uint64_t excess = inputs.value(arguments[pc], scenario) - test.awaited.bits;
    if (excess <= 1) counts[arguments[pc]] = *test.tickets.rbegin() + excess;
  }
  return counts;
}

}  // namespace warplint::search
