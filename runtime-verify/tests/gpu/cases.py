"""The GPU tests. Each builds what it needs, and returns the part that takes the GPU."""

import functools
import json
import re
import shutil
import struct
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from harness import HERE, KERNELS, ROOT, Outcome, Workshop, execute

Run = Callable[[], str]
Case = tuple[str, Callable[[], Run]]

CORPUS = ROOT / "fixtures/corpus"
LAUNCHES = {
    "hopper-pipeline": ["pipeline, 64, 384, Data(), Data(), Data(), 256, 11"],
    "async-refill-after-unfenced-read": ["blend_sources, 4, 96, Data(), Data(), Data(), 10u"],
    "async-wgmma-operand-unfenced": ["thin_product, 4, 128, Data(), Data(), Data(), 5"],
    "barrier-count-from-wrong-role": ["mirror_sums, 4, 384, Data(), Data(), Data(), 5, 100"],
    "cluster-exit-while-peers-read": ["append_records, 4, 64, Data(true), Data(), Data(), 100"],
    "divergence-barrier-in-each-arm": ["team_normalize, 4, 256, Data(), 3"],
    "mask-upper-half-not-named": ["pack_rows, 4, 128, Data(), Data(), Data(), 29, 40"],
    "mbarrier-expects-bytes-of-skipped-copy": [
        f"gather_packets<{weighted}>, 4, 256, Data(), Data(), Data(), 5" for weighted in ("true", "false")
    ],
    "mbarrier-ring-parity-on-one-barrier": ["plane_delta, 4, 128, Data(), Data(), 9"],
    "mbarrier-wait-with-no-work": ["split_update, 4, 64, Data(), Data(), Data(), 3"],
    "regs-request-exceeds-pool": ["power_moments, 4, 512, Data(), Data(), 3"],
    "warp-collectives": [
        "ragged_rows, 2, 128, Data(), 200",
        "half_warps, 2, 128, Data()",
        "compact, 2, 128, Data(), Data()",
        "exited_lanes, 2, 128, Data(), 77",
        "neighbours, 2, 32, Data()",
        "reverse_if_flagged, 1, 128, Data(), Data()",
        "skip_zero_tiles, 2, 128, Data(), Data()",
        "tiled_rotate, 2, 128, Data(), 200",
    ],
}
# Which lanes were meant to take part is not in a trace.
BEYOND_A_TRACE = {("warp-collectives", 3)}
# This one shows only between two launches that overlap, so the report has to say that it has not looked there.
BETWEEN_LAUNCHES = {"no-wait-for-kernel-before"}
EARLY_START = "it has no race with the kernel before it, which may still be running"
RACES = {
    "every_block": "race-between-warps",
    "one_block": "race-between-warps",
    "lanes": "race-between-lanes",
    "beside_atomic": "race-between-warps",
    "last_block": "race-global-flag",
    "narrow_fence": "race-global-flag",
    "two_stores": "race-between-warps",
    "calls": "race-between-warps",
    "strided": "race-between-warps",
    "copy": "async-data-not-ready",
    "neighbour_block": "race-global-memory",
    "shuffle": "mask-undefined-value",
}
PIPELINE_HANGS = (2, 3, 5, 12, 13, 15)
LATE_RESOURCES = ("ASSERT", "PRINTF", "HEAP", "STACK")
MOST_LINES = 16
REFERENCE_KERNELS = (
    "collectives",
    "gemm_ampere",
    "stencil_cluster",
    "gemm_hopper",
    "gemm_fp8_hopper",
    "attention_hopper",
    "gemm_stream_k",
)


def build_fixture(shop: Workshop, level: str, name: str, bug: int) -> Path:
    main = shop.new_path(".cu")
    launches = "".join(f"launch({arguments}); " for arguments in LAUNCHES[name])
    main.write_text(
        f'#include "{CORPUS / name}.cu"\n#include "launcher.cuh"\n'
        f"int main() {{ using namespace launcher; return run([] {{ {launches}}}); }}\n"
    )
    return shop.build(level, [main, shop.watchdog, *([f"-DBUG={bug}"] if bug else [])]).path


def expect_quiet(outcome: Outcome) -> None:
    assert outcome.status == 0 and not outcome.findings, outcome


