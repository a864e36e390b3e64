#include "runtime-verify/instrument/trace_hooks.h"

#include <bit>
#include <cstddef>

#include "analyzer/model/lanes.h"

namespace warplint::verify {
namespace {

using isa::Rendezvous;
using isa::SyncOp;
using ptx::Operand;

constexpr uint32_t kRingFullNanoseconds = 50'000;

/// All lanes of %wl_t1 wait together, so that the warp does not split.
void wait_for_room(HookWriter& out) {
  const auto find_whether_full = [&] {
    out.line("sub.u32 %wl_t4, %wl_t0, %wl_t4");
    out.line("setp.gt.and.s32 %wl_p, %wl_t4, %wl_reserve, %wl_waits");
  };
  out.text("{");
  out.line(".reg .b32 %wl_is_abandoned, %wl_reserve");
  out.line("setp.eq.u32 %wl_p, %wl_t1, ", kAllLanes);
  out.line("selp.u32 %wl_reserve, 0, ", kReservedUnits, ", %wl_p");
  find_whether_full();
  out.line("vote.sync.any.pred %wl_p, %wl_p, %wl_t1");
  out.line("@!%wl_p bra.uni $wl_has_room");
  out.label("$wl_ask_host");
  out.line("ld.const.u64 %wl_b, ", config(offsetof(Config, host_state)));
  out.line("ld.volatile.global.v2.u32 {%wl_t4, %wl_is_abandoned}, [%wl_b]");
  out.line("@%wl_waits st.volatile.global.u32 [%wl_a], %wl_t4");
  find_whether_full();
  out.line("setp.eq.and.u32 %wl_p, %wl_is_abandoned, 0, %wl_p");
  out.line("vote.sync.any.pred %wl_p, %wl_p, %wl_t1");
  out.line("@%wl_p nanosleep.u32 ", kRingFullNanoseconds);
  out.line("@%wl_p bra.uni $wl_ask_host");
  out.label("$wl_has_room");
  out.text("}");
}

/// Gives the lanes with %wl_waits a ticket in %wl_t0, for as many units as %wl_t4 says. %wl_t1 has the active lanes.
void claim(HookWriter& out, const Probe& probe, bool follows_result) {
  // Nothing else keeps the ticket from being drawn while the value is still on its way.
  if (follows_result) {
    out.load_value("%wl_t0", probe.result_operand());
    out.line("ld.const.u32 %wl_w5, ", config(offsetof(Config, never_set)));
    out.line("mad.lo.u32 %wl_t4, %wl_t0, %wl_w5, %wl_t4");
  }
  out.line("ld.const.u64 %wl_a, ", config(offsetof(Config, device_state)));
  out.line("mov.b64 %wl_b, {0, %wl_t4}");
  out.line("@%wl_waits atom.global.add.u64 %wl_b, [%wl_a], %wl_b");
  out.line("mov.b64 {%wl_t4, %wl_t0}, %wl_b");
  wait_for_room(out);
}

/// Points %wl_b at the place of the ticket in %wl_t0.
void point_at_record(HookWriter& out) {
  out.line("and.b32 %wl_t0, %wl_t0, ", kRingUnits - 1);
  out.line("ld.const.u64 %wl_b, ", config(offsetof(Config, host_state)));
  out.line("mad.wide.u32 %wl_b, %wl_t0, ", sizeof(Unit), ", %wl_b");
}

std::string unit(uint32_t index) { return cat("[%wl_b+", offsetof(HostState, ring) + (index * sizeof(Unit)), ']'); }

/// The lanes with %wl_waits each write a record for %wl_lanes.
void append(HookWriter& out, const Probe& probe, SiteId site, uint32_t operands) {
  const auto word = [&](uint32_t index) { return index < operands ? cat("%wl_w", index) : "0"; };
  out.line("mov.u32 %wl_t4, ", units_of_operands(operands));
  claim(out, probe, site == kReturned);
  point_at_record(out);
  out.line("@%wl_waits st.volatile.global.v4.u32 ", unit(0), ", {", site, ", %wl_log, %wl_lanes, ", word(0), '}');
  for (uint32_t index = 1; index < units_of_operands(operands); ++index) {
    out.line("@%wl_waits st.volatile.global.v4.u32 ", unit(index), ", {", kMoreOperands, ", ", word((3 * index) - 2),
             ", ", word((3 * index) - 1), ", ", word(3 * index), '}');
  }
}

/// Leaves the active lanes in %wl_t1, and those that log in %wl_lanes.
void find_lanes(HookWriter& out) {
  out.line("activemask.b32 %wl_t1");
  out.line("vote.sync.ballot.b32 %wl_lanes, %wl_logs, %wl_t1");
}

void append_once(HookWriter& out, const Probe& probe, SiteId site, uint32_t operands) {
  out.line("mov.pred %wl_waits, %wl_logs");
  out.elect_leader("%wl_waits", "%wl_lanes");
  append(out, probe, site, operands);
}

void trace_access(HookWriter& out, const Probe& probe) {
  const Site& site = probe.site;
  const uint32_t row_bytes = site.words_of_row() * sizeof(uint32_t);
  find_lanes(out);
  out.line("bfind.u32 %wl_t2, %wl_lanes");
  out.line("mov.u32 %wl_t3, %laneid");
  out.line("setp.eq.u32 %wl_waits, %wl_t2, %wl_t3");
  out.line("popc.b32 %wl_t4, %wl_lanes");
  out.line("mad.lo.u32 %wl_t4, %wl_t4, ", row_bytes, ", ", (2 * sizeof(Unit)) - 1);
  out.line("shr.u32 %wl_t4, %wl_t4, ", std::countr_zero(sizeof(Unit)));
  claim(out, probe, site.kind == Site::Kind::kLoad && site.is_strong);
  out.line("shfl.sync.idx.b32 %wl_t0, %wl_t0, %wl_t2, 31, %wl_t1");
  point_at_record(out);
  out.line("@%wl_waits st.volatile.global.v4.u32 ", unit(0), ", {", site.id, ", %wl_log, %wl_lanes, 0}");
  out.line("mov.u32 %wl_t0, %lanemask_lt");
  out.line("and.b32 %wl_t0, %wl_t0, %wl_lanes");
  out.line("popc.b32 %wl_t0, %wl_t0");
  out.line("mad.wide.u32 %wl_b, %wl_t0, ", row_bytes, ", %wl_b");
  out.line("@%wl_logs st.volatile.global.v", site.words_of_row(), ".u32 ", unit(1), ", {%wl_w0, %wl_w1",
           site.words_of_row() > 2 ? ", %wl_w2, 0}" : "}");
}

/// Folds what a lane stores into %wl_w2. Stores that repeat one pattern of four bytes give that pattern.
void load_stored_value(HookWriter& out, const Probe& probe) {
  const bool is_copy = probe.site.op == SyncOp::kCopy;
  const uint32_t bytes = is_copy ? sizeof(uint32_t) : probe.site.amount / std::max<size_t>(probe.values.size(), 1);
  uint32_t folded = 0;
  const auto fold = [&](std::string_view word) {
    if (folded++ == 0) {
      out.line("mov.u32 %wl_w2, ", word);
      return out.line("mov.u32 %wl_w3, ", word);
    }
    out.line("xor.b32 ", word, ", ", word, ", %wl_w3");
    out.line("mad.lo.u32 %wl_w2, ", word, ", ", kHashFactor * ((2 * folded) + 1), ", %wl_w2");
  };
  out.line("mov.u32 %wl_w2, 0");
  for (Operand value : probe.values) {
    if (value.kind == Operand::Kind::kFloat && bytes == sizeof(float))
      value.value = std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(value.value)));
    if (bytes <= sizeof(uint32_t)) {
      out.load_value("%wl_t0", value);
      if (bytes < sizeof(uint32_t)) out.line("prmt.b32 %wl_t0, %wl_t0, 0, ", bytes == 1 ? "0" : "0x1010");
      fold("%wl_t0");
      continue;
    }
    out.load_pointer(value);
    for (const char* half : {"%wl_b", "%wl_a"}) {
      out.line("mov.b64 {%wl_t0, %wl_t1}, ", half);
      fold("%wl_t0");
      fold("%wl_t1");
      if (out.register_bits(value.name) != 128) break;
    }
  }
}

