#include "runtime-verify/instrument/repeat_hooks.h"

#include <cstddef>
#include <random>

namespace warplint::verify {
namespace {

/// Leaves in %wl_b a sum of all words of the launch, each times a factor of its own.
void hash_launch(HookWriter& out) {
  std::mt19937 factors(out.table().sites.front().id);
  const auto add = [&](const auto&... load) {
    out.line(load...);
    out.line("mad.wide.u32 %wl_b, %wl_t0, ", factors() | 1U << 31 | 1, ", %wl_b");
  };
  out.line("mov.u64 %wl_b, ", uint64_t{factors()} << 31 ^ factors());
  for (const char* extent : {"%ntid", "%nctaid"}) {
    for (const char axis : {'x', 'y', 'z'}) add("mov.u32 %wl_t0, ", extent, '.', axis);
  }
  add("mov.u32 %wl_t0, %wl_w", +kEntryShape);
  add("mov.u32 %wl_t0, %dynamic_smem_size");
  for (const ptx::Variable& parameter : out.function().parameters) {
    uint64_t step = std::min<uint64_t>(std::max(parameter.alignment, parameter.element_size), sizeof(uint32_t));
    while (parameter.size % step != 0) step /= 2;
    for (uint64_t offset = 0; offset < parameter.size; offset += step)
      add("ld.param.u", 8 * step, " %wl_t0, [", parameter.name, '+', offset, ']');
  }
}

bool cancels_clusters(const SiteTable& table) {
  return std::ranges::count(table.sites, isa::SyncOp::kTryCancel, &Site::op) != 0;
}

}  // namespace

void find_whether_new(HookWriter& out) {
  out.line("setp.ne.u32 %wl_logs, %wl_status, 0");
  out.line("ld.const.u32 %wl_t0, ", config(offsetof(Config, checks_repeats)));
  out.line("setp.eq.and.u32 %wl_p, %wl_t0, 0, %wl_logs");
  out.line("@!%wl_p bra $wl_is_decided");

  hash_launch(out);
  out.line("mov.b64 {%wl_t0, %wl_t1}, %wl_b");
  out.line("mad.lo.u32 %wl_t0, %wl_t0, ", kHashFactor, ", %wl_t1");
  out.line("shr.u32 %wl_t1, %wl_t0, ", 32 - kKnownLaunchBits);
  out.line("mul.lo.u32 %wl_t1, %wl_t1, ", sizeof(KnownLaunch));
  out.line("cvt.u32.u64 %wl_t0, %wl_b");
  out.line("shr.u64 %wl_b, %wl_b, 32");
  out.line("cvt.u32.u64 %wl_t2, %wl_b");
  out.line("mad.lo.u32 %wl_t0, %wl_t2, ", kHashFactor, ", %wl_t0");
  out.line("max.u32 %wl_t0, %wl_t0, 1");
  out.point_at("%wl_a", offsetof(Config, device_state), "%wl_t1");
  out.line("add.u64 %wl_a, %wl_a, ", offsetof(DeviceMemory, known_launches));

  out.line(".reg .b64 %wl_own, %wl_started");
  out.line("mov.b64 %wl_own, {%wl_t0, %wl_w", +kEntryGrid, '}');
  out.line("ld.volatile.global.v2.u64 {%wl_b, %wl_started}, [%wl_a]");
  out.line("setp.eq.u64 %wl_p, %wl_b, 0");
  out.line("@%wl_p atom.global.cas.b64 %wl_b, [%wl_a], 0, %wl_own");
  out.line("setp.eq.u64 %wl_p, %wl_b, 0");
  out.line("setp.eq.or.u64 %wl_q, %wl_b, %wl_own, %wl_p");
  // Where clusters are cancelled, the count would never come to its end.
  if (!cancels_clusters(out.table())) {
    out.line("and.b32 %wl_t1, %wl_w", +kEntryShape, ", ", (1U << Shape::kBlocksShift) - 1);
    out.line("shr.u32 %wl_t2, %wl_w", +kEntryShape, ", ", Shape::kBlocksShift);
    out.line("mul.lo.u32 %wl_t1, %wl_t1, %wl_t2");
    out.line("mul.wide.u32 %wl_own, %wl_t1, %wl_w", +kEntryClusters);
    out.line("setp.lt.and.u64 %wl_q, %wl_started, %wl_own, %wl_q");
    out.line("@%wl_q red.global.add.u64 [%wl_a+", offsetof(KnownLaunch, started_threads), "], 1");
  }
  out.line("cvt.u32.u64 %wl_t1, %wl_b");
  out.line("setp.ne.and.u32 %wl_p, %wl_t1, %wl_t0, !%wl_p");
  out.line("or.pred %wl_logs, %wl_p, %wl_q");
  out.label("$wl_is_decided");
}

}  // namespace warplint::verify
