"""Counts the bugs of a corpus that a replay confirms. The two steps may run on different machines."""

import argparse
import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, SKIPPED, execute, has_hopper_gpu

CUTLASS_RELEASE = "empty_barrier_ptr_[stage].arrive(dst_blockid_, is_signaling_thread_ & (!skip));"


def hopper_bugs(source: Path) -> list[str]:
    text = source.read_text()
    runs_on_hopper = re.search(r"^// arch: sm_(80|90a)$", text, re.MULTILINE)
    return re.findall(r"^// bug (\d+): (?!perf)", text, re.MULTILINE) if runs_on_hopper else []


def write_cutlass_bundles(warplint: Path, folder: Path, cutlass: Path) -> None:
    """In these GEMMs, consumers never release a stage. The grouped one also needs tables of pointers."""
    with tempfile.TemporaryDirectory() as planted:
        shutil.copytree(cutlass / "cutlass/pipeline", Path(planted, "cutlass/pipeline"))
        header = Path(planted, "cutlass/pipeline/sm90_pipeline.hpp")
        assert CUTLASS_RELEASE in header.read_text(), "this version of CUTLASS releases a stage in another way"
        header.write_text(header.read_text().replace(CUTLASS_RELEASE, "", 1))
        for kind in ("PINGPONG", "GROUPED"):
            bundles = folder / f"cutlass-{kind.lower()}"
            bundles.mkdir(parents=True)
            flags = ["-arch=sm_90a", f"-DKIND={kind}", "-DNDEBUG", "--expt-relaxed-constexpr"]
            source = ROOT / "fixtures/cutlass/launched.cu"
            execute([warplint, f"--repro={bundles}", source, "--", *flags, f"-I{planted}", f"-I{cutlass}"])


def write_bundles(warplint: Path, folder: Path, sources: list[Path]) -> int:
    def analyze(source: Path, bug: str) -> None:
        bundles = folder / f"{source.stem}-{bug}"
        bundles.mkdir(parents=True)
        execute([warplint, f"--repro={bundles}", source, "--", "-arch=sm_90a", f"-DBUG={bug}"])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for job in [pool.submit(analyze, source, bug) for source in sources for bug in hopper_bugs(source)]:
            job.result()
    return 0


def replay_bundles(verify: Path, folder: Path, jobs: int) -> int:
    if not has_hopper_gpu():
        print("skipped: there is no Hopper GPU")
        return SKIPPED

    def is_confirmed(bundles: Path) -> bool:
        done = execute([verify, "replay", "--timeout=0.7", "--spin-timeout=2", bundles])
        answers = re.findall(r"(?:confirmed|not reproduced|cannot replay): .*", done.output) or [done.output.strip()]
        word = "ok    " if done.status == 1 else "MISSED"
        print(f"{word} {bundles.name}: {'; '.join(answers)}\n", end="", flush=True)
        return done.status == 1

    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(is_confirmed, sorted(folder.iterdir())))
    print(f"{sum(results)} of {len(results)} confirmed")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    bundle = steps.add_parser("bundle", help="have warplint write a folder of bundles for each bug")
    replay = steps.add_parser("replay", help="try those bundles on the GPU")
    for step, program in ((bundle, "warplint"), (replay, "warplint-verify")):
        step.add_argument("program", type=Path, help=f"the program {program}")
        step.add_argument("folder", type=Path, help="where the bundles are kept")
    bundle.add_argument("sources", type=Path, nargs="*", help="files in the form of fixtures/corpus")
    bundle.add_argument("--cutlass", type=Path, help="CUTLASS's include folder, to plant a fault in a copy of it")
    replay.add_argument("--gpu-jobs", type=int, default=1, help="how many replays may share the GPU")
    options = parser.parse_args()
    if options.step == "bundle":
        if options.cutlass:
            write_cutlass_bundles(options.program, options.folder, options.cutlass)
        return write_bundles(options.program, options.folder, options.sources)
    return replay_bundles(options.program, options.folder, options.gpu_jobs)


if __name__ == "__main__":
    sys.exit(main())
