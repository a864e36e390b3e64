#include <set>

#include "analyzer/isa/accesses.h"
#include "analyzer/kernel/scope.h"

namespace warplint::kernel {
namespace {

/// PTX has vectors of up to 8.
constexpr size_t kMostElements = 32;

Instruction begin_access(Emitter& e, Op op, const isa::Access& form) {
  Instruction access{.op = op, .type = e.type()};
  e.read_address(e.operand(form.address_operand()), access);
  access.set(Flag::kClusterWide, access.space == Space::kGeneric || e.has("shared::cluster"));
  access.set(Flag::kStrong, form.is_strong);
  access.set(Flag::kRelease, e.has("release") || e.has("acq_rel"));
  access.set(Flag::kAcquire, e.has("acquire") || e.has("acq_rel"));
  access.set(Flag::kVolatile, e.has("volatile"));
  access.set(Flag::kPastL1, e.has("cg") || e.has("cv"));
  access.set(Flag::kNonCoherent, e.has("nc"));
  access.scope = scope_of(e, Scope::kDevice);
  return access;
}

void finish_access(Emitter& e, Instruction access, size_t elements) {
  if (elements > kMostElements) e.fail("has too long a vector");
  access.bytes = std::max(access.type.bits / 8, 1) * elements;
  access.type.bits = std::clamp<uint8_t>(access.type.bits, 8, 64);
  e.emit(std::move(access));
}

void decode_load(Emitter& e, const isa::Access& form) {
  Instruction load = begin_access(e, Op::kLoad, form);
  load.results = e.written(e.operand(0));
  finish_access(e, load, load.results.size());
}

void decode_store(Emitter& e, const isa::Access& form) {
  Instruction store = begin_access(e, Op::kStore, form);
  std::ranges::copy(e.read_each(e.operand(1)), back_inserter(store.inputs));
  finish_access(e, store, store.inputs.size() - 1);
}

void decode_atomic(Emitter& e, const isa::Access& form) {
  using enum Mode;
  const size_t address = form.address_operand();
  Instruction atomic = begin_access(e, Op::kAtomic, form);
  atomic.mode = e.mode({{"add", kAdd},
                        {"min", kMinimum},
                        {"max", kMaximum},
                        {"and", kAnd},
                        {"or", kOr},
                        {"xor", kXor},
                        {"inc", kIncrement},
                        {"dec", kDecrement},
                        {"exch", kExchange},
                        {"cas", kCompareAndSwap}});
  if (form.has_result) atomic.results = e.written(e.operand(0));
  atomic.inputs.push_back(e.read(address + 1));
  if (atomic.mode == kCompareAndSwap) atomic.inputs.push_back(e.read(address + 2));
  finish_access(e, atomic, 1);
}

}  // namespace

void decode_access(Emitter& emitter) {
  const isa::Access form = isa::access_of(emitter.source()).value();
  if (form.is_atomic) return decode_atomic(emitter, form);
  form.has_result ? decode_load(emitter, form) : decode_store(emitter, form);
}

void decode_multimem(Emitter& emitter) {
  const bool is_read = emitter.has("ld_reduce");
  const isa::Access form{
      .has_result = is_read,
      .is_strong = emitter.has("red") || emitter.has("relaxed") || emitter.has("acquire") || emitter.has("release")};
  Instruction access = begin_access(emitter, is_read ? Op::kLoad : emitter.has("red") ? Op::kAtomic : Op::kStore, form);
  access.space = Space::kGlobal;
  if (!emitter.has("gpu") && !emitter.has("cluster") && !emitter.has("cta")) access.scope = Scope::kSystem;
  const ptx::Operand& value = emitter.operand(is_read ? 0 : 1);
  // What arrives, or is read, depends on all devices.
  finish_access(emitter, access, std::max<size_t>(value.items.size(), 1));
  if (is_read) decode_opaque(emitter);
}

void decode_map_edit(Emitter& emitter) {
  Instruction edit = begin_access(emitter, Op::kStore, {});
  edit.set(Flag::kEditsMap);
  finish_access(emitter, edit, 1);
}

}  // namespace warplint::kernel
