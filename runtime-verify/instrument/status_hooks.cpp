#include "runtime-verify/instrument/status_hooks.h"

#include <cstddef>
#include <utility>

#include "analyzer/model/lanes.h"

namespace warplint::verify {
namespace {

using isa::Rendezvous;

constexpr uint32_t kCyclesBetweenPublications = 1 << 20;
constexpr uint32_t kWriteBackNanoseconds = 2000;

/// Leaves the volume of `extent` in %wl_t4.
void linear_index(HookWriter& out, std::string_view to, std::string_view index, std::string_view extent) {
  out.line("mov.u32 ", to, ", 0");
  out.line("mov.u32 %wl_t4, 1");
  for (const char axis : {'x', 'y', 'z'}) {
    out.line("mov.u32 %wl_t3, %", index, '.', axis);
    out.line("mad.lo.u32 ", to, ", %wl_t3, %wl_t4, ", to);
    out.line("mov.u32 %wl_t3, %", extent, '.', axis);
    out.line("mul.lo.u32 %wl_t4, %wl_t4, %wl_t3");
  }
}

void publish_spin(HookWriter& out, const Site& site, std::string_view predicate) {
  out.line("mov.u32 %wl_t3, %clock");
  out.point_at_status();
  out.line('@', predicate, " st.volatile.global.v4.u32 [%wl_a], {", site.id, ", %wl_w0, %wl_w1, %wl_t3}");
}

/// A load of a live mbarrier is stale, and ending its life writes its state back. So this waits for the verdict of a
/// hang, after which the kernel is lost anyway.
void reveal_mbarrier(HookWriter& out) {
  out.line("ld.const.u64 %wl_b, ", config(offsetof(Config, device_state)));
  out.line("ld.volatile.global.u32 %wl_t0, [%wl_b+", offsetof(DeviceMemory, state.has_hung), ']');
  out.line("setp.eq.u32 %wl_p, %wl_t0, 0");
  out.line("@%wl_p bra $wl_published");
  out.line("mbarrier.inval.shared.b64 [%wl_w0]");
  out.line("nanosleep.u32 ", kWriteBackNanoseconds);
  out.line("ld.volatile.shared.u64 %wl_b, [%wl_w0]");
  out.line("st.volatile.global.u64 ", status(offsetof(Status, mbarrier)), ", %wl_b");
}

}  // namespace

void find_status(HookWriter& out) {
  out.line("mov.u32 %wl_t0, %smid");
  out.line("mov.u32 %wl_t1, %warpid");
  out.line("mov.u32 %wl_t2, %laneid");
  out.line("ld.const.u64 %wl_a, ", config(offsetof(Config, device_state)));
  out.line("setp.ne.u64 %wl_p, %wl_a, 0");
  out.line("setp.lt.and.u32 %wl_p, %wl_t0, ", kMostMultiprocessors, ", %wl_p");
  out.line("setp.lt.and.u32 %wl_p, %wl_t1, ", kWarpSlots, ", %wl_p");
  out.line("mad.lo.u32 %wl_t0, %wl_t0, ", kWarpSlots, ", %wl_t1");
  out.line("mad.lo.u32 %wl_t0, %wl_t0, ", kWarpSize, ", %wl_t2");
  out.line("mad.lo.u32 %wl_t0, %wl_t0, ", sizeof(Status), ", ", offsetof(DeviceMemory, state.statuses));
  out.line("selp.u32 %wl_status, %wl_t0, 0, %wl_p");
  out.line("mov.u32 %wl_log, 0");
  out.line("mov.u32 %wl_passed, 0");
  out.line("mov.u32 %wl_published_at, %clock");
}

void start_thread(HookWriter& out) {
  linear_index(out, "%wl_w3", "tid", "ntid");
  out.line("mov.u32 %wl_t0, ", out.has_clusters() ? "%cluster_nctarank" : "1");
  out.line("mad.lo.u32 %wl_w0, %wl_t0, ", 1U << Shape::kBlocksShift, ", %wl_t4");
  out.line("mov.u32 %wl_t0, ", out.has_clusters() ? "%cluster_ctarank" : "0");
  out.line("mad.lo.u32 %wl_w3, %wl_t0, ", 1U << Thread::kRankShift, ", %wl_w3");
  linear_index(out, "%wl_w2", out.has_clusters() ? "clusterid" : "ctaid", out.has_clusters() ? "nclusterid" : "nctaid");
  out.line("mov.u64 %wl_b, %gridid");
  out.line("cvt.u32.u64 %wl_w1, %wl_b");
  out.line("mov.u32 %wl_w4, %wl_t4");
  out.line("mov.u32 %wl_t1, %clock");
  out.point_at_status();
  out.line("@%wl_p st.volatile.global.v4.u32 ", status(offsetof(Status, kernel)), ", {", out.table().sites.front().id,
           ", %wl_w1, %wl_w3, %wl_w2}");
  out.line("@%wl_p st.volatile.global.v4.u32 ", status(offsetof(Status, mbarrier)), ", {0, 0, 0, %wl_w0}");
  out.line("@%wl_p st.volatile.global.v4.u32 [%wl_a], {", kRunning, ", 0, 0, %wl_t1}");

  out.line("or.b32 %wl_t0, %wl_w2, %wl_w3");
  out.line("setp.eq.and.u32 %wl_q, %wl_t0, 0, %wl_p");
  out.line("@%wl_q ld.global.u32 %wl_t0, [", table_symbol(out.function().name), ']');
  out.line("mul.lo.u32 %wl_t0, %wl_t0, ", sizeof(uint32_t));
  out.point_at("%wl_a", offsetof(Config, device_state), "%wl_t0");
  out.line("@%wl_q red.global.add.u32 [%wl_a+", offsetof(DeviceMemory, state.launches), "], 1");
}

void keep_table(HookWriter& out) {
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, never_set)));
  out.line("setp.ne.u32 %wl_p, %wl_t0, 0");
  out.line("@%wl_p ld.global.u32 %wl_passed, [", table_symbol(out.function().name), ']');
}