def expect_finding(outcome: Outcome) -> str:
    assert outcome.status == 1 and 1 <= len(outcome.findings) <= 3, outcome
    return f"{', '.join(outcome.checks())}: {outcome.findings[0]['message']['text']}"


def correct_twin(shop: Workshop, name: str) -> Run:
    plain, watch, check = (build_fixture(shop, level, name, 0) for level in ("plain", "watch", "check"))

    def run() -> str:
        expected = execute([plain]).printed("checksum")
        runs: list[list[str | Path]] = [["--", watch], ["--", check]]
        if name == "hopper-pipeline":
            runs.append(["--jitter=7", "--", check])
        for arguments in runs:
            outcome = shop.check(["run", *arguments])
            expect_quiet(outcome)
            assert outcome.printed("checksum") == expected, outcome
        return "quiet and bit-identical"

    return run


def corpus_bug(shop: Workshop, level: str, name: str, bug: int) -> Run:
    program = build_fixture(shop, level, name, bug)
    source = CORPUS / f"{name}.cu"
    marks = (line.partition("// <-")[2].split() for line in source.read_text().splitlines())
    marked = {number for number, bugs in enumerate(marks, 1) if str(bug) in bugs}

    def run() -> str:
        outcome = shop.check(["run", "--", program])
        if (name, bug) in BEYOND_A_TRACE:
            expect_quiet(outcome)
            return "not seen, as the manual says"
        summary = expect_finding(outcome)
        lines = outcome.lines(source)
        assert lines & marked and len(lines) <= MOST_LINES, f"{lines} misses {marked}: {outcome}"
        return summary

    return run


def cutlass_gemm(shop: Workshop, schedule: int, cluster: int) -> Run:
    with ThreadPoolExecutor() as pool:
        plain, check = pool.map(lambda level: shop.build_cutlass(level, schedule, cluster), ("plain", "check"))

    def run() -> str:
        assert check.diagnostics <= plain.diagnostics, check.diagnostics
        record = shop.new_path(".json")
        outcome = shop.check(["run", f"--record={record}", "--", check.path, "2048", "1"])
        expect_quiet(outcome)
        assert outcome.printed("checksum") == execute([plain.path, "2048", "1"]).printed("checksum")
        launch = json.loads(record.read_text())["launches"][-1]
        boxes = [box["box_bytes"] for box in launch["parameters"][0]["tensor_maps"]]
        assert launch["cluster"] == [cluster, 1, 1] and 128 * 64 * 2 // cluster in boxes, (launch["cluster"], boxes)
        kernel = next(kernel for kernel in outcome.kernels if kernel["verdict"] == "clean")
        assert kernel["assumptions"] == ["its asynchronous copies have no race in global memory"], kernel["assumptions"]
        return f"quiet and bit-identical, {kernel['sitesReached']} of {kernel['sitesTotal']} sites"

    return run


@functools.cache
def kernel_test_library(shop: Workshop) -> Path:
    sources = sorted((KERNELS / "testing").glob("*.cpp"))
    library = shop.new_path(".a")
    built = execute(["nvcc", "-O2", "-lib", f"-I{KERNELS}", "-DKERNELS_SKIPPED=77", *sources, "-o", library])
    assert built.status == 0, built
    return library


def reference_kernel(shop: Workshop, name: str, fault: Path | None) -> Run:
    folder = shop.new_path()
    shutil.copytree(KERNELS / name, folder)
    if fault:
        assert execute(["patch", "-p1", "-d", folder, "-i", fault]).status == 0
    program = shop.build(
        "check", [folder / f"{name}.cu", folder / "test.cpp", kernel_test_library(shop), shop.watchdog]
    )

    def run() -> str:
        outcome = shop.check(["run", "--", program.path, "results"])
        if fault and fault.stem not in BETWEEN_LAUNCHES:
            return expect_finding(outcome)
        expect_quiet(outcome)
        assert not program.diagnostics, program.diagnostics
        assumptions = {one for kernel in outcome.kernels for one in kernel["assumptions"]}
        assert (EARLY_START in assumptions) == (name == "gemm_stream_k"), assumptions
        return "not seen, as the report says" if fault else f"quiet, and matches its reference {assumptions or ''}"

    return run


