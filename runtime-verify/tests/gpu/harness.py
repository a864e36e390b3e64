"""Builds programs with and without the checker, runs them, and reads the reports."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
KERNELS = ROOT / "kernels"
SKIPPED = 77
# Every program carries a watchdog that traps after five seconds. The checker has to be quicker.
HANG_TIMEOUT = "--timeout=0.7"


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    findings: list[Any]
    kernels: list[Any]

    def checks(self) -> list[str]:
        return [finding["ruleId"] for finding in self.findings]

    def lines(self, source: Path) -> set[int]:
        """The lines of one file that the findings point at."""
        locations = [place for one in self.findings for place in one["locations"] + one["relatedLocations"]]
        physical = [place["physicalLocation"] for place in locations if "physicalLocation" in place]
        return {p["region"]["startLine"] for p in physical if p["artifactLocation"]["uri"].endswith(source.name)}

    def coverage(self) -> str:
        return "; ".join(kernel["coverage"] for kernel in self.kernels if "coverage" in kernel)

    def printed(self, label: str) -> str:
        found = re.search(rf"^{label} (\S+)$", self.output, re.MULTILINE)
        assert found, f"no {label} in: {self}"
        return found[1]

    def __str__(self) -> str:
        parts = [f"status {self.status}", self.output[-600:].strip()]
        for finding in self.findings:
            line = finding["locations"][0].get("physicalLocation", {}).get("region", {}).get("startLine")
            parts.append(f"{line}: {finding['message']['text']} [{finding['ruleId']}] {finding['properties']}")
            parts += [f"  {note['message']['text']}" for note in finding["relatedLocations"]]
        parts += [f"{kernel['name']}: {kernel['reason']}" for kernel in self.kernels if kernel["reason"]]
        return "\n".join(parts)


def execute(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Outcome:
    done = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
        env={**os.environ, **(environment or {})},
        check=False,
    )
    return Outcome(done.returncode, done.stdout, [], [])


def has_hopper_gpu() -> bool:
    try:
        return execute(["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]).output.startswith("9.0")
    except FileNotFoundError:
        return False


@dataclass(frozen=True)
class Program:
    path: Path
    diagnostics: set[str]  # The numbers of ptxas's remarks on wgmma and setmaxnreg.


class Workshop:
    def __init__(self, verify: Path, folder: Path, cutlass: Path | None) -> None:
        self.verify = verify
        self.folder = folder
        self.cutlass = cutlass
        self.watchdog = self.build("plain", ["-c", KERNELS / "testing/watchdog.cu"]).path

    def new_path(self, suffix: str = "") -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder)) / f"file{suffix}"

    def build(self, level: str, arguments: Sequence[str | Path]) -> Program:
        """`plain` has machine code alone, `ptx` also PTX and source lines, and `watch` and `check` have hooks."""
        nvcc: list[str | Path] = ["nvcc"] if level in ("plain", "ptx") else [self.verify, f"--level={level}", "nvcc"]
        path = self.new_path(".o" if "-c" in arguments else "")
        code = ["-code=sm_90a,compute_90a", "-lineinfo"] if level == "ptx" else ["-code=sm_90a"]
        flags = ["-std=c++17", "-O2", "-arch=compute_90a", *code, f"-I{KERNELS}", f"-I{HERE}"]
        built = execute([*nvcc, *flags, *arguments, "-o", path])
        assert built.status == 0, built.output[-3000:]
        return Program(path, set(re.findall(r"C75\d\d", built.output)))

    def build_cutlass(self, level: str, schedule: int, cluster: int) -> Program:
        options = ["-DNDEBUG", "--expt-relaxed-constexpr", f"-DSCHEDULE={schedule}", f"-DCLUSTER_M={cluster}"]
        return self.build(level, [f"-I{self.cutlass}", *options, HERE / "cutlass_gemm.cu", self.watchdog, "-lcuda"])

    def build_loops(self, level: str) -> Program:
        kernels = [KERNELS / name / f"{name}.cu" for name in ("attention_hopper", "gemm_hopper")]
        return self.build(level, [HERE / "launch_loops.cu", *kernels, self.watchdog])

    def check(self, arguments: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Outcome:
        """Runs `warplint-verify ARGUMENTS`."""
        report = self.new_path(".sarif")
        done = execute([self.verify, HANG_TIMEOUT, "--format=sarif", "-o", report, *arguments], environment)
        assert report.exists() and report.stat().st_size > 0, done
        run = json.loads(report.read_text())["runs"][0]
        outcome = Outcome(done.status, done.output, run["results"], run["properties"]["kernels"])
        assert "still running after" not in done.output, f"only the watchdog ended the hang: {outcome}"
        return outcome
