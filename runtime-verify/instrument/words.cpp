#include "runtime-verify/instrument/words.h"

#include <algorithm>

#include "analyzer/model/error.h"
#include "analyzer/model/hardware.h"
#include "analyzer/model/text.h"

namespace warplint::verify {
namespace {

using isa::Role;
using ptx::Instruction;
using ptx::Operand;
using enum isa::SyncOp;

Word constant(int64_t value) { return {.operand = {.kind = Operand::Kind::kInteger, .value = value}}; }

uint32_t access_bytes(const Instruction& instruction) {
  uint32_t width = 1;
  uint32_t bits = 0;
  for (const std::string& word : instruction.qualifiers) {
    if (word == "v2" || word == "v4" || word == "v8") width = word[1] - '0';
    bits = std::max(bits, ptx::type_bits(word));
  }
  return width * bits / 8;
}

const Operand& operand_at(const Instruction& instruction, size_t index) {
  if (index < instruction.operands.size()) return instruction.operands[index];
  throw InputError(cat("line ", instruction.line, " of the PTX: '", instruction.spelling(), "' lacks an operand"));
}

Operand without_brackets(const Operand& address) { return address.items.empty() ? address : address.items.front(); }

Word shared_address(const Instruction& instruction, const Operand& address) {
  return {.kind = space_of(instruction) == ptx::Space::kGeneric ? Word::Kind::kGenericAddress : Word::Kind::kValue,
          .operand = without_brackets(address)};
}

Site::Scope scope_of(const Instruction& instruction) {
  if (instruction.has("cta")) return Site::Scope::kCta;
  if (instruction.has("sys") || instruction.has("volatile")) return Site::Scope::kSystem;
  return instruction.has("cluster") ? Site::Scope::kCluster : Site::Scope::kDevice;
}

class SyncRecorder {
 public:
  SyncRecorder(const Instruction& instruction, const isa::Description& description, Probe& probe)
      : instruction_(instruction), description_(description), probe_(probe), site_(probe.site), words_(probe.words) {}

  bool record() {
    site_.shape = isa::shape_of(instruction_, description_).value_or(isa::Shape{});
    if (!is_collective(site_.op)) return record_barrier() || record_copy() || record_matrix_operation();
    if (has(Role::kMask)) words_ = {value(Role::kMask)};
    return has(Role::kMask);
  }

 private:
  bool has(Role role) const { return description_.operand_with(role).has_value(); }
  const Operand& operand(Role role) const {
    return operand_at(instruction_, description_.operand_with(role).value_or(SIZE_MAX));
  }

  Word value(Role role) const { return {.operand = without_brackets(operand(role))}; }
  Word value_or_zero(Role role) const { return has(role) ? value(role) : constant(0); }
  Word address(Role role) const { return shared_address(instruction_, operand(role)); }

  Word copy_size() const {
    if (!site_.has(Site::kThroughMap)) return value(Role::kBytes);
    return {Word::Kind::kMapFingerprint, value(Role::kSecondSource).operand};
  }

  /// A matrix descriptor takes two words. One that the instruction lacks is zero.
  void add_descriptor(Role role) {
    words_.push_back(value_or_zero(role));
    words_.push_back({Word::Kind::kUpperHalf, words_.back().operand});
  }

  void record_rows(Site::Kind kind, uint32_t bytes, Role role) {
    site_.kind = kind;
    site_.amount = bytes;
    words_ = {address(role)};
  }

  bool record_barrier() {
    switch (site_.op) {
      case kBarrierSync:
      case kBarrierArrive:
      case kBarrierReduce:
        words_ = {value(Role::kBarrier), value_or_zero(Role::kCount)};
        return true;
      case kMbarrierInit:
      case kMbarrierExpect:
      case kMbarrierComplete:
      case kMbarrierInvalidate:
      case kMbarrierArrive:
      case kCopyArrive:
        words_ = {address(Role::kBarrier)};
        if (has(Role::kBytes) || has(Role::kCount))
          words_.push_back(value(has(Role::kBytes) ? Role::kBytes : Role::kCount));
        return true;
      case kMbarrierWait:
        words_ = {address(Role::kBarrier), site_.has(Site::kByParity) ? value(Role::kCount) : constant(0)};
        probe_.result = without_brackets(operand(Role::kResult)).name;
        return true;
      case kSetRegisters:
        site_.amount = operand(Role::kCount).value;
        return true;
      case kFence:
        site_.scope = scope_of(instruction_);
        return !site_.has(Site::kOrdersInitOnly);
      case kProxyFence:
        return !instruction_.has("global");
      default:
        return site_.op == kClusterArrive || site_.op == kClusterWait || site_.op == kGridWait;
    }
  }

