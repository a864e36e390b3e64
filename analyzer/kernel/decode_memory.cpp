#include <set>

#include "analyzer/kernel/scope.h"
#include "analyzer/ptx/accesses.h"

namespace warplint::kernel {
namespace {

/// PTX has vectors of up to 8.
constexpr size_t kMostElements = 32;

Instruction begin_access(Emitter& e, Op op, const ptx::Access& form) {
  Instruction access{.op = op, .type = e.type()};
  e.read_address(e.operand(form.address_operand()), access);
  access.set(Flag::kClusterWide, access.space == Space::kGeneric || e.has("shared::cluster"));
  access.set(Flag::kStrong, form.is_strong);
  access.set(Flag::kRelease, e.has("release") || e.has("acq_rel"));
  access.scope = scope_of(e, Scope::kDevice);
  return access;
}

void finish_access(Emitter& e, Instruction access, size_t elements) {
  if (elements > kMostElements) e.fail("has too long a vector");
  access.size = std::max(access.type.bits / 8, 1) * elements;
  access.type.bits = std::clamp<uint8_t>(access.type.bits, 8, 64);
  e.emit(std::move(access));
}

void decode_load(Emitter& e, const ptx::Access& form) {
  Instruction load = begin_access(e, Op::kLoad, form);
  load.results = e.written(e.operand(0));
  finish_access(e, load, load.results.size());
}

void decode_store(Emitter& e, const ptx::Access& form) {
  Instruction store = begin_access(e, Op::kStore, form);
  std::ranges::copy(e.read_each(e.operand(1)), back_inserter(store.inputs));
  finish_access(e, store, store.inputs.size() - 1);
}

void decode_atomic(Emitter& e, const ptx::Access& form) {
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

void decode_map_edit(Emitter& e) {
  Instruction edit = begin_access(e, Op::kStore, {ptx::Access::Kind::kStore});
  edit.set(Flag::kTensor);
  finish_access(e, edit, 1);
}

}  // namespace

bool decode_memory(Emitter& emitter) {
  static const std::set<std::string_view> kWithoutEffect{"prefetch", "prefetchu", "applypriority", "discard",
                                                         "cp",       "nanosleep", "pmevent",       "stackrestore"};
  const std::string& opcode = emitter.source().opcode;
  const bool starts_with_address =
      emitter.operand_count() > 0 && emitter.operand(0).kind == ptx::Operand::Kind::kAddress;
  const std::optional<ptx::Access> form = ptx::access_of(emitter.source());
  if (form && form->kind == ptx::Access::Kind::kLoad) {
    decode_load(emitter, *form);
  } else if (form && form->kind == ptx::Access::Kind::kStore) {
    decode_store(emitter, *form);
  } else if (form && form->kind == ptx::Access::Kind::kAtomic) {
    decode_atomic(emitter, *form);
  } else if (opcode == "tensormap") {
    decode_map_edit(emitter);
  } else if (kWithoutEffect.contains(opcode)) {
    return true;
  } else if (starts_with_address) {
    // Surface and multimem writes: nothing that is simulated reads them back.
    emitter.emit({.op = Op::kStore, .space = Space::kGlobal, .inputs = {emitter.constant(0)}});
  } else {
    return false;
  }
  return true;
}

}  // namespace warplint::kernel