void find_end_of_shared_memory(HookWriter& out) {
  const std::string word = cat("%wl_w", +kEntrySharedEnd);
  for (const ptx::Instruction& instruction : out.function().body) {
    const ptx::Variable* const variable = instruction.opcode == "mov" && !instruction.operands.empty()
                                              ? out.module().variable_named(instruction.operands.back().name)
                                              : nullptr;
    if (variable == nullptr || variable->space != ptx::Space::kShared || variable->size != 0) continue;
    out.line("mov.u32 %wl_t0, ", variable->name);
    out.line("mov.u32 ", word, ", %dynamic_smem_size");
    return out.line("add.u32 ", word, ", ", word, ", %wl_t0");
  }
  out.line("mov.u32 ", word, ", 0");
}

}  // namespace

void start_trace(HookWriter& out) {
  // The lanes may have parted over the first launch's bookkeeping.
  out.line("vote.sync.any.pred %wl_logs, %wl_logs, ", kAllLanes);
  out.line("@!%wl_logs bra.uni $wl_has_started");
  out.line("mov.u32 %wl_t0, %laneid");
  out.line("setp.eq.u32 %wl_waits, %wl_t0, 0");
  out.line("ld.const.u64 %wl_a, ", config(offsetof(Config, device_state)));
  out.line("@%wl_waits atom.global.add.u32 %wl_log, [%wl_a+", offsetof(DeviceMemory, logs), "], 1");
  out.line("or.b32 %wl_log, %wl_log, ", kFirstLog);
  out.line("shr.u32 %wl_w", +kEntryWarp, ", %wl_w", +kEntryWarp, ", 5");
  find_end_of_shared_memory(out);
  out.line("mov.u32 %wl_lanes, 1");
  out.line("mov.u32 %wl_t1, ", kAllLanes);
  append(out, {}, out.table().sites.front().id, kEntryOperands);
  out.label("$wl_has_started");
  // From a shuffle, ptxas can tell that all lanes take the branches on it alike.
  out.line("shfl.sync.idx.b32 %wl_log, %wl_log, 0, 31, ", kAllLanes);
}

