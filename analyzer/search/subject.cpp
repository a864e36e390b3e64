#include "analyzer/search/subject.h"

#include <algorithm>

#include "analyzer/kernel/sites.h"
#include "analyzer/model/text.h"

namespace warplint::search {

Subject::Subject(const kernel::Kernel& form, const Unit& unit, std::string name)
    : kernel_(form), unit_(unit), name_(std::move(name)), control_(form), data_(form, control_) {
  if (const auto found = unit.kernels.find(form.symbol); found != unit.kernels.end()) facts_ = found->second;
}

SourcePlace Subject::place_of(kernel::Pc pc) const {
  const InlineChain& chain = kernel_.chain_of(pc);
  return chain.empty() ? place() : chain[kernel::user_frame(kernel_, pc, unit_.library_folders)];
}

std::string Subject::short_place_of(kernel::Pc pc) const { return short_text(place_of(pc)); }

void Subject::locate(kernel::Pc pc, Finding& finding) const {
  finding.place = place_of(pc);
  const InlineChain& chain = kernel_.chain_of(pc);
  const auto frame = std::ranges::find(chain, finding.place);
  if (frame == chain.end()) return;
  std::copy_if(chain.begin(), frame, back_inserter(finding.callees),
               [&](auto& callee) { return !is_in_library(callee); });
  finding.callers.assign(frame + 1, chain.end());
}

bool Subject::is_in_library(const SourcePlace& place) const {
  return std::ranges::any_of(unit_.library_folders,
                             [&](const std::string& folder) { return place.file.starts_with(folder); });
}

std::string Subject::shared_variable_name(const kernel::MemoryObject& object) const {
  const auto declared = unit_.shared_variables.find(object.symbol);
  return declared != unit_.shared_variables.end() ? declared->second.name : object.symbol;
}

std::string Subject::shared_name(uint32_t address, uint32_t size) const {
  address &= kSharedOffsetMask;
  const auto object = std::ranges::find_if(kernel_.shared, [&](const kernel::MemoryObject& candidate) {
    return address >= candidate.address && (candidate.size == 0 || address < candidate.address + candidate.size);
  });
  if (object == kernel_.shared.end()) return cat("shared memory at ", hex(address));

  const uint64_t offset = address - object->address;
  const auto declared = unit_.shared_variables.find(object->symbol);
  const Variable variable =
      declared != unit_.shared_variables.end() ? declared->second : Variable{.name = object->symbol};
  std::vector<Variable> views{variable};
  if (object->size == 0) std::ranges::copy(facts_.dynamic_shared, back_inserter(views));
  // Of several views of the same bytes, the one that starts nearest is the most specific.
  std::ranges::stable_sort(views, std::greater(), &Variable::offset);
  for (const Variable& view : views) {
    const std::optional<Leaf> leaf = leaf_at(view, offset, size);
    if (leaf && (size == 0 ? leaf->size > 1 || views.size() == 1 : leaf->size == size && leaf->offset == offset))
      return leaf->path;
  }
  return offset == 0 ? variable.name : cat(variable.name, '+', offset);
}

}  // namespace warplint::search
