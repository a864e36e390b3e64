"""Correct inputs of any size, each of which grows in one way."""

from collections.abc import Callable
from dataclasses import dataclass

Files = dict[str, str]
"""Texts by the names of their files."""

HEAD = ".version 8.0\n.target sm_90a\n.address_size 64\n"

PIPELINE = """\
  .reg .b32 %step, %stage, %parity, %full, %slot;
  setp.ne.u32 %p, %tid_x, 0;
  @%p bra READY;
  mbarrier.init.shared.b64 [barriers], 32;
  mbarrier.init.shared.b64 [barriers+8], 32;
  mbarrier.init.shared.b64 [barriers+16], 32;
  mbarrier.init.shared.b64 [barriers+24], 32;
READY:
  bar.sync 0;
  mov.u32 %step, 0;
STEP:
  setp.ge.s32 %p, %step, %n;
  @%p bra DONE;
  and.b32 %stage, %step, 1;
  bfe.u32 %parity, %step, 1, 1;
  mov.u32 %full, barriers;
  mad.lo.u32 %full, %stage, 8, %full;
  and.b32 %slot, %own, -129;
  mad.lo.u32 %slot, %stage, 128, %slot;
  add.u32 %step, %step, 1;
  setp.ge.u32 %p, %tid_x, 32;
  @%p bra CONSUME;
  xor.b32 %parity, %parity, 1;
PRODUCE:
  mbarrier.try_wait.parity.shared.b64 %p, [%full+16], %parity;
  @!%p bra PRODUCE;
  st.shared.u32 [%slot], %step;
  mbarrier.arrive.shared.b64 _, [%full];
  bra STEP;
CONSUME:
  mbarrier.try_wait.parity.shared.b64 %p, [%full], %parity;
  @!%p bra CONSUME;
  ld.shared.u32 %x, [%slot];
  mbarrier.arrive.shared.b64 _, [%full+16];
  bra STEP;
DONE:
"""

SOURCE_HEAD = """\
template <int Seed>
__device__ unsigned exchange(unsigned* tile, unsigned x) {
  tile[threadIdx.x] = x * Seed;
  __syncthreads();
  for (int distance = 1; distance < 32; distance *= 2) x += __shfl_xor_sync(~0u, x, distance);
  x += tile[threadIdx.x ^ 32];
  __syncthreads();
  return x;
}
"""


def kernel(name: str, body: str) -> str:
    """Two warps. What the body leaves in %x picks a barrier, so the search cannot leave it out."""
    return f"""\
.visible .entry {name}(.param .u32 n) .reqntid 64 {{
  .shared .align 256 .b8 tile[256];
  .shared .align 8 .b8 barriers[32];
  .reg .pred %p;
  .reg .b32 %n, %x, %tid_x, %own, %other;
  ld.param.u32 %n, [n];
  mov.u32 %tid_x, %tid.x;
  mov.u32 %x, %tid_x;
  mov.u32 %own, tile;
  mad.lo.u32 %own, %tid_x, 4, %own;
  xor.b32 %other, %own, 128;
{body}
  ret;
}}
"""


def one_kernel(count: int, piece: Callable[[int], str]) -> Files:
    meet = "\n  and.b32 %x, %x, 0;\n  bar.sync %x;"
    return {"k.ptx": HEAD + kernel("k", "\n".join(map(piece, range(count))) + meet)}


def source_kernel(name: str, seeds: range) -> str:
    calls = "".join(f"  x = exchange<{seed}>(tile, x);\n" for seed in seeds)
    return (
        f"__global__ void __launch_bounds__(64) {name}(unsigned* out) {{\n"
        f"  __shared__ unsigned tile[64];\n  unsigned x = threadIdx.x;\n{calls}  out[threadIdx.x] = x;\n}}\n"
    )


def kernels(count: int) -> Files:
    return {"k.ptx": HEAD + "".join(kernel(f"k{i}", PIPELINE) for i in range(count))}


def source_kernels(count: int) -> Files:
    return {"k.cu": SOURCE_HEAD + "".join(source_kernel(f"k{i}", range(i, i + 1)) for i in range(count))}


def units(count: int) -> Files:
    return {f"{i}.ptx": HEAD + kernel(f"k{i}", PIPELINE) for i in range(count)}


def straight_line(count: int) -> Files:
    return one_kernel(count, lambda i: f"  .reg .b32 %v{i}; add.u32 %v{i}, %x, {i}; xor.b32 %x, %v{i}, %tid_x;")


def branches(count: int) -> Files:
    return one_kernel(count, lambda i: f"  setp.lt.u32 %p, %tid_x, {i % 64}; @%p bra L{i}; add.u32 %x, %x, {i}; L{i}:")


def loops(count: int) -> Files:
    loop = "  .reg .b32 %i{0}; mov.u32 %i{0}, 0; L{0}: add.u32 %x, %x, %i{0}; add.u32 %i{0}, %i{0}, 1;"
    return one_kernel(count, lambda i: f"{loop} setp.lt.u32 %p, %i{{0}}, 3; @%p bra L{{0}};".format(i))


def sites(count: int) -> Files:
    return one_kernel(
        count, lambda _: "  st.shared.u32 [%own], %x; bar.sync 0; ld.shared.u32 %x, [%other]; bar.sync 0;"
    )


def source_calls(count: int) -> Files:
    return {"k.cu": SOURCE_HEAD + source_kernel("k", range(count))}


@dataclass(frozen=True)
class Growth:
    name: str
    files: Callable[[int], Files]
    count: int
    """The smaller size. It is large enough to stand out from the start-up, and to outgrow the caches."""


GROWTHS = [
    Growth("kernels", kernels, 200),
    Growth("kernels in source", source_kernels, 400),
    Growth("units", units, 100),
    Growth("straight line", straight_line, 40_000),
    Growth("branches", branches, 20_000),
    Growth("loops", loops, 20_000),
    Growth("sites", sites, 6_000),
    Growth("calls in source", source_calls, 600),
]