void load_row(HookWriter& out, const Probe& probe) {
  constexpr uint32_t kSharedTag = Row::kPresent | Row::kShared;
  load_stored_value(out, probe);
  if (probe.site.space == ptx::Space::kShared) {
    out.load_word("%wl_w1", probe.words.front());
    out.line("or.b32 %wl_w1, %wl_w1, ", kSharedTag);
    // A spin is told by its first word.
    return out.line("mov.u32 %wl_w0, ", probe.site.polls ? "%wl_w1" : "%wl_w2");
  }
  out.load_pointer(probe.words.front().operand);
  out.line("mov.b64 {%wl_w0, %wl_w1}, %wl_b");
  out.line("or.b32 %wl_w1, %wl_w1, ", Row::kPresent);
  if (probe.site.space == ptx::Space::kGlobal) return;
  const char* const window = out.has_clusters() ? "shared::cluster" : "shared";
  out.line("isspacep.", window, " %wl_q, %wl_b");
  out.line("isspacep.global %wl_p, %wl_b");
  out.line("or.pred %wl_p, %wl_p, %wl_q");
  out.line("and.pred %wl_runs, %wl_runs, %wl_p");
  out.line("cvta.to.", window, ".u64 %wl_b, %wl_b");
  out.line("cvt.u32.u64 %wl_t0, %wl_b");
  out.line("@%wl_q or.b32 %wl_w1, %wl_t0, ", kSharedTag);
  if (!probe.site.polls) out.line("@%wl_q mov.u32 %wl_w0, %wl_w2");
}

