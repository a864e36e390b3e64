#include "runtime-verify/instrument/hooks.h"

#include <cstddef>

#include "analyzer/model/lanes.h"
#include "runtime-verify/instrument/probes.h"
#include "runtime-verify/instrument/repeat_hooks.h"
#include "runtime-verify/instrument/status_hooks.h"
#include "runtime-verify/instrument/trace_hooks.h"

namespace warplint::verify {
namespace {

using isa::Rendezvous;
using isa::SyncOp;

constexpr uint32_t kWitnessDelayNanoseconds = 1'000'000;
constexpr uint32_t kMostJitterNanoseconds = 0x3fff;

void delay(HookWriter& out, const Site& site) {
  if (!out.options().can_delay) return;
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, has_delays)));
  out.line("setp.eq.u32 %wl_p, %wl_t0, 0");
  out.line("@%wl_p bra.uni $wl_on_time");
  out.point_at_status();
  out.line("ld.volatile.global.u32 %wl_t1, ", status(offsetof(Status, thread)));
  out.line("shr.u32 %wl_t1, %wl_t1, 5");
  // The seed slows one in eight pairs of warp and site, each by an amount of its own.
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, jitter)));
  out.line("setp.ne.and.u32 %wl_p, %wl_t0, 0, %wl_runs");
  for (const std::string& salt : {std::string("%wl_t1"), std::to_string(site.first_copy), std::string("0")}) {
    out.line("mad.lo.u32 %wl_t0, %wl_t0, ", kHashFactor, ", ", salt);
    out.line("shr.u32 %wl_t2, %wl_t0, 15");
    out.line("xor.b32 %wl_t0, %wl_t0, %wl_t2");
  }
  out.line("setp.lt.and.u32 %wl_p, %wl_t0, ", 1U << 29, ", %wl_p");
  out.line("and.b32 %wl_t0, %wl_t0, ", kMostJitterNanoseconds);
  out.line("@%wl_p nanosleep.u32 %wl_t0");

  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, delayed_site)));
  out.line("setp.eq.and.u32 %wl_p, %wl_t0, ", site.first_copy, ", %wl_runs");
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, delayed_warp_bits)));
  out.line("and.b32 %wl_t1, %wl_t1, %wl_t0");
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, delayed_warp)));
  out.line("setp.eq.and.u32 %wl_p, %wl_t0, %wl_t1, %wl_p");
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, delayed_cluster)));
  out.line("@%wl_p ld.volatile.global.u32 %wl_t1, ", status(offsetof(Status, cluster)));
  out.line("setp.eq.and.u32 %wl_p, %wl_t0, %wl_t1, %wl_p");
  out.line("@%wl_p atom.global.add.u32 %wl_t1, ", status(offsetof(Status, shape)), ", ", 1U << Shape::kTurnsShift);
  out.line("shr.u32 %wl_t1, %wl_t1, ", Shape::kTurnsShift);
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, delayed_turn)));
  // A poll may pass at an earlier try than in the witness.
  out.line(site.polls ? "setp.ge" : "setp.eq", ".and.u32 %wl_p, %wl_t0, %wl_t1, %wl_p");
  out.line("@%wl_p nanosleep.u32 ", kWitnessDelayNanoseconds);
  out.label("$wl_on_time");
}

/// With the HostState in %wl_b.
std::string lane_fault_of(const Site& site) {
  return cat("[%wl_b+", offsetof(HostState, faults) + (site.id % kLaneFaults * sizeof(LaneFault)), ']');
}

/// %wl_p says whether, %wl_t2 holds the active lanes and %wl_t1 the mask.
void report_lanes_if_faulty(HookWriter& out, const Site& site) {
  out.line("@!%wl_p bra $wl_lanes_are_right");
  out.point_at_status();
  out.line("ld.volatile.global.u32 %wl_t0, ", status(offsetof(Status, thread)));
  out.line("ld.const.u64 %wl_b, ", config(offsetof(Config, host_state)));
  out.line("st.volatile.global.v4.u32 ", lane_fault_of(site), ", {", site.id, ", %wl_t2, %wl_t1, %wl_t0}");
  out.label("$wl_lanes_are_right");
}

