#include "analyzer/kernel/sites.h"

#include <map>
#include <span>

namespace warplint::kernel {
namespace {

long sites_inlined_through(const Kernel& kernel, std::span<const SourcePlace> calls) {
  return std::ranges::count_if(kernel.sites, [&](const Site& site) {
    const InlineChain& chain = kernel.chain_of(site.instructions.front());
    return chain.size() > calls.size() && std::equal(calls.rbegin(), calls.rend(), chain.rbegin());
  });
}

}  // namespace

void assign_sites(Kernel& kernel) {
  std::map<std::pair<InlineChain, SyncOp>, SiteId> known;
  for (Pc pc = 0; pc < kernel.code.size(); ++pc) {
    Instruction& instruction = kernel.code[pc];
    if (instruction.op != Op::kSync) continue;
    InlineChain lines = kernel.chain_of(pc);
    for (SourcePlace& place : lines) place.column = 0;
    const auto [entry, is_new] = known.try_emplace({std::move(lines), instruction.sync}, kernel.sites.size());
    if (is_new) kernel.sites.push_back({.op = instruction.sync});
    instruction.site = entry->second;
    kernel.sites[instruction.site].instructions.push_back(pc);
  }
}

size_t user_frame(const Kernel& kernel, Pc pc, const std::vector<std::string>& library_folders) {
  const InlineChain& chain = kernel.chain_of(pc);
  const bool may_be_wrapped = kernel.code[pc].op == Op::kSync || kernel.code[pc].accesses_memory();
  size_t frame = 0;
  for (; frame + 1 < chain.size(); ++frame) {
    const auto holds_frame = [&](const std::string& folder) { return chain[frame].file.starts_with(folder); };
    if (std::ranges::any_of(library_folders, holds_frame)) continue;
    if (!may_be_wrapped || sites_inlined_through(kernel, std::span(chain).subspan(frame + 1)) > kMostSitesOfWrapper)
      break;
  }
  return frame;
}

}  // namespace warplint::kernel
