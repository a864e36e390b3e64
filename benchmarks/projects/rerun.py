#!/usr/bin/env python3
"""Run warplint on projects from PyPI, and show what changed against results.json. docs/projects.md has the method."""

import argparse
import difflib
import json
import os
import shutil
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from faults import Fault, draw_faults, planted
from figures import print_faults, print_outcomes
from outcomes import Outcome, compile_seconds, lint
from packages import Packages
from units import PROJECTS, Part, Unit, drawn

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"
RESULTS = HERE / "results.json"
RESULTS_VERSION = 2
# A fault costs a run over all kernels of its unit.
MOST_KERNELS_FOR_FAULTS = 16


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.changes = 0
        stored = json.loads(RESULTS.read_text())
        if stored["version"] != RESULTS_VERSION:
            sys.exit(f"{RESULTS} has version {stored['version']}; this script reads version {RESULTS_VERSION}")
        self.outcomes = {name: Outcome(**fields) for name, fields in stored["units"].items()}
        self.reported: dict[str, bool] = stored["faults"]

    def store(self) -> None:
        if not self.options.update:
            return
        units = {
            name: {key: value for key, value in asdict(outcome).items() if value}
            for name, outcome in self.outcomes.items()
        }
        results = {"version": RESULTS_VERSION, "units": units, "faults": self.reported}
        RESULTS.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")

    def lint(self, unit: Unit, name: str) -> tuple[Outcome, float]:
        return lint(self.options.tool, unit, self.options.work / "logs" / f"{name}.sarif")

    def show_change(self, name: str, old: list[str], new: list[str]) -> None:
        changes = [line for line in difflib.ndiff(old, new) if line[0] in "+-"]
        if changes:
            print(name, *changes, sep="\n  ", flush=True)
            self.changes += 1

    def run_units(self, units: list[Unit], pool: ThreadPoolExecutor) -> None:
        def run(unit: Unit) -> tuple[Outcome, float | None]:
            outcome, seconds = self.lint(unit, unit.name)
            is_timed = self.options.times and unit.flags and not outcome.failure
            return outcome, seconds / compile_seconds(unit) if is_timed else None

        ratios: dict[str, list[float]] = {}
        for unit, (outcome, ratio) in zip(units, pool.map(run, units), strict=True):
            accepted = self.outcomes.get(unit.name)
            self.show_change(unit.name, accepted.lines() if accepted else [], outcome.lines())
            self.outcomes[unit.name] = outcome
            self.store()
            if ratio is not None:
                ratios.setdefault(unit.project, []).append(ratio)
        for project, own in ratios.items():
            spread = f"from {min(own):.2f} to {max(own):.2f}"
            print(f"{project}: the median unit takes {statistics.median(own):.2f} of its compile; {spread}")

    def run_faults(self, faults: list[Fault], pool: ThreadPoolExecutor) -> None:
        def is_reported(fault: Fault) -> bool:
            with planted(fault) as unit:
                return bool(self.lint(unit, f"faults/{fault.lot[:8]}")[0].findings)

        for fault, result in zip(faults, pool.map(is_reported, faults), strict=True):
            words = {True: ["reported"], False: ["not reported"], None: []}
            self.show_change(fault.name, words[self.reported.get(fault.name)], words[result])
            self.reported[fault.name] = result
            self.store()

    def takes_faults(self, unit: Unit) -> bool:
        outcome = self.outcomes.get(unit.name, Outcome())
        is_clean = not outcome.failure and outcome.clean == outcome.kernels
        return bool(unit.flags) and is_clean and 0 < outcome.kernels <= MOST_KERNELS_FOR_FAULTS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("units", nargs="?", default="*", help="a glob, such as 'vllm/*' or '*/triton*'")
    parser.add_argument("--part", type=Part, choices=list(Part), default=Part.TUNING)
    parser.add_argument("--all", action="store_true", help="every unit of the part, and not just its sample")
    parser.add_argument("--faults", type=int, default=0, metavar="N", help="plant N faults in clean units instead")
    parser.add_argument("--times", action="store_true", help="compare each unit's time with that of nvcc -c")
    parser.add_argument("--stored", action="store_true", help="lint nothing, and count the accepted results")
    parser.add_argument("--update", action="store_true", help="accept the new results")
    parser.add_argument("--tool", type=Path, default=BUILD / "bin/warplint")
    parser.add_argument("--work", type=Path, default=BUILD / "projects", help="where packages and logs are kept")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    for program in (options.tool, "nvcc"):
        if shutil.which(program) is None:
            parser.error(f"cannot run '{program}'")
    return options


def chosen_units(options: argparse.Namespace) -> list[Unit]:
    packages = Packages(options.work)
    units = [
        unit
        for name, project in PROJECTS.items()
        if fnmatch(name, options.units.split("/")[0])
        for unit in drawn(project, options.part, packages)[: None if options.all else project.samples[options.part]]
        if fnmatch(unit.name, options.units)
    ]
    return units or sys.exit(f"no unit matches '{options.units}'; names start with {'/, '.join(PROJECTS)}/")


def main() -> int:
    options = parse_options()
    benchmark = Benchmark(options)
    units = chosen_units(options)
    faults = draw_faults(list(filter(benchmark.takes_faults, units)), options.faults)
    with ThreadPoolExecutor(options.jobs) as pool:
        if options.faults and not options.stored:
            benchmark.run_faults(faults, pool)
        elif not options.stored:
            benchmark.run_units(units, pool)
    if options.faults:
        names = [fault.name for fault in faults if fault.name in benchmark.reported]
        print_faults({name: benchmark.reported[name] for name in names})
    else:
        print_outcomes({unit.name: benchmark.outcomes[unit.name] for unit in units if unit.name in benchmark.outcomes})
    print(f"\n{benchmark.changes} changed")
    return 1 if benchmark.changes and not options.update else 0


if __name__ == "__main__":
    sys.exit(main())
