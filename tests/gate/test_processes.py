"""Units and kernels in parallel, shards, and what may go wrong around a process."""

import json
import os
import re
import resource
import signal
import subprocess
import time

import pytest
from harness import FINE, MISCOUNT, RAGGED, UNKNOWN, fill_disk, log_host_compiler, ptx, slow_kernels, wait_until


@pytest.fixture
def files(project):
    """The first takes the longest, so that units end out of order."""
    project.write("0.ptx", ptx(**{f"slow{i}": RAGGED for i in range(20)}))
    for i, body in enumerate([MISCOUNT, FINE, UNKNOWN, RAGGED, "nonsense %r1 %r2;", MISCOUNT], 1):
        project.write(f"{i}.ptx", ptx(**{f"k{i}": body}))
    return [f"{i}.ptx" for i in range(7)]


def test_output_is_the_same_for_any_number_of_jobs_and_from_the_cache(project, files):
    for name in ("text", "sarif"):
        ways = [["--no-cache", "-j1"], ["--no-cache", "-j", "7"], ["--no-cache", "--in-process"], ["-j=3"], []]
        outcomes = [project.warplint(f"--format={name}", *way, *files, status=2) for way in ways]
        assert len({(outcome.stdout, outcome.stderr) for outcome in outcomes}) == 1


def test_the_kernels_of_a_unit_give_the_same_output_for_any_number_of_jobs(project):
    project.write("k.ptx", ptx(**{f"k{i}": body for i, body in enumerate([RAGGED, MISCOUNT, FINE, UNKNOWN] * 10)}))
    project.write("bad.ptx", ptx(**{f"k{i}": RAGGED if i < 20 else f"bra NOWHERE{i};" for i in range(40)}))
    project.write(".warplint", "Kernels: [{Name: 'k*', Params: {absent: 1}}]")
    for file, status, message in (("k.ptx", 1, "kernel 'k38' has no parameter"), ("bad.ptx", 2, "NOWHERE20")):
        outcomes = [project.warplint("--no-cache", "--format=sarif", j, file, status=status) for j in ("-j1", "-j5")]
        assert message in outcomes[0].stderr
        assert len({(outcome.stdout, outcome.stderr) for outcome in outcomes}) == 1


def test_workers_share_the_findings_of_the_source_and_one_run_of_nvcc(project, monkeypatch):
    project.write(
        "k.cu",
        """#include <legacy.h>
        template <int Id> __global__ void __launch_bounds__(64) k(int* out) {
          out[threadIdx.x] = __shfl(out[threadIdx.x], 0);
          asm volatile("bar.sync %0, 96;" ::"n"(Id));
        }
        void* kernels[] = {(void*)k<1>, (void*)k<2>, (void*)k<3>};""",
    )
    project.write("system/legacy.h", "#ifndef __clang__\n#define __shfl(x, lane) x\n#endif\n")
    calls = log_host_compiler(project, monkeypatch)
    output = project.warplint("-j3", "--repro=out", "k.cu", "--", "-arch=sm_80", "-isystem=system", status=1).stdout
    assert "[mask-legacy-intrinsic]" in output and "3 with findings" in output
    bundles = [json.loads(project.read(f"out/{i}-barrier-count.json")) for i in (1, 2, 3)]
    assert [f"Li{i}E" in bundle["finding"]["launch"]["symbol"] for i, bundle in enumerate(bundles, 1)] == [True] * 3
    assert calls.read_text().count("-D__CUDA_ARCH__=") == 1


def processes_under(run, states="RSD"):
    """Those in one of these states of ps, each after its parent."""
    table = subprocess.run(["ps", "-eo", "pid=,ppid=,stat="], capture_output=True, text=True).stdout
    rows = [(int(process), int(parent), state[0]) for process, parent, state in map(str.split, table.splitlines())]
    family = [(run.pid, "")]
    for member, _ in family:
        family += [(process, state) for process, parent, state in rows if parent == member]
    return [process for process, state in family[1:] if state in states]


def working_under(run):
    """A unit's own process only waits for its workers."""
    return processes_under(run, "RD")


@pytest.mark.parametrize("units", [1, 2, 5])
def test_units_and_their_kernels_fill_the_jobs_and_end_with_the_run(project, units):
    names = [f"{i}.ptx" for i in range(units)]
    for name in names:
        project.write(name, slow_kernels(2000))
    with project.start("-j3", *names) as run:
        wait_until(lambda: len(working_under(run)) >= 3)
        time.sleep(0.2)
        assert len(working_under(run)) == 3
        processes = processes_under(run)
    states = ["ps", "-o", "stat=", "-p", ",".join(map(str, processes))]
    wait_until(
        lambda: all(state.startswith(b"Z") for state in subprocess.run(states, capture_output=True).stdout.split())
    )


def test_a_crash_of_a_worker_ends_its_unit_only(project):
    project.write("k.ptx", ptx(k=MISCOUNT))
    project.write("slow.ptx", slow_kernels(2000))
    with project.start("-j3", "k.ptx", "slow.ptx") as run:
        wait_until(lambda: len(processes_under(run)) == 4 and len(working_under(run)) == 3)
        os.kill(processes_under(run)[-1], signal.SIGSEGV)
        output, errors = run.communicate(timeout=60)
    assert run.returncode == 2 and "slow.ptx' crashed: Segmentation fault" in errors
    assert "[barrier-count]" in output and "1 file not analyzed" in output


def test_the_cap_on_time_counts_all_workers_of_a_unit(project):
    """Sixteen share about three seconds, so none reaches the cap by itself."""

    def seconds(count):
        project.write("slow.ptx", slow_kernels(count))
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        project.warplint("--no-cache", "-j1", "slow.ptx")
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

    project.write("slow.ptx", slow_kernels(int(3 * 10 / seconds(10))))
    assert "ran out of time" in project.warplint("-j16", "--max-time=1", "slow.ptx", status=2).stderr


