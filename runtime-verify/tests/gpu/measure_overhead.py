"""Times whole programs that launch in a loop: plain, checked, with every launch checked, and under racecheck."""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import SKIPPED, Workshop, execute, has_hopper_gpu

# racecheck runs one kernel at a time, so it would wait for the watchdog. Each loop passes under that first.
UNWATCHED = {"KERNELS_WATCHDOG_SECONDS": "0"}


@dataclass(frozen=True)
class Loop:
    arguments: tuple[str, str, str]
    launches: int
    slow_launches: int  # With every launch checked.
    racecheck_launches: int


LOOPS = (
    Loop(("attention", "16", "2048"), 500, 100, 20),
    Loop(("gemm", "4096", "0"), 500, 100, 20),
    Loop(("small", "64", "-1"), 50_000, 10_000, 1000),
)


@dataclass(frozen=True)
class Timing:
    process: float
    loop: float
    checksum: str


def measure(command: Sequence[str | Path], loop: Loop, launches: int, repeats: int = 1) -> Timing:
    """The run with the median time."""
    timings = []
    for _ in range(repeats):
        start = time.monotonic()
        done = execute([*command, *loop.arguments, str(launches)], UNWATCHED)
        assert done.status == 0, done
        timings.append(Timing(time.monotonic() - start, float(done.printed("seconds")), done.printed("checksum")))
    return sorted(timings, key=lambda one: one.process)[repeats // 2]


def measure_loop(verify: Path, programs: dict[str, Path], loop: Loop, repeats: int) -> None:
    print(" ".join(loop.arguments))
    for level in ("check", "ptx"):  # The driver keeps what it compiles.
        start = time.monotonic()
        watched = execute([verify, "run", "--", programs[level], *loop.arguments, "2"])
        assert watched.status == 0, watched
    print(f"  the first run that adds hooks on load takes {time.monotonic() - start:.1f} s")
    plain = measure([programs["plain"]], loop, loop.launches, repeats)

    def show(name: str, timing: Timing, launches: int) -> None:
        assert timing.checksum == plain.checksum, name
        row = f"  {name:22}{launches:6} launches: process {timing.process:7.3f} s, loop {timing.loop:7.3f} s"
        row += f", {timing.loop / launches * 1e3:9.4f} ms a launch"
        if launches == loop.launches:
            row += f"; {timing.process / plain.process:.2f}x and {timing.loop / plain.loop:.2f}x"
        print(row, flush=True)

    show("plain", plain, loop.launches)
    for name, level in (("built with hooks", "check"), ("hooks added on load", "ptx")):
        show(name, measure([verify, "run", "--", programs[level]], loop, loop.launches, repeats), loop.launches)
    every: list[str | Path] = [verify, "run", "--launches=all", "--", programs["check"]]
    show("--launches=all", measure(every, loop, loop.slow_launches), loop.slow_launches)
    if shutil.which("compute-sanitizer"):
        racecheck: list[str | Path] = ["compute-sanitizer", "--tool=racecheck", programs["plain"]]
        show("racecheck", measure(racecheck, loop, loop.racecheck_launches), loop.racecheck_launches)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verify", type=Path, help="the program warplint-verify")
    parser.add_argument("--repeats", type=int, default=3, help="how often the quick runs are made")
    options = parser.parse_args()
    if not has_hopper_gpu():
        print("skipped: there is no Hopper GPU")
        return SKIPPED
    print(execute(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]).output, end="")
    levels = ("plain", "check", "ptx")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        shop = Workshop(options.verify.resolve(), Path(folder), None)
        programs = dict(zip(levels, pool.map(lambda level: shop.build_loops(level).path, levels), strict=True))
        for loop in LOOPS:
            measure_loop(shop.verify, programs, loop, options.repeats)
    return 0


if __name__ == "__main__":
    sys.exit(main())