/// The trap ends the context, so the word has to be in host memory by then.
void report_trap(HookWriter& out, const Site& site) {
  out.line("setp.ne.and.u32 %wl_p, %wl_status, 0, %wl_runs");
  out.line("ld.const.u64 %wl_b, ", config(offsetof(Config, host_state)));
  out.line("@%wl_p st.volatile.global.u32 ", lane_fault_of(site), ", ", site.id);
  out.line("@%wl_p fence.sc.sys");
}

void check_caller_in_mask(HookWriter& out, const Site& site) {
  out.line("mov.u32 %wl_t0, %lanemask_eq");
  out.line("and.b32 %wl_t0, %wl_t0, %wl_w0");
  out.line("setp.eq.and.u32 %wl_p, %wl_t0, 0, %wl_runs");
  out.line("mov.u32 %wl_t2, 0");
  out.line("@%wl_p activemask.b32 %wl_t2");
  out.line("mov.u32 %wl_t1, %wl_w0");
  report_lanes_if_faulty(out, site);
}

/// Follows the instruction: ahead of it, lanes that ptxas has yet to bring together would seem to be missing.
void find_lanes_of_instruction(HookWriter& out) {
  out.line("mov.u32 %wl_t1, ", kAllLanes);
  out.line("mov.u32 %wl_t2, %wl_t1");
  out.line("@%wl_runs activemask.b32 %wl_t2");
}

/// These can only block in a warp that is split, and are too frequent to announce in every launch.
bool may_block(SyncOp op) {
  return op == SyncOp::kBarrierArrive || op == SyncOp::kWgmmaCommit || op == SyncOp::kWgmmaWait || is_collective(op);
}

/// What signals is recorded ahead of the instruction, and what observes behind it, so that a cause always has an
/// earlier place in the ring than its effect. That way a signal is also on its way if the instruction faults.
bool is_recorded_after(const Site& site) {
  if (site.op == SyncOp::kNone) return site.kind == Site::Kind::kLoad && site.is_strong;
  return site.op == SyncOp::kMbarrierWait || site.op == SyncOp::kClusterWait ||
         (isa::info(site.op).rendezvous >= Rendezvous::kWarp && site.op != SyncOp::kTmemFree);
}

void load_words(HookWriter& out, const Probe& probe) {
  if (probe.site.is_access() && out.traces()) return load_row(out, probe);
  for (size_t i = 0; i < probe.words.size(); ++i) out.load_word(cat("%wl_w", i), probe.words[i]);
}

void check_before(HookWriter& out, const Probe& probe) {
  const Site& site = probe.site;
  const Rendezvous rendezvous = isa::info(site.op).rendezvous;
  const bool only_reads_global = site.space == ptx::Space::kGlobal && !site.writes() && !site.is_strong;
  if (rendezvous != Rendezvous::kWarpgroup && site.op != SyncOp::kWarpMma && !only_reads_global) delay(out, site);
  if (rendezvous == Rendezvous::kMask) check_caller_in_mask(out, site);
  if (!is_recorded_after(site)) trace(out, probe);
  if (may_block(site.op)) announce_blocking(out, site);
}

void check_after(HookWriter& out, const Probe& probe) {
  const Site& site = probe.site;
  if (isa::info(site.op).rendezvous >= Rendezvous::kWarp) {
    out.line("setp.ne.u32 %wl_p, %wl_t2, %wl_t1");
    report_lanes_if_faulty(out, site);
  }
  if (may_block(site.op)) announce_running(out);
  if (site.op == SyncOp::kMbarrierWait) {
    out.line("and.b32 %wl_w1, %wl_w1, 1");
    out.line("or.b32 %wl_w0, %wl_w0, %wl_w1");
  }
  if (site.op == SyncOp::kTmemAllocate) out.line("@%wl_runs ld.volatile.shared.u32 %wl_w1, [%wl_w1]");
  if (is_recorded_after(site)) trace(out, probe);
  if (site.kind == Site::Kind::kAtomic && !probe.result.empty()) trace_return(out, probe);
}

size_t words_to_keep(const Probe& probe) { return probe.site.is_access() || probe.run ? 3 : probe.words.size(); }
std::string kept_guard(const Probe& probe) { return cat("%wl_ran", probe.instruction); }
std::string kept_words(const Probe& probe) {
  return cat("%wl_kept", probe.run ? probe.run->first_instruction : probe.instruction, "_w");
}
bool is_follower(const Probe& probe) { return probe.run && probe.site.followers == 0; }

}  // namespace

