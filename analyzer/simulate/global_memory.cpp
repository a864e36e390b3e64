#include "analyzer/simulate/global_memory.h"

#include <algorithm>

#include "analyzer/simulate/bits.h"

namespace warplint::simulate {
namespace {

constexpr uint32_t kWordBytes = sizeof(uint32_t);

/// Calls `visit` with the number of each word of a range, the range's offset in it, the bytes before, and its bytes.
template <typename Visit>
void for_each_word(uint64_t address, uint32_t size, const Visit& visit) {
  for (uint32_t done = 0; done < size;) {
    const uint32_t offset = (address + done) % kWordBytes;
    const uint32_t bytes = std::min(size - done, kWordBytes - offset);
    visit((address + done) / kWordBytes, offset, done, bytes);
    done += bytes;
  }
}

}  // namespace

Value GlobalMemory::read(const FirstValues& first_values, uint64_t address, uint32_t size, Memory::Use use) {
  settle(address >> kernel::kRegionShift);
  Value value;
  uint64_t missing = low_bits(~uint64_t{0}, 8 * size);
  for_each_word(address, words_.empty() ? 0 : size,
                [&](uint64_t number, uint32_t offset, uint32_t done, uint32_t bytes) {
                  const auto word = words_.find(number);
                  if (word == words_.end()) return;
                  const uint64_t known = low_bits(word->second.written >> 8 * offset, 8 * bytes);
                  if (known == 0) return;
                  value.bits |= (word->second.bits >> 8 * offset & known) << 8 * done;
                  value.origin |= word->second.origin;
                  missing &= ~(known << 8 * done);
                  if (word->second.unknown_store == kernel::kNone) return;
                  const machine::GridEvent& store = record_.history.accesses[word->second.unknown_store].at;
                  record_.clusters[store.cluster].stores_to_compute.insert(record_.history.event(store).instruction);
                });
  if (missing == 0) return value;
  const uint64_t own = first_values.addresses.to_own(address);
  use.is_first_value = true;
  Value first = first_values.memory.read(own, size, use);
  if (use.is_pointer) first.bits = first_values.addresses.pointer_from(address, first.bits);
  // Flags start at 0, but one workspace may also hold tables that an earlier kernel has filled.
  if (first.origin.has(Origin::Mark::kData) && !use.is_pointer && !use.is_per_thread && !use.is_lookup &&
      plan_.flag_regions.contains(own >> kernel::kRegionShift))
    return value;
  return {value.bits | (first.bits & missing), value.origin | first.origin};
}

void GlobalMemory::write(uint64_t address, uint32_t size, const Value& value) {
  settle(address >> kernel::kRegionShift);
  put(address, size, value, kernel::kNone);
}

void GlobalMemory::put(uint64_t address, uint32_t size, const Value& value, uint32_t unknown_store) {
  for_each_word(address, size, [&](uint64_t number, uint32_t offset, uint32_t done, uint32_t bytes) {
    Word& word = words_[number];
    const uint32_t mask = low_bits(~uint64_t{0}, 8 * bytes) << 8 * offset;
    const uint32_t bits = (word.bits & ~mask) | ((value.bits >> 8 * (done % sizeof(uint64_t)) << 8 * offset) & mask);
    if (bits != word.bits || (mask & ~word.written) != 0) ++changes_;
    word.bits = bits;
    word.written |= mask;
    word.origin = bytes < kWordBytes ? word.origin | value.origin : value.origin;
    word.unknown_store = unknown_store;
  });
}

void GlobalMemory::write_unknown() {
  const machine::GridHistory& history = record_.history;
  const uint32_t index = history.accesses.size() - 1;
  for (const uint64_t address : history.addresses_of(history.accesses.back())) {
    std::vector<uint32_t>& accesses = pending_[address >> kernel::kRegionShift];
    if (accesses.empty() || accesses.back() != index) accesses.push_back(index);
  }
  ++changes_;
}

void GlobalMemory::settle(uint64_t region) {
  const auto pending = pending_.find(region);
  if (pending == pending_.end()) return;
  const machine::GridHistory& history = record_.history;
  for (const uint32_t index : pending->second) {
    const machine::GlobalAccess& store = history.accesses[index];
    const kernel::Pc pc = history.event(store.at).instruction;
    for (const uint64_t address : history.addresses_of(store)) {
      if (address >> kernel::kRegionShift != region) continue;
      put(address, store.size, {scramble(pc, address), Origin::of(Origin::Mark::kOpaque)},
          store.values == machine::StoredValues::kNotComputed ? index : kernel::kNone);
    }
  }
  pending_.erase(pending);
}

bool GlobalMemory::is_claimed(uint64_t address) const {
  const auto word = words_.find(address / kWordBytes);
  return word != words_.end() && word->second.is_claimed;
}

bool GlobalMemory::is_written(uint64_t address) const {
  const auto word = words_.find(address / kWordBytes);
  return word != words_.end() && word->second.written != 0;
}

}  // namespace warplint::simulate