@pytest.mark.parametrize("jobs", ["-j1", "-j4"])
def test_the_cap_on_time_keeps_the_kernels_that_finished(project, jobs):
    slow = slow_kernels(2000)
    project.write("slow.ptx", ptx(k=MISCOUNT) + slow[slow.index(".visible") :])
    for _ in ("cold", "and not from the cache"):
        outcome = project.warplint(jobs, "--max-time=2", "--verbose", "slow.ptx", status=2)
        assert "[barrier-count]" in outcome.stdout and "0 from the cache" in outcome.stderr
        assert re.search(r"ran out of time after [1-9]\d* of 2001 kernels; --max-time is 2 seconds", outcome.stderr)


def test_shards_merge_to_the_whole(project, files):
    for shard, status in ((1, 1), (2, 1), (3, 2)):
        project.write(
            f"{shard}.sarif", project.warplint(f"--shard={shard}/3", "--format=sarif", *files, status=status).stdout
        )
    outcomes = [["merge", "1.sarif", "2.sarif", "3.sarif"], files]
    merged, whole = (json.loads(project.warplint(*a, "--format=sarif", status=2).stdout)["runs"][0] for a in outcomes)
    for run in (merged, whole):
        run["properties"]["kernels"].sort(key=lambda kernel: kernel["name"])
    assert merged == whole
    for logs, missing in (("1 2", "3/3"), ("1 1 2", "2/3"), ("1 2 3 3", "1/3")):
        errors = project.warplint("merge", *(f"{n}.sarif" for n in logs.split()), status=2).stderr
        assert f"shard {missing} of the same list of units is missing" in errors
    project.write("3.sarif", project.warplint("--shard=3/3", "--format=sarif", *files[:2]).stdout)
    assert "is missing" in project.warplint("merge", "1.sarif", "2.sarif", "3.sarif", status=2).stderr
    assert "I from 1 to N" in project.warplint("--shard=0/3", *files, status=2).stderr


def test_a_crash_ends_one_unit_only(project):
    project.write("k.ptx", ptx(k=MISCOUNT))
    pipe = project.folder / "stuck.ptx"
    os.mkfifo(pipe)
    # The pipe opens once the unit's process has begun to read.
    with project.start("-j1", "stuck.ptx", "k.ptx") as run, pipe.open("w"):
        os.kill(processes_under(run)[0], signal.SIGSEGV)
        output, errors = run.communicate(timeout=60)
    assert run.returncode == 2 and "stuck.ptx' crashed: Segmentation fault" in errors
    assert "[barrier-count]" in output and "1 file not analyzed" in output


@pytest.mark.parametrize(("cap", "resource_name"), [("--max-memory=150", "memory"), ("--max-time=1", "time")])
def test_a_cap_ends_one_unit_only(project, cap, resource_name):
    project.write("k.ptx", ptx(k=MISCOUNT))
    doubled = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(40))
    project.write("endless.cu", f"#define M0 1,\n{doubled}int numbers[] = {{M40}};\n")
    outcome = project.warplint("--frontend=clang", cap, "endless.cu", "k.ptx", status=2)
    assert f"endless.cu' ran out of {resource_name}" in outcome.stderr
    assert "[barrier-count]" in outcome.stdout and "1 file not analyzed" in outcome.stdout


def test_a_closed_pipe_is_an_error(project):
    project.write("k.ptx", ptx(k=FINE))
    reader, writer = os.pipe()
    os.close(reader)
    outcome = subprocess.run(
        ["warplint", "k.ptx"], cwd=project.folder, stdout=writer, stderr=subprocess.PIPE, text=True
    )
    os.close(writer)
    assert outcome.returncode == 2 and "cannot write" in outcome.stderr


@pytest.mark.parametrize("name", ["text", "sarif", "github", "markdown", "gitlab", "explain"])
def test_a_full_disk_under_the_report_is_an_error(project, name):
    project.write("k.ptx", ptx(k=RAGGED))
    way = name if name == "explain" else f"--format={name}"
    assert "cannot write" in project.run("sh", "-c", f"warplint {way} k.ptx >/dev/full", status=2).stderr


def test_a_full_disk_under_other_files_is_an_error(project):
    project.write("k.ptx", ptx(k=RAGGED))
    old = "---\nMainSourceFile: old\n"
    project.write("fixes.yaml", old)
    for option in ("--export-fixes=fixes.yaml", "--repro=out"):
        outcome = project.warplint("--in-process", option, "k.ptx", status=2, preexec_fn=fill_disk)
        assert "error: cannot write" in outcome.stderr
    assert project.read("fixes.yaml") == old and not list(project.folder.glob("*.tmp"))
    assert "cannot write" in project.warplint("--export-fixes=/dev/full", "k.ptx", status=2).stderr
    assert "could not write its result" in project.warplint("k.ptx", status=2, preexec_fn=fill_disk).stderr

    project.write("k.cu", "__global__ void k() {}")
    outcome = project.warplint("--in-process", "--frontend=nvcc", "k.cu", status=2, preexec_fn=fill_disk)
    assert "error: cannot write" in outcome.stderr


def test_progress_is_for_terminals(project, files):
    assert "] analyzing" not in project.warplint(*files, status=2).stderr
    for options, is_shown in (("", True), ("--quiet", False)):
        command = f"warplint -j1 {options} 1.ptx 2.ptx"
        screen = project.run("script", "-qec", command, os.devnull, status=1, stdin=subprocess.DEVNULL).stdout
        assert ("[1/2] analyzing 2.ptx" in screen) == is_shown