def races(shop: Workshop, level: str, flags: list[str]) -> Run:
    plain, program = (shop.build(one, [*flags, HERE / "races.cu", shop.watchdog]).path for one in ("plain", level))
    # Under -G a shuffle is a call, and a value is followed within one function.
    expected = {name: check for name, check in RACES.items() if name != "shuffle" or not flags}

    def run() -> str:
        good = shop.check(["run", "--", program, "good", *RACES])
        expect_quiet(good)
        assert good.printed("checksum") == execute([plain, "good", *RACES]).printed("checksum")
        assert good.coverage().count("checked 1 of 1 launch in full (64 blocks") == len(RACES), good.coverage()
        bad = shop.check(["run", "--", program, "bad", *RACES])
        found = {name: one["ruleId"] for one in bad.findings for name in one["properties"]["kernels"]}
        assert bad.status == 1 and found == expected, f"{found}: {bad}"
        return f"{len(found)} faults found, and their twins quiet and bit-identical"

    return run


def cub(shop: Workshop) -> Run:
    with ThreadPoolExecutor() as pool:
        sources = [HERE / "cub_program.cu", shop.watchdog]
        plain, check = pool.map(lambda level: shop.build(level, sources), ("plain", "check"))

    def run() -> str:
        outcomes = {name: shop.check(["run", "--", check.path, name]) for name in ("scan", "reduce", "unique", "sort")}
        assert all(one.status == 0 for one in outcomes.values()), "\n".join(map(str, outcomes.values()))
        for name, outcome in outcomes.items():
            assert outcome.printed("checksum") == execute([plain.path, name]).printed("checksum"), name
        return "quiet and bit-identical"

    return run


def one_racy_launch(shop: Workshop) -> Run:
    program = shop.build_loops("check").path

    def run() -> str:
        good = shop.check(["run", "--", program, "small", "64", "-1", "3000"])
        expect_quiet(good)
        assert "checked 1 of 3000 launches" in good.coverage(), good.coverage()
        every = shop.check(["run", "--launches=all", "--", program, "small", "64", "-1", "3000"])
        expect_quiet(every)
        assert "checked 3000 of 3000 launches in full (192000 blocks" in every.coverage(), every.coverage()
        racy_launches = range(29, 3000, 50)
        for racy in racy_launches:
            bad = shop.check(["run", "--", program, "small", "64", str(racy), "3000"])
            assert bad.status == 1 and bad.checks() == ["race-between-warps"], f"launch {racy}: {bad}"
        return f"found in each of {len(racy_launches)} runs"

    return run


@functools.cache
def usage_program(shop: Workshop, level: str) -> Path:
    return shop.build(level, [HERE / "usage.cu", shop.watchdog, "-lcuda"]).path


def usage(shop: Workshop, way: str) -> Run:
    plain, program = usage_program(shop, "plain"), usage_program(shop, "ptx")
    # The last launch of this graph differs from the others only in what memory holds.
    options = ["--launches=all"] if way == "graph" else []

    def run() -> str:
        good = shop.check(["run", *options, "--", program, way, "good"])
        expect_quiet(good)
        assert good.printed("checksum") == execute([plain, way, "good"]).printed("checksum")
        bad = shop.check(["run", *options, "--", program, way, "bad"])
        assert bad.checks() == ["race-between-warps"], bad
        return good.coverage()

    return run


def spin(shop: Workshop) -> Run:
    program = usage_program(shop, "check")

    def run() -> str:
        outcome = shop.check(["run", "--spin-timeout=1", "--", program, "spin", "bad"])
        assert "spin on global memory" in expect_finding(outcome), outcome
        return "ended and named"

    return run


def without_ptx(shop: Workshop) -> Run:
    program = usage_program(shop, "plain")

    def run() -> str:
        record = shop.new_path(".json")
        unchecked = shop.check(["run", f"--record={record}", "--", program, "call", "good"])
        assert unchecked.status == 3 and "not instrumented" in unchecked.kernels[0]["reason"], unchecked
        launch = json.loads(record.read_text())["launches"][-1]
        assert launch["grid"] == [8, 1, 1] and launch["parameters"][1]["pointers"][0]["elements"] == [50], launch
        hang = shop.check(["run", "--spin-timeout=1", "--", program, "spin", "bad"])
        assert "'await_flag' had not ended" in expect_finding(hang), hang
        return "listed and recorded; a hang is ended and named"

    return run


