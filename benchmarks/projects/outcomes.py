"""Runs warplint on a unit, and keeps what the benchmark compares and counts."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from units import LONGEST_NAME, Unit

MOST_SECONDS = 600


@dataclass
class Outcome:
    """Only kernels with synchronization are counted, once for each target."""

    clean: int = 0
    with_findings: int = 0
    incomplete: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)  # warnings and errors, as "LEVEL: CHECK at FILE:LINE"
    failure: str = ""

    @property
    def kernels(self) -> int:
        return self.clean + self.with_findings + len(self.incomplete)

    def lines(self) -> list[str]:
        counts = f"{self.clean} clean, {self.with_findings} with findings"
        return [self.failure or counts, *(f"incomplete: {kernel}" for kernel in self.incomplete), *self.findings]


def timed(command: list[str | Path], output: Path) -> float:
    """The processor time of a command and its children. Standard error goes to a file beside `output`."""
    with output.open("w") as out, output.with_suffix(".err").open("w") as errors:
        usage = os.wait4(subprocess.Popen(command, stdout=out, stderr=errors).pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def outcome_of(run: dict[str, Any]) -> Outcome:
    outcome = Outcome()
    for kernel in run["properties"]["kernels"]:
        if kernel["verdict"] == "incomplete":
            outcome.incomplete.append(f"{kernel['name'][:LONGEST_NAME]}: {kernel['reason']}")
        elif kernel["verdict"] == "findings":
            outcome.with_findings += 1
        elif kernel["sitesTotal"] > 0:
            outcome.clean += 1
    for result in run["results"]:
        place = result["locations"][0]["physicalLocation"]
        line = f"{Path(place['artifactLocation']['uri']).name}:{place['region']['startLine']}"
        if result["level"] != "note":
            outcome.findings.append(f"{result['level']}: {result['ruleId']} at {line}")
    outcome.findings = sorted(set(outcome.findings))
    for notification in run["invocations"][0].get("toolExecutionNotifications", []):
        if notification["level"] == "error":
            text = notification["message"]["text"]
            outcome.failure = "does not compile alone" if "nvcc cannot compile" in text else "not analyzed"
    return outcome


def lint(tool: Path, unit: Unit, log: Path) -> tuple[Outcome, float]:
    """Gives the outcome and the seconds, and leaves the SARIF in `log`."""
    log.parent.mkdir(parents=True, exist_ok=True)
    options = ["-j1", "--no-cache", "--format=sarif", f"--max-time={MOST_SECONDS}"]
    seconds = timed([tool, *options, unit.file, *(["--", *unit.flags] if unit.flags else [])], log)
    return outcome_of(json.loads(log.read_text())["runs"][0]), seconds


def compile_seconds(unit: Unit) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, "unit.o")
        seconds = timed(["nvcc", "-c", "-w", *unit.flags, unit.file, "-o", built], Path(scratch, "log"))
        if not built.exists():
            raise RuntimeError(f"nvcc cannot compile {unit.file}: {Path(scratch, 'log.err').read_text()}")
    return seconds
