#include "analyzer/simulate/address_map.h"

#include "analyzer/launch/host/code.h"
#include "analyzer/simulate/bits.h"
#include "analyzer/simulate/memory.h"

namespace warplint::simulate {
namespace {

using kernel::kRegionShift;

constexpr uint64_t kFirstVariableRegion = launch::kFirstHostRegion + launch::kObjectCount;
constexpr uint64_t kRegionsPerOwner = 0x10000;
constexpr uint64_t kFirstPrivateRegion = kFirstVariableRegion + kRegionsPerOwner;
/// What the tables of a process's own point to.
constexpr uint64_t kPrivateIndirectRegion = kIndirectRegion + 1;

uint64_t in_region(uint64_t region, uint64_t address) {
  return region << kRegionShift | low_bits(address, kRegionShift);
}

}  // namespace

void AddressMap::place_variable(uint64_t own_region, uint32_t number) {
  if (!tables_) tables_ = std::make_shared<Tables>();
  tables_->to_run[own_region] = kFirstVariableRegion + number;
  tables_->to_own[kFirstVariableRegion + number] = own_region;
}

void AddressMap::keep_apart(uint32_t process, std::set<uint64_t> shared) {
  shared.insert({0, kIndirectRegion});
  tables_ = std::make_shared<Tables>(
      Tables{.shared = std::move(shared), .next_private = kFirstPrivateRegion + (process * kRegionsPerOwner)});
}

uint64_t AddressMap::to_run(uint64_t address) const {
  if (!tables_) return address;
  const uint64_t region = address >> kRegionShift;
  if (const auto known = tables_->to_run.find(region); known != tables_->to_run.end())
    return in_region(known->second, address);
  if (tables_->next_private == 0 || tables_->shared.contains(region) || tables_->to_run.size() == kRegionsPerOwner)
    return address;
  tables_->to_own[tables_->to_run[region] = tables_->next_private] = region;
  return in_region(tables_->next_private++, address);
}

uint64_t AddressMap::to_own(uint64_t address) const {
  if (!tables_) return address;
  const auto known = tables_->to_own.find(address >> kRegionShift);
  return known != tables_->to_own.end() ? in_region(known->second, address) : address;
}

uint64_t AddressMap::pointer_from(uint64_t address, uint64_t pointer) const {
  const bool is_private = address >> kRegionShift >= kFirstPrivateRegion && pointer >> kRegionShift == kIndirectRegion;
  return is_private ? in_region(kPrivateIndirectRegion, pointer) : pointer;
}

}  // namespace warplint::simulate