def nvrtc(shop: Workshop) -> Run:
    program = shop.build("plain", [HERE / "nvrtc_program.cu", shop.watchdog, "-lcuda", "-lnvrtc"]).path

    def run() -> str:
        good = shop.check(["run", "--", program, "module", "good"])
        expect_quiet(good)
        assert good.printed("checksum") == execute([program, "module", "good"]).printed("checksum")
        for way in ("module", "library", "file", "link", "cubin"):
            bad = shop.check(["run", "--", program, way, "bad"])
            assert bad.checks() == ["race-between-warps"], f"{way}: {bad}"
        return "a race is found however the code is loaded"

    return run


def write_bundle(
    shop: Workshop, source: Path, flags: list[str], threads: int, numbers: list[int], finding: dict[str, object]
) -> Path:
    """For the first kernel of a file, which takes three pointers and then some numbers."""
    ptx = shop.new_path(".ptx")
    assert execute(["nvcc", "-ptx", "-lineinfo", f"-arch={finding['target']}", *flags, source, "-o", ptx]).status == 0
    table = {"offset": 0, "element_size": 4, "elements": [], "fill": {"shape": "constant", "amount": 0}}
    parameters = [{"bytes": [0] * 8, "pointers": [table], "tensor_maps": []}] * 3
    parameters += [{"bytes": list(struct.pack("<i", value)), "pointers": [], "tensor_maps": []} for value in numbers]
    launch = {
        "symbol": re.findall(r"\.entry (\w+)", ptx.read_text())[0],
        "grid": [1, 1, 1],
        "block": [threads, 1, 1],
        "cluster": [1, 1, 1],
        "dynamic_shared_bytes": 0,
        "registers": 0,
        "is_cooperative": False,
        "may_start_early": False,
        "parameters": parameters,
    }
    rest = {"ptx": ptx.read_text(), "launch": launch, "cluster_index": 0, "uses_tensor_maps": False, "obstacle": ""}
    bundle = shop.new_path(".json")
    bundle.write_text(json.dumps({"format": "warplint repro bundle", "version": 1, "finding": finding | rest}))
    return bundle


def place_of(source: Path, code: str) -> dict[str, object]:
    line = next(number for number, text in enumerate(source.read_text().splitlines(), 1) if code in text)
    return {"file": str(source), "line": line, "column": 0}


def write_pipeline_bundle(shop: Workshop, bug: int, architecture: str = "sm_90a") -> Path:
    source = CORPUS / ("hopper-pipeline.cu" if architecture == "sm_90a" else "blackwell-pipeline.cu")
    place = place_of(source, " load(s.a[")
    finding: dict[str, object] = {
        "check": "async-buffer-reused",
        "message": "a stage is refilled while it is read",
        "place": place,
        "target": architecture,
        "delays": [{"warp": 0, "operation": "bulk copy", "chain": [place], "occurrence": 4}],
    }
    return write_bundle(shop, source, [f"-DBUG={bug}"], 384, [2, 6], finding)


def replay_with_late_resources(shop: Workshop) -> Run:
    source = HERE / "late_resources.cu"
    finding: dict[str, object] = {
        "check": "race-between-warps",
        "message": "a word is read while it is written",
        "place": place_of(source, "words[63 -"),
        "target": "sm_90a",
        "delays": [],
    }
    bundles = {use: write_bundle(shop, source, [f"-D{use}"], 64, [1], finding) for use in LATE_RESOURCES}

    def run() -> str:
        outcomes = {use: shop.check(["replay", "--spin-timeout=2", bundle]) for use, bundle in bundles.items()}
        missed = {use: str(outcome) for use, outcome in outcomes.items() if outcome.status != 1}
        assert not missed, missed
        return f"confirmed with each of {', '.join(bundles)}"

    return run


