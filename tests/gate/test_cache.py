import os
import shutil
import subprocess

from harness import BUILD, FINE, MISCOUNT, fill_disk, ptx, wait_until

LAUNCHES = '{"format": "warplint launch record", "version": 1, "launches": []}'


def is_hit(project, *arguments, status=0):
    return "1 from the cache" in project.warplint("--verbose", *arguments, status=status).stderr


def test_the_cache_sees_each_thing_that_a_result_rests_on(project):
    project.write(
        "k.cu", '#include <n.h>\n__global__ void __launch_bounds__(64) k() { asm("bar.sync 1, %0;" ::"n"(N)); }\n'
    )
    project.write("second/n.h", "#ifndef N\n#define N 64\n#endif\n")
    project.write("first/other.h", "")
    project.write("flags.rsp", "-Ifirst -Isecond")
    command = ["k.cu", "--", "-arch=sm_80", "--options-file", "flags.rsp"]
    assert not is_hit(project, *command)
    (project.folder / "second/n.h").touch()
    assert is_hit(project, "--warnings-as-errors", *command)

    project.write("flags.rsp", "-Ifirst -Isecond -DN=96")
    assert not is_hit(project, *command, status=1)
    project.write("flags.rsp", "-Ifirst -Isecond")
    stamp = (project.folder / "second/n.h").stat()
    project.replace("second/n.h", "64", "96")
    os.utime(project.folder / "second/n.h", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert not is_hit(project, *command, status=1)
    project.write("first/n.h", "#define N 64\n")
    assert not is_hit(project, *command), "a new header shadows the old one"


def test_the_cache_sees_options_and_survives_damage_and_races(project, tmp_path):
    project.write("k.ptx", ptx(k=MISCOUNT))
    project.warplint("--no-cache", "k.ptx", status=1)
    assert not (tmp_path / "cache").exists()
    racers = [subprocess.Popen(["warplint", "k.ptx"], cwd=project.folder, stdout=subprocess.PIPE) for _ in range(6)]
    assert len({racer.communicate()[0] for racer in racers}) == 1
    (entry,) = (tmp_path / "cache").glob("llvmcache-*")
    whole = entry.read_bytes()
    for damaged in (b"", whole[:40], whole[:-9], whole.replace(b"96 threads", b"69 threads")):
        entry.write_bytes(damaged)
        assert not is_hit(project, "k.ptx", status=1)
    assert is_hit(project, "k.ptx", status=1)
    assert not is_hit(project, "--block=96", "k.ptx")
    assert not is_hit(project, "--checks=-barrier-*", "k.ptx", status=3)
    project.write(".warplint", "Kernels: [{Name: k, Block: 96}]")
    assert not is_hit(project, "k.ptx")


def test_the_cache_sees_the_program_the_environment_and_each_option(project, monkeypatch):
    project.write("k.ptx", ptx(k=FINE, other=FINE))
    project.write("launches.json", LAUNCHES)
    assert not is_hit(project, "k.ptx")
    for option in "--kernel=k --strict --grid=2 --cluster=2 --param=0=1 --dynamic-shared=8 --frontend=nvcc".split():
        assert [is_hit(project, option, "k.ptx") for _ in range(2)] == [False, True], option
    assert not is_hit(project, "--launch-record=launches.json", "k.ptx")
    project.write("launches.json", LAUNCHES + "\n")
    assert not is_hit(project, "--launch-record=launches.json", "k.ptx")
    assert is_hit(project, "-j5", "--format=sarif", "--max-time=99", "k.ptx")
    monkeypatch.setenv("CPATH", "elsewhere")
    assert not is_hit(project, "k.ptx")

    other = project.folder / "warplint"
    shutil.copy(BUILD / "bin/warplint", other)
    monkeypatch.setenv("PATH", str(project.folder), prepend=os.pathsep)
    assert is_hit(project, "k.ptx")
    with other.open("ab") as program:
        program.write(b"another version")
    assert not is_hit(project, "k.ptx")


def test_a_killed_run_leaves_a_cache_that_the_next_one_finishes(project, tmp_path):
    names = [f"{i}.ptx" for i in range(40)]
    for name in names:
        project.write(name, ptx(k=MISCOUNT))
    os.mkfifo(project.folder / "stuck.ptx")
    with project.start("-j4", "stuck.ptx", *names):
        wait_until(lambda: len(list(tmp_path.glob("cache/llvmcache-*"))) >= 10)
    # What a kill in the middle of a write leaves. It counts towards the bound, and ages like an entry.
    leftover = tmp_path / "cache/llvmcache-0.123456.tmp"
    leftover.write_text("half")
    os.utime(leftover, (0, 0))
    project.write("new.ptx", ptx(k=FINE))
    names.append("new.ptx")
    outcome = project.warplint("--verbose", *names, status=1)
    assert outcome.stdout == project.warplint("--verbose", "--no-cache", *names, status=1).stdout
    assert " 0 from the cache" not in outcome.stderr and not leftover.exists()


def test_a_full_disk_under_the_cache_only_costs_time(project, tmp_path):
    project.write("k.ptx", ptx(k=MISCOUNT))
    outcome = project.warplint("--in-process", "k.ptx", status=1, preexec_fn=fill_disk)
    assert "was not cached" in outcome.stderr and not list(tmp_path.glob("cache/llvmcache-*"))


def test_the_cache_is_bounded_and_may_be_unwritable(project, tmp_path, monkeypatch):
    names = [f"{i}.ptx" for i in range(30)]
    for name in names:
        project.write(name, ptx(k=MISCOUNT))
    monkeypatch.setenv("WARPLINT_CACHE_SIZE", "8k")
    project.warplint(*names, status=1)
    assert 0 < sum(entry.stat().st_size for entry in (tmp_path / "cache").iterdir()) <= 8192
    monkeypatch.setenv("WARPLINT_CACHE_DIR", str(project.folder / "0.ptx/cache"))
    assert "was not cached" in project.warplint("0.ptx", status=1).stderr
    monkeypatch.setenv("WARPLINT_CACHE_SIZE", "lots")
    assert "WARPLINT_CACHE_SIZE" in project.warplint("0.ptx", status=2).stderr
