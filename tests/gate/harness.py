"""Runs warplint and the tools around it as a user would. Most tests use PTX, which needs no compiler."""

import json
import os
import re
import resource
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPLINT_TEST_BUILD", ROOT / "build"))
FINE = "bar.sync 0;"
MISCOUNT = "bar.sync 1, 96;"
"""Hangs a block of 64 threads: an error of barrier-count."""

RAGGED = """\
  .reg .u32 %r<3>; .reg .pred %p;
  ld.param.u32 %r1, [n];
  setp.eq.u32 %p, %r1, 7;
  { mov.u32 %r2, 64; @!%p bra MEET; mov.u32 %r2, 96; MEET: }
  bar.sync 1, %r2;"""
"""Hangs where n is 7: a warning of barrier-count."""

UNKNOWN = "rendezvous.sync.all 3;"
"""Makes a kernel incomplete."""


def ptx(**kernels):
    entries = (
        f".visible .entry {name}(.param .u32 n) .reqntid 64 {{\n{body}\n  ret;\n}}\n" for name, body in kernels.items()
    )
    return ".version 8.0\n.target sm_90a\n.address_size 64\n" + "".join(entries)


def slow_kernels(count):
    """Each is clean, and takes the search a few hundredths of a second."""
    loop = ".reg .u32 %i; .reg .pred %p; mov.u32 %i, 0; L: bar.sync 0; add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 10000;"
    return ptx(**{f"slow{i}": loop + " @%p bra L;" for i in range(count)})


def fill_disk():
    """For preexec_fn: a write past the first few bytes of a file fails."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def log_host_compiler(project, monkeypatch, then=""):
    """Gives nvcc a g++ that writes down its arguments and then runs a command. Returns the path of that log."""
    program = project.folder.parent / "logging/g++"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\necho "$@" >>"$0.log"\n{then}\nexec g++ "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("NVCC_APPEND_FLAGS", f"-ccbin {program}")
    return program.with_suffix(".log")


def kernel(name, count):
    """CUDA source in which a block of 64 meets at a barrier: a count of 64 is right, and a larger one hangs."""
    return (
        f"__global__ void __launch_bounds__(64) {name}(int* out) {{\n"
        f'  asm volatile("bar.sync 1, %0;" ::"n"({count}) : "memory");\n'
        "  out[threadIdx.x] = 1;\n}\n"
    )


def as_saved(text):
    """With a byte-order mark and CRLF."""
    return "\ufeff" + text.replace("\n", "\r\n")


def snippet(page, language, containing):
    """A block of code from the manual."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return next(block for block in blocks if containing in block)


def dead_links(folder):
    """Those of the manual in a folder."""
    dead = []
    for page in [*folder.glob("*.md"), *folder.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
        targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose)
        dead += [(page.name, target) for target in targets if not (page.parent / target).exists()]
    return dead


def results(outcome):
    """The warnings and errors."""
    found = json.loads(outcome.stdout)["runs"][0]["results"]
    return [result for result in found if result["level"] != "note"]


def place(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], location["region"]["startLine"]


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def run(self, *command, status=0, **options):
        outcome = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600, **options)
        assert outcome.returncode == status, outcome.stdout + outcome.stderr
        return outcome

    def warplint(self, *arguments, **options):
        return self.run("warplint", *arguments, **options)

    @contextmanager
    def start(self, *arguments):
        """Runs warplint beside the test, and kills it at the end of the block."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(["warplint", *arguments], cwd=self.folder, text=True, **pipes) as run:
            try:
                yield run
            finally:
                run.kill()

    def commit(self):
        self.run("sh", "-ec", "git init -q -b main 2>/dev/null; git add -A; git commit -qm change")
        return self.run("git", "rev-parse", "HEAD").stdout.strip()

    def write_database(self, *files, flags=()):
        words = ["nvcc", "-arch=sm_90a", *flags, "-c"]
        commands = [{"directory": str(self.folder), "file": file, "arguments": [*words, file]} for file in files]
        self.write("build/compile_commands.json", as_saved(json.dumps(commands, indent="\t")))
        self.write(".gitignore", "/build\n")