def replay(shop: Workshop) -> Run:
    faulty, correct = write_pipeline_bundle(shop, 9), write_pipeline_bundle(shop, 0)
    foreign = write_pipeline_bundle(shop, 0, "sm_100a")
    program = build_fixture(shop, "check", "hopper-pipeline", 9)
    expectations: list[tuple[list[str | Path], int, str]] = [
        ([faulty], 1, "^confirmed: "),
        ([correct], 0, "^not reproduced: the kernel ended with no finding$"),
        ([foreign], 3, "^cannot replay: .* cannot run this PTX for sm_100a"),
        ([faulty, "--", program], 1, "^confirmed: "),
    ]

    def run() -> str:
        for arguments, status, pattern in expectations:
            outcome = shop.check(["replay", "--spin-timeout=2", *arguments])
            assert outcome.status == status and re.search(pattern, outcome.findings[0]["properties"]["replay"]), outcome
        return "confirmed, not reproduced, cannot replay, and a steered program"

    return run


def jit(shop: Workshop, library: str) -> Run:
    def run() -> str:
        cache = shop.new_path()
        command: list[str | Path] = ["run", "--jit", "--", sys.executable, HERE / "jit_program.py", library]
        outcome = shop.check(command, {"XDG_CACHE_HOME": str(cache)})
        assert any(path.is_file() for path in (cache / "warplint-verify").rglob("*")), outcome
        if library == "extension":
            assert outcome.checks() == ["mask-caller-missing"], outcome
        else:
            expect_quiet(outcome)
        return str([(kernel["name"], kernel["verdict"], kernel["sitesReached"]) for kernel in outcome.kernels])

    return run


def plain_jit(shop: Workshop, library: str) -> Run:
    def run() -> str:
        caches = {name: str(shop.new_path()) for name in ("CUPY_CACHE_DIR", "TRITON_CACHE_DIR")}
        outcome = shop.check(["run", "--", sys.executable, HERE / "jit_program.py", library], caches)
        if library == "cupy":
            assert outcome.checks() == ["race-between-warps"], outcome
        else:
            expect_quiet(outcome)
        return outcome.coverage()

    return run


def all_cases(shop: Workshop) -> Iterator[Case]:
    """The slowest builds come first."""
    bind = functools.partial
    for schedule in (1, 2, 3) if shop.cutlass else ():
        for cluster in (1, 2):
            yield f"cutlass/schedule-{schedule}-cluster-{cluster}", bind(cutlass_gemm, shop, schedule, cluster)
    for library in ("triton", "extension") if find_spec("torch") and find_spec("triton") else ():
        yield f"jit/{library}", bind(jit, shop, library)
    for library in ("cupy", "triton") if find_spec("torch") and find_spec("triton") and find_spec("cupy") else ():
        yield f"loaded/{library}", bind(plain_jit, shop, library)
    yield "cub", bind(cub, shop)
    yield "loaded/nvrtc", bind(nvrtc, shop)
    for level in ("check", "ptx"):
        yield f"races/{level}", bind(races, shop, level, [])
        yield f"races/{level}-debug", bind(races, shop, level, ["-G"])
    yield "one-racy-launch", bind(one_racy_launch, shop)
    for way in ("streams", "graph", "conditional", "update", "context", "flood", "call"):
        yield f"usage/{way}", bind(usage, shop, way)
    yield "usage/spin", bind(spin, shop)
    yield "usage/without-ptx", bind(without_ptx, shop)
    yield "replay/answers", bind(replay, shop)
    yield "replay/late-resources", bind(replay_with_late_resources, shop)
    for name in LAUNCHES:
        yield f"corpus/{name}/correct", bind(correct_twin, shop, name)
        for bug in re.findall(r"^// bug (\d+):", (CORPUS / f"{name}.cu").read_text(), re.MULTILINE):
            yield f"corpus/{name}/{bug}", bind(corpus_bug, shop, "check", name, int(bug))
    for hang in PIPELINE_HANGS:
        yield f"watch/hopper-pipeline/{hang}", bind(corpus_bug, shop, "watch", "hopper-pipeline", hang)
    for name in REFERENCE_KERNELS:
        yield f"kernels/{name}/correct", bind(reference_kernel, shop, name, None)
        for fault in sorted((KERNELS / name / "faults").glob("*.patch")):
            yield f"kernels/{name}/{fault.stem}", bind(reference_kernel, shop, name, fault)