void trace(HookWriter& out, const Probe& probe) {
  const Site& site = probe.site;
  const Rendezvous rendezvous = isa::info(site.op).rendezvous;
  out.line("mov.pred %wl_logs, %wl_runs");
  if (site.is_access()) return trace_access(out, probe);
  if (rendezvous == Rendezvous::kMask && site.op != SyncOp::kWarpSync) {
    // When the whole warp is there, a collective has nothing to tell: it orders no memory.
    out.line("activemask.b32 %wl_t1");
    out.line("vote.sync.ballot.b32 %wl_t1, %wl_logs, %wl_t1");
    out.line("and.b32 %wl_t1, %wl_t1, %wl_w0");
    out.line("setp.ne.and.u32 %wl_logs, %wl_t1, ", kAllLanes, ", %wl_logs");
  }
  if ((site.op == SyncOp::kWmmaLoad || site.op == SyncOp::kWmmaStore) &&
      probe.words.front().kind == Word::Kind::kGenericAddress) {
    out.load_pointer(probe.words.front().operand);
    out.line("isspacep.shared %wl_p, %wl_b");
    out.line("@!%wl_p mov.u32 %wl_w0, ", UINT32_MAX);
  }
  find_lanes(out);
  // There is one record for each group of lanes that agree on the operands.
  const bool lanes_may_differ = rendezvous == Rendezvous::kThread || rendezvous == Rendezvous::kMask;
  if (lanes_may_differ && site.operands > 2) {
    out.line("mov.u32 %wl_lanes, %lanemask_eq");
  } else if (lanes_may_differ && site.operands > 0) {
    out.line("mov.b64 %wl_b, {%wl_w0, ", site.operands > 1 ? "%wl_w1}" : "0}");
    out.line("match.any.sync.b64 %wl_t0, %wl_b, %wl_t1");
    out.line("and.b32 %wl_lanes, %wl_lanes, %wl_t0");
  }
  append_once(out, probe, site.id, site.operands);
}

void keep_operands_of_run(HookWriter& out, const Probe& probe, const std::string& kept, uint32_t first_operand) {
  out.line("mov.u32 %wl_t0, %laneid");
  for (uint32_t i = 0; i < 3 && probe.site.followers != 0; ++i) out.line("mov.u32 ", kept, i, ", 0");
  for (uint32_t i = 0; i < probe.site.operands; ++i) {
    const uint32_t place = first_operand + i + 2;
    out.line("setp.eq.u32 %wl_p, %wl_t0, ", place / 3);
    out.line("selp.u32 ", kept, place % 3, ", %wl_w", i, ", ", kept, place % 3, ", %wl_p");
  }
}

void trace_run(HookWriter& out, const Probe& first, const std::string& kept, uint32_t operands) {
  out.line("activemask.b32 %wl_t1");
  // If lanes are missing, the wgmma hangs, and the record must not be left with a hole.
  out.line("setp.eq.u32 %wl_logs, %wl_t1, ", kAllLanes);
  out.line("mov.u32 %wl_t3, %laneid");
  out.line("setp.eq.and.u32 %wl_waits, %wl_t3, 0, %wl_logs");
  out.line("mov.u32 %wl_t4, ", units_of_operands(operands));
  claim(out, first, false);
  out.line("shfl.sync.idx.b32 %wl_t0, %wl_t0, 0, 31, %wl_t1");
  point_at_record(out);
  out.line("mad.wide.u32 %wl_b, %wl_t3, ", sizeof(Unit), ", %wl_b");
  out.line("selp.u32 %wl_t0, ", first.site.id, ", ", kMoreOperands, ", %wl_waits");
  out.line("selp.u32 %wl_t2, %wl_log, ", kept, "0, %wl_waits");
  out.line("selp.u32 %wl_t4, %wl_t1, ", kept, "1, %wl_waits");
  out.line("setp.lt.and.u32 %wl_logs, %wl_t3, ", units_of_operands(operands), ", %wl_logs");
  out.line("@%wl_logs st.volatile.global.v4.u32 ", unit(0), ", {%wl_t0, %wl_t2, %wl_t4, ", kept, "2}");
}

void trace_return(HookWriter& out, const Probe& probe) {
  out.line("mov.pred %wl_logs, %wl_runs");
  find_lanes(out);
  append_once(out, probe, kReturned, 0);
}

void trace_exit(HookWriter& out) {
  out.line("mov.pred %wl_logs, %wl_runs");
  find_lanes(out);
  append_once(out, {}, kExited, 0);
}

}  // namespace warplint::verify
