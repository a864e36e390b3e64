#!/usr/bin/env python3
"""Measures warplint's processor time and peak memory beside nvcc and clang-tidy, and how they grow with the input."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean

from growth import GROWTHS, Files

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SECTIONS = ("gemm", "preamble", "small", "growth")
GEMM = HERE / "gemm.cu"
MOST_SHARES = {"warplint, cold": 0.7, "warplint, from PTX": 0.05, "warplint, from the cache": 0.005}
MOST_SMALL_SECONDS = 1.5
MOST_GROWTH = 12
RUNS_OF_SHORT_COMMAND = 5
SHORT_SECONDS = 10
GROWTH_ROUNDS = 3

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:8.2f} s {self.mebibytes:6.0f} MiB"


def median(costs: Sequence[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]


def mean(costs: Sequence[Cost]) -> Cost:
    return Cost(fmean(cost.seconds for cost in costs), fmean(cost.mebibytes for cost in costs))


class Benchmark:
    def __init__(self, build: Path, program: Path, scratch: Path, repeats: int) -> None:
        self.settings = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))
        # With one job, one process works at a time, and its peak is that of the run.
        self.warplint: Command = [program, "-j1"]
        self.llvm = Path(self.settings["LLVM_DIR"]).parents[2] / "bin"
        self.flags = ["-std=c++17", "-O3", "-DNDEBUG", "-w", f"-I{self.settings['WARPLINT_CUTLASS_INCLUDE']}"]
        self.scratch = scratch
        self.repeats = repeats
        self.misses = 0
        os.environ["WARPLINT_CACHE_DIR"] = str(scratch / "cache")

    def run(self, command: Command) -> Cost:
        """User and system time of the command and its children, and the peak of the largest of them."""
        log = self.scratch / "log"
        with log.open("w") as out:
            redirections = [(os.POSIX_SPAWN_DUP2, out.fileno(), stream) for stream in (1, 2)]
            _, status, usage = os.wait4(
                os.posix_spawn(command[0], (*command,), os.environ, file_actions=redirections), 0
            )
        if status != 0:
            sys.exit(f"{command[0]} failed on {command[-1]}:\n{log.read_text()[-4000:]}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def measure(self, command: Command) -> Cost:
        """Short commands vary the most, so they run more often."""
        costs = [self.run(command) for _ in range(self.repeats)]
        while len(costs) < RUNS_OF_SHORT_COMMAND and sum(cost.seconds for cost in costs) < SHORT_SECONDS:
            costs.append(self.run(command))
        return median(costs)

    def show(self, line: str, target: str = "", is_met: bool = True) -> None:
        self.misses += not is_met
        print(line, *([f" {'meets' if is_met else 'MISSES'} {target}"] if target else []), flush=True)

    def gemm(self) -> None:
        source, ptx = GEMM, self.scratch / "gemm.ptx"
        flags = [*self.flags, "-gencode=arch=compute_90a,code=sm_90a", "--expt-relaxed-constexpr"]
        nvcc = [self.settings["CMAKE_CUDA_COMPILER"], *flags]
        checks = "--config={Checks: '-*,bugprone-*'}"
        long: dict[str, Command] = {
            "nvcc -c": [*nvcc, "-c", "-o", self.scratch / "gemm.o", source],
            "clang-tidy": [self.llvm / "clang-tidy", checks, source, "--", *self.clang_flags()],
            "warplint, cold": [*self.warplint, "--no-cache", source, "--", *flags],
        }
        short: dict[str, Command] = {
            "warplint, from PTX": [*self.warplint, "--no-cache", ptx],
            "warplint, from the cache": [*self.warplint, source, "--", *flags],
        }
        self.run([*nvcc, "-ptx", "-lineinfo", "-o", ptx, source])
        self.run(short["warplint, from the cache"])
        # The short commands run between the long ones, so that one slow spell of the machine cannot decide them.
        commands = long | short
        costs: dict[str, list[Cost]] = {name: [] for name in commands}
        for name in [*short, *(name for turn in long for name in (turn, *short, *short))] * self.repeats:
            costs[name].append(self.run(commands[name]))

        base = median(costs["nvcc -c"])
        for name in commands:
            cost, most = median(costs[name]), MOST_SHARES.get(name)
            time, memory = cost.seconds / base.seconds, cost.mebibytes / base.mebibytes
            line = f"{name:26}{cost}  {time:6.3f} of the time, {memory:4.2f} of the memory"
            self.show(line, f"{most} and less memory" if most else "", not most or (time <= most and memory < 1))

    def clang_flags(self) -> list[str]:
        """For the device side alone, which is what warplint reads."""
        toolkit = self.settings["WARPLINT_CUDA_ROOT"]
        # Clang includes this header of cuRAND, which the toolkit may lack.
        (self.scratch / "curand_mtgp32_kernel.h").touch()
        return [
            *self.flags,
            *("--cuda-device-only", "--cuda-gpu-arch=sm_90a", f"--cuda-path={toolkit}", "--no-cuda-version-check"),
            *("-isystem", f"{toolkit}/include/cccl", "-idirafter", str(self.scratch)),
            *("-D__CUDACC_VER_MAJOR__=13", "-D__CUDACC_VER_MINOR__=0"),
        ]

    def preamble(self) -> None:
        """What Clang saves on the GEMM once all its headers are precompiled."""
        headers, precompiled = self.scratch / "headers.cu", self.scratch / "headers.pch"
        headers.write_text("".join(re.findall(r"^#include.*\n", GEMM.read_text(), re.MULTILINE)))
        clang: Command = [self.llvm / "clang++", *self.clang_flags()]
        made = self.run(
            [*clang, "-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates", "-o", precompiled, headers]
        )
        plain = self.measure([*clang, "-fsyntax-only", GEMM])
        ahead = self.measure([*clang, "-fsyntax-only", "-include-pch", precompiled, GEMM])
        self.show(f"{'Clang, parsing':26}{plain}")
        self.show(f"{'making a preamble':26}{made}  {precompiled.stat().st_size >> 20} MiB on disk")
        self.show(f"{'parsing after it':26}{ahead}  {ahead.seconds / plain.seconds:6.3f} of the time")

    def small(self) -> None:
        cost = self.measure(
            [*self.warplint, "--no-cache", ROOT / "fixtures/corpus/hopper-pipeline.cu", "--", "-arch=sm_90a"]
        )
        self.show(f"{'a small kernel, cold':26}{cost}", f"{MOST_SMALL_SECONDS} s", cost.seconds < MOST_SMALL_SECONDS)

    def lint_command(self, files: Files) -> Command:
        """A run that is not clean fails, so a search that gives up does not pass for a quick one."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, text in files.items():
            (folder / name).write_text(text)
        return [*self.warplint, "--no-cache", folder, "--", "-arch=sm_90a"]

    def growth(self, glob: str) -> None:
        for growth in (growth for growth in GROWTHS if fnmatch(growth.name, glob)):
            commands = [self.lint_command(growth.files(count)) for count in (2, growth.count, 10 * growth.count)]
            # A long run averages the slow spells of the machine, so ten small ones around it have to do the same.
            turns = [0, *[1] * 5, 2, *[1] * 5] * max(self.repeats, GROWTH_ROUNDS)
            costs = [(turn, self.run(commands[turn])) for turn in turns]
            start, small, large = (mean([cost for turn, cost in costs if turn == size]) for size in range(3))
            time = (large.seconds - start.seconds) / (small.seconds - start.seconds)
            # Peaks do not add: what the start-up has freed is used again.
            memory = large.mebibytes / small.mebibytes
            line = f"{f'{growth.name}, {growth.count}':26}{small}  tenfold:{large}  {time:5.1f} and {memory:4.1f} times"
            self.show(line, str(MOST_GROWTH), max(time, memory) <= MOST_GROWTH)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SECTIONS, action="append", help="run this section; may be repeated")
    parser.add_argument("--growth", default="*", help="a glob over the names in growth.py")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--program", type=Path, help="another warplint than that of the build")
    parser.add_argument("--repeats", type=int, default=1, help="the fewest runs of each command")
    args = parser.parse_args()
    if not (args.build / "CMakeCache.txt").exists():
        sys.exit(f"{args.build} holds no build; run scripts/build")

    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(args.build, args.program or args.build / "bin/warplint", Path(scratch), args.repeats)
        sections = args.only or SECTIONS
        if "gemm" in sections:
            benchmark.gemm()
        if "preamble" in sections:
            benchmark.preamble()
        if "small" in sections:
            benchmark.small()
        if "growth" in sections:
            benchmark.growth(args.growth)
    return 1 if benchmark.misses else 0


if __name__ == "__main__":
    sys.exit(main())