void pass_state(HookWriter& out, bool saves) {
  out.point_at_status();
  out.line("setp.ne.and.u32 %wl_p, %wl_status, 0, %wl_runs");
  for (const auto& [name, field] :
       {std::pair("%wl_log", offsetof(Status, mbarrier)), std::pair("%wl_passed", offsetof(Status, waits_passed))}) {
    if (saves) {
      out.line("@%wl_p st.volatile.global.u32 ", status(field), ", ", name);
    } else {
      out.line("@%wl_p ld.volatile.global.u32 ", name, ", ", status(field));
    }
  }
}

void announce_blocking(HookWriter& out, const Site& site) {
  out.line("mov.u32 %wl_t2, 0");
  out.line("@%wl_runs activemask.b32 %wl_t2");
  out.line("setp.ne.and.u32 %wl_leads, %wl_status, 0, %wl_runs");
  out.elect_leader("%wl_leads", "%wl_t2");
  out.line("mov.u32 %wl_t1, ", site.operands > 0 ? "%wl_w0" : "0");
  if (isa::info(site.op).rendezvous == Rendezvous::kLiveLanes && site.operands == 2) {
    out.line("mad.lo.u32 %wl_t1, %wl_w1, 256, %wl_w0");
  }
  out.line("mov.u32 %wl_t3, %clock");
  out.point_at_status();
  // ptxas gathers the warp at the top of the instruction's block, and that may be the very place where it hangs. A
  // loop that never repeats keeps the store in a block of its own.
  out.label("$wl_announce");
  out.line("@%wl_leads st.volatile.global.v4.u32 [%wl_a], {", site.id, ", %wl_t1, %wl_t2, %wl_t3}");
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, never_set)));
  out.line("setp.ne.u32 %wl_p, %wl_t0, 0");
  out.line("@%wl_p bra.uni $wl_announce");
}

void announce_running(HookWriter& out) {
  out.point_at_status();
  out.line("@%wl_leads st.volatile.global.u32 [%wl_a], ", kRunning);
}

void announce_exit(HookWriter& out) {
  out.point_at_status();
  out.line("setp.ne.and.u32 %wl_p, %wl_status, 0, %wl_runs");
  out.line("@%wl_p st.volatile.global.u32 [%wl_a], ", kExited);
}

void after_try_wait(HookWriter& out, const Probe& probe) {
  const std::string& passed = probe.result;
  out.line('@', passed, " bra $wl_published");
  // Publishing delays the next try, so a thread does it about twice a millisecond.
  out.line("mov.u32 %wl_t0, %clock");
  out.line("sub.u32 %wl_t1, %wl_t0, %wl_published_at");
  out.line("setp.ge.and.u32 %wl_waits, %wl_t1, ", kCyclesBetweenPublications, ", %wl_runs");
  out.line("setp.ne.and.u32 %wl_waits, %wl_status, 0, %wl_waits");
  out.line("@!%wl_waits bra $wl_published");
  out.line("mov.u32 %wl_published_at, %wl_t0");
  publish_spin(out, probe.site, "%wl_waits");
  out.line("st.volatile.global.u32 ", status(offsetof(Status, waits_passed)), ", %wl_passed");
  if (out.has_clusters()) reveal_mbarrier(out);
  out.label("$wl_published");
  out.line("and.pred %wl_runs, %wl_runs, ", passed);
  out.line("@%wl_runs add.u32 %wl_passed, %wl_passed, 1");
}

void after_spin(HookWriter& out, const Probe& probe) {
  out.load_value("%wl_w1", probe.result_operand());
  out.line("setp.ne.and.u32 %wl_waits, %wl_status, 0, %wl_runs");
  publish_spin(out, probe.site, "%wl_waits");
}

}  // namespace warplint::verify