std::string prologue(HookWriter& out) {
  out.line(".reg .b32 %wl_status, %wl_log, %wl_passed, %wl_published_at");
  out.open(nullptr);
  find_status(out);
  if (!out.function().is_kernel) {
    keep_table(out);
    pass_state(out, false);
  } else {
    start_thread(out);
    if (out.traces()) {
      find_whether_new(out);
      start_trace(out);
    }
  }
  return '\n' + out.close();
}

std::string around(HookWriter& out, const Probe& probe, std::string_view original) {
  const Site& site = probe.site;
  out.open(&out.function().body[probe.instruction]);
  if (site.kind == Site::Kind::kTrap) {
    report_trap(out, site);
    out.text(original);
    return out.close();
  }
  const bool needs_words_later = blocks(site.op) || site.polls || is_recorded_after(site);
  if (needs_words_later) load_words(out, probe);
  if (out.traces()) {
    if (may_block(site.op)) out.line("setp.ne.u32 %wl_leads, 0, 0");
    out.if_traced([&] {
      if (!needs_words_later) load_words(out, probe);
      check_before(out, probe);
    });
  }
  if (blocks(site.op)) announce_blocking(out, site);

  out.text(original);

  const bool needs_whole_warp = isa::info(site.op).rendezvous >= Rendezvous::kWarp;
  if (blocks(site.op)) announce_running(out);
  if (site.op == SyncOp::kMbarrierWait) after_try_wait(out, probe);
  if (out.traces() && needs_whole_warp) find_lanes_of_instruction(out);
  if (out.traces() && (needs_whole_warp || is_recorded_after(site) || may_block(site.op) || !probe.result.empty()))
    out.if_traced([&] { check_after(out, probe); });
  if (site.polls) after_spin(out, probe);
  return out.close();
}

std::string declare_kept_words(const Probe& probe) {
  if (is_follower(probe)) return {};
  return cat("\n\t.reg .pred ", kept_guard(probe), ";\n\t.reg .b32 ", kept_words(probe), '<', words_to_keep(probe) + 1,
             ">;");
}

std::string keep_words(HookWriter& out, const Probe& probe, std::string_view original) {
  out.open(&out.function().body[probe.instruction]);
  load_words(out, probe);
  if (probe.run) {
    keep_operands_of_run(out, probe, kept_words(probe), probe.run->first_operand);
  } else {
    out.line("mov.pred ", kept_guard(probe), ", %wl_runs");
    for (size_t i = 0; i < words_to_keep(probe); ++i) out.line("mov.u32 ", kept_words(probe), i, ", %wl_w", i);
  }
  out.text(original);
  return out.close();
}

std::string trace_kept_words(HookWriter& out, std::span<const Probe> probes) {
  out.open(nullptr);
  out.if_traced([&] {
    for (size_t index = 0; index < probes.size(); index += probes[index].site.followers + 1) {
      const Probe& probe = probes[index];
      if (probe.run) {
        const Probe& last = probes[index + probe.site.followers];
        trace_run(out, probe, kept_words(probe), last.run.value_or(Probe::Run{}).first_operand + last.site.operands);
        continue;
      }
      out.line("mov.pred %wl_runs, ", kept_guard(probe));
      for (size_t i = 0; i < words_to_keep(probe); ++i) out.line("mov.u32 %wl_w", i, ", ", kept_words(probe), i);
      trace(out, probe);
    }
  });
  return out.close();
}

std::string around_call(HookWriter& out, const ptx::Instruction& call, std::string_view original) {
  out.open(&call);
  pass_state(out, true);
  out.text(original);
  pass_state(out, false);
  return out.close();
}

std::string leave(HookWriter& out, const ptx::Instruction& instruction, std::string_view opcode) {
  out.open(&instruction);
  if (out.function().is_kernel || opcode == "exit") {
    if (out.traces()) out.if_traced([&] { trace_exit(out); });
    announce_exit(out);
  } else {
    pass_state(out, true);
  }
  out.line(instruction.guard ? "@%wl_runs " : "", opcode);
  return out.close();
}

}  // namespace warplint::verify