  bool record_copy() {
    switch (site_.op) {
      case kCopy:
        record_rows(Site::Kind::kStore, operand(Role::kBytes).value, Role::kDestination);
        probe_.values = {without_brackets(operand(Role::kData))};  // Copies from one place bring the same bytes.
        return true;
      case kFill:
        words_ = {address(Role::kDestination), value(Role::kBytes)};
        return true;
      case kBulkLoad:
        words_ = {address(Role::kBarrier), address(Role::kDestination), copy_size(), value_or_zero(Role::kMask)};
        // The source of a copy between blocks, or the halo of an image.
        if (has(Role::kSource) || has(Role::kCount))
          words_.push_back(has(Role::kSource) ? address(Role::kSource) : value(Role::kCount));
        return true;
      case kAsyncStore:
        words_ = {address(Role::kBarrier), address(Role::kDestination), constant(access_bytes(instruction_))};
        return true;
      case kTryCancel:
        words_ = {address(Role::kBarrier), address(Role::kDestination), constant(kCancelResponseBytes), constant(-1)};
        return true;
      case kBulkStore:
        words_ = {address(Role::kSource), copy_size()};
        return true;
      case kCopyWait:
      case kBulkWait:
        site_.amount = value_or_zero(Role::kCount).operand.value;
        return true;
      default:
        return site_.op == kCopyCommit || site_.op == kBulkCommit;
    }
  }

  bool record_matrix_operation() {
    switch (site_.op) {
      case kLoadMatrix:
        record_rows(Site::Kind::kLoad, kMatrixRowBytes, Role::kSource);
        return true;
      case kStoreMatrix:
        record_rows(Site::Kind::kStore, kMatrixRowBytes, Role::kDestination);
        return true;
      case kWgmma:
        add_descriptor(Role::kSecondSource);
        if (site_.has(Site::kReadsSharedA)) add_descriptor(Role::kSource);
        return true;
      case kWgmmaWait:
        site_.amount = operand(Role::kCount).value;
        return true;
      case kTmemAllocate:
        // The hook puts what the instruction stores at the address in its place.
        words_ = {value(Role::kCount), address(Role::kDestination)};
        return true;
      case kTmemFree:
        words_ = {value(Role::kCount), value(Role::kDestination)};
        return true;
      case kTmemLoad:
        words_ = {value(Role::kSource)};
        return true;
      case kTmemStore:
        words_ = {value(Role::kDestination)};
        return true;
      case kTmemCopy:
        words_ = {value(Role::kDestination)};
        if (has(Role::kSource)) add_descriptor(Role::kSource);
        return true;
      case kTmemMma:
        words_ = {value(Role::kDestination), value(Role::kShape)};
        add_descriptor(Role::kSecondSource);
        if (site_.has(Site::kReadsSharedA)) add_descriptor(Role::kSource);
        return true;
      case kTmemCommit:
        words_ = {address(Role::kBarrier), value_or_zero(Role::kMask)};
        return true;
      case kWmmaLoad:
      case kWmmaStore:
        words_ = {address(site_.op == kWmmaLoad ? Role::kSource : Role::kDestination)};
        if (has(Role::kStride)) words_.push_back(value(Role::kStride));
        return true;
      default:
        return site_.op == kWarpMma || site_.op == kWgmmaCommit || site_.op == kTmemRelinquish;
    }
  }

  const Instruction& instruction_;
  const isa::Description& description_;
  Probe& probe_;
  Site& site_;
  std::vector<Word>& words_;
};

}  // namespace

ptx::Space space_of(const Instruction& instruction) {
  for (const std::string& word : instruction.qualifiers) {
    if (const auto space = ptx::space_named(word)) return *space;
  }
  return ptx::Space::kGeneric;
}

bool record_sync(const Instruction& instruction, const isa::Description& description, Probe& probe) {
  return SyncRecorder(instruction, description, probe).record();
}

void record_access(const Instruction& instruction, const isa::Access& access, Probe& probe) {
  Site& site = probe.site;
  site.kind = access.is_atomic ? Site::Kind::kAtomic : access.has_result ? Site::Kind::kLoad : Site::Kind::kStore;
  site.amount = access_bytes(instruction);
  site.scope = scope_of(instruction);
  site.is_strong = access.is_strong;
  site.is_volatile = instruction.has("volatile");
  site.is_non_coherent = instruction.has("nc");
  site.skips_cache = access.is_strong || instruction.has("cg") || instruction.has("cv");
  if (instruction.has("acquire") || instruction.has("acq_rel")) site.traits |= Site::kAcquires;
  if (instruction.has("release") || instruction.has("acq_rel")) site.traits |= Site::kReleases;
  if (site.space == ptx::Space::kGeneric || instruction.has("shared::cluster")) site.traits |= Site::kMayBeRemote;
  probe.words = {{.operand = without_brackets(operand_at(instruction, access.address_operand()))}};
  if (site.kind == Site::Kind::kStore) {
    const Operand& data = operand_at(instruction, 1);
    probe.values = data.items.empty() ? std::vector{data} : data.items;
  }
  if (access.is_strong && access.has_result) probe.result = without_brackets(instruction.operands.front()).name;
}

}  // namespace warplint::verify
