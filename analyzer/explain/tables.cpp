#include "analyzer/explain/tables.h"

#include <algorithm>
#include <cmath>
#include <regex>

#include "analyzer/model/text.h"

namespace warplint::explain {
namespace {

constexpr size_t kMostInputs = 4;
constexpr size_t kLongestInputs = 90;
/// Past this many rows, those that differ only in an index share one.
constexpr size_t kMostBarrierRows = 12;

std::string ranges_of(const std::set<unsigned>& numbers) {
  const std::string text = numbered("", numbers);
  return text.substr(text.find(' ') + 1);
}

/// "softmax 0-1, rescale".
std::string roles_text(const Explanation& explanation, const RoleSet& roles) {
  if (roles.empty()) return "-";
  if (roles.size() == explanation.roles.size() && roles.size() > 1) return "all";
  if (roles.size() > 3 && roles.size() + 1 == explanation.roles.size()) {
    uint32_t missing = 0;
    while (roles.contains(missing)) ++missing;
    return "all but " + explanation.roles[missing].name;
  }
  std::vector<std::pair<std::string, std::set<unsigned>>> titles;
  for (const uint32_t role : roles) {
    const std::string& name = explanation.roles[role].name;
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    if (titles.empty() || titles.back().first != name.substr(0, digits)) titles.push_back({name.substr(0, digits), {}});
    if (digits < name.size()) titles.back().second.insert(std::stoul(name.substr(digits)));
  }
  std::vector<std::string> parts;
  parts.reserve(titles.size());
  for (const auto& [title, numbers] : titles) parts.push_back(numbers.empty() ? title : title + ranges_of(numbers));
  return join(parts, ", ");
}

/// The longest "a.b." that all names start with.
std::string common_path(const std::vector<std::string>& names) {
  if (names.size() < 2) return "";
  std::string path = names.front();
  for (const std::string& name : names) path.erase(std::ranges::mismatch(path, name).in1, path.end());
  return path.substr(0, path.rfind('.') + 1);
}

std::string region_path(const std::vector<Region>& regions) {
  std::vector<std::string> names;
  std::ranges::transform(regions, back_inserter(names), &Region::name);
  return common_path(names);
}

std::string head_in(std::string_view head, const std::string& path) {
  return path.empty() ? std::string(head) : cat(head, " (", path, "*)");
}

std::string without_index(const std::string& name) {
  static const std::regex kIndex(R"(\[\d+\])");
  return std::regex_replace(name, kIndex, "[]");
}

/// What stands for each barrier in the tables: itself, or the union of those that differ only in an index.
std::vector<Barrier> barriers_to_show(const Explanation& explanation) {
  std::vector<Barrier> barriers = explanation.barriers;
  const std::vector<std::string> names = short_barrier_names(explanation);
  for (size_t i = 0; i < barriers.size(); ++i) barriers[i].name = names[i];
  if (barriers.size() <= kMostBarrierRows) return barriers;
  for (Barrier& barrier : barriers) {
    for (size_t i = 0; i < names.size(); ++i) {
      const Barrier& other = explanation.barriers[i];
      if (names[i] == barrier.name || without_index(names[i]) != without_index(barrier.name) ||
          other.count != barrier.count || other.bytes != barrier.bytes)
        continue;
      barrier.name = without_index(barrier.name);
      barrier.arrivers.insert(other.arrivers.begin(), other.arrivers.end());
      barrier.waiters.insert(other.waiters.begin(), other.waiters.end());
    }
  }
  return barriers;
}

void add_row(Table& table, Row row) {
  if (std::ranges::count(table.rows, row.cells, &Row::cells) == 0) table.rows.push_back(std::move(row));
}

Table role_table(const Explanation& explanation) {
  Table table{{"role", "warps", "registers", "stalled (est.)", "work"}};
  for (const Role& role : explanation.roles) {
    const bool is_timed = !explanation.bottleneck.text.empty() && role.name != "idle";
    add_row(table, {{role.name, ranges_of(role.warps), role.registers != 0 ? cat(role.registers) : "-",
                     is_timed ? cat(std::lround(100 * role.stalled), '%') : "-", join(role.work, ", ")},
                    role.place});
  }
  return table;
}

Table barrier_table(const Explanation& explanation, const std::vector<Barrier>& barriers) {
  Table table{{head_in("barrier", barrier_path(explanation)), "count", "bytes", "who arrives", "who waits"}};
  for (const Barrier& barrier : barriers) {
    const bool is_array = barrier.kind == "mbarrier" && barrier.elements.size() > 1;
    add_row(table, {{is_array ? cat(barrier.name, " (x", barrier.elements.size(), ')') : barrier.name,
                     barrier.count != 0 ? cat(barrier.count) : "?",
                     !barrier.takes_bytes ? "-"
                     : barrier.bytes != 0 ? cat(barrier.bytes)
                                          : "?",
                     roles_text(explanation, barrier.arrivers), roles_text(explanation, barrier.waiters)},
                    barrier.place});
  }
  return table;
}

Table ring_table(const Explanation& explanation, const std::vector<Barrier>& barriers) {
  Table table{{"ring", "depth", "from", "to", "buffers"}};
  const size_t path = region_path(explanation.shared_memory).size();
  for (const Ring& ring : explanation.rings) {
    std::vector<std::string> buffers;
    buffers.reserve(ring.buffers.size());
    for (const std::string& name : ring.buffers) buffers.push_back(name.substr(path));
    const Barrier& full = barriers[ring.full];
    add_row(table, {{full.name, cat(ring.depth), roles_text(explanation, full.arrivers),
                     roles_text(explanation, barriers[ring.empty].arrivers), join(buffers, ", ")},
                    full.place});
  }
  return table;
}

Table flag_table(const Explanation& explanation) {
  Table table{{"global flag", "who writes", "as", "who reads", "as"}};
  const auto orders_text = [](const std::vector<std::string>& orders) {
    return orders.empty() ? "-" : join(orders, ", ");
  };
  for (const GlobalFlags& flags : explanation.flags) {
    add_row(table, {{flags.name, roles_text(explanation, flags.writers), orders_text(flags.write_orders),
                     roles_text(explanation, flags.readers), orders_text(flags.read_orders)},
                    flags.place});
  }
  return table;
}

Table memory_table(const Explanation& explanation, const std::vector<Region>& regions, Table table) {
  const std::string path = region_path(regions);
  table.heads.front() = head_in(table.heads.front(), path);
  for (const Region& region : regions) {
    add_row(table,
            {{region.name.substr(path.size()), cat(region.offset), cat(region.is_guessed ? "~" : "", region.size),
              roles_text(explanation, region.writers), roles_text(explanation, region.readers)}});
  }
  return table;
}

}  // namespace

Table ledger_table(const Ledger& ledger) {
  Table table{{"unchecked", "is", "what"}};
  for (const LedgerEntry& entry : ledger.entries)
    table.rows.push_back(
        {{std::string(approximation_name(entry.kind)), is_gap(entry.kind) ? "a gap" : "assumed", entry.text},
         entry.place});
  return table;
}

std::vector<Table> tables_of(const Explanation& explanation) {
  const std::vector<Barrier> barriers = barriers_to_show(explanation);
  std::vector<Table> tables{role_table(explanation),
                            barrier_table(explanation, barriers),
                            ring_table(explanation, barriers),
                            flag_table(explanation),
                            memory_table(explanation, explanation.shared_memory,
                                         {{"shared memory", "address", "bytes", "who writes", "who reads"}}),
                            memory_table(explanation, explanation.tensor_memory,
                                         {{"tensor memory", "column", "columns", "who writes", "who reads"}})};
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

std::string launch_text(const Explanation& explanation) {
  const KernelSummary& kernel = explanation.kernel;
  return cat(kernel.target, ", block ", dim_text(explanation.block),
             explanation.cluster != kUnitDim ? ", cluster " + dim_text(explanation.cluster) : "", ": ",
             verdict_name(kernel.verdict), kernel.reason.empty() ? "" : ": ", kernel.reason);
}

std::string inputs_text(const Explanation& explanation) {
  std::vector<std::string> parts;
  size_t length = 0;
  for (const auto& [name, value] : explanation.inputs) {
    length += name.size();
    if (parts.size() < kMostInputs && length < kLongestInputs) parts.push_back(cat(name, " = ", value));
  }
  if (const size_t rest = explanation.inputs.size() - parts.size())
    parts.push_back(counted(rest, "other chosen input"));
  return parts.empty() ? "" : "shown for " + listed(parts);
}

std::string blockage_text(const Explanation& explanation, const Blockage& blockage) {
  const std::string& name = explanation.roles[blockage.role].name;
  const std::string waits = cat(name, name == "all warps" ? " wait " : " waits ", blockage.obstacle);
  if (!blockage.is_cause) return waits + " in turn";
  if (blockage.awaited.empty()) return waits + ", and no warp would end the wait";
  return cat(waits, " for ", roles_text(explanation, blockage.awaited));
}

std::string barrier_path(const Explanation& explanation) {
  std::vector<std::string> names;
  for (const Barrier& barrier : explanation.barriers) {
    if (barrier.kind == "mbarrier") names.push_back(barrier.name);
  }
  return common_path(names);
}

std::vector<std::string> short_barrier_names(const Explanation& explanation) {
  const size_t path = barrier_path(explanation).size();
  std::vector<std::string> names;
  names.reserve(explanation.barriers.size());
  for (const Barrier& barrier : explanation.barriers)
    names.push_back(barrier.name.substr(barrier.kind == "mbarrier" ? path : 0));
  return names;
}

}  // namespace warplint::explain
