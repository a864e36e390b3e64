"""Each limit of docs/limits.md: an input past it gets its answer quickly, and one within it is analyzed."""

import os

import pytest
from harness import FINE, MISCOUNT, ROOT, ptx

# A test fails on a unit that reaches either cap, since the message is then another.
CAPS = ("--max-time=60", "--max-memory=2048")


def lint(project, text, status, name="k.ptx"):
    project.write(name, text)
    flags = ("--frontend=clang", name, "--", "-arch=sm_90a") if name.endswith(".cu") else (name,)
    outcome = project.warplint(*CAPS, *flags, status=status)
    return outcome.stdout + outcome.stderr


def with_functions(functions, body):
    return ptx(k=body).replace(".visible", functions + "\n.visible")


def call_tree(depth, width, leaf):
    levels = (f".func f{level + 1}() {{ {f'call f{level};' * width} }}\n" for level in range(depth))
    return with_functions(f".func f0() {{ {leaf} }}\n" + "".join(levels), f"call f{depth}; {FINE}")


def inlined_locations(depth):
    chain = "".join(f".loc 1 {line + 1} 1, inlined_at 1 {line} 1\n" for line in range(1, depth))
    return ptx(k=chain + FINE) + '.file 1 "k.cu"\n'


def using(declaration):
    return ptx(k=f"{declaration}; .reg .b64 %a; mov.u64 %a, x; {FINE}")


@pytest.mark.parametrize(
    ("make", "within", "past", "message"),
    [
        (lambda n: ptx(k="{" * n + FINE + "}" * n), 1024, 1025, "blocks are nested more than 1024 deep"),
        (lambda n: ptx(k=f"bar.sync {'(' * n}0{')' * n};"), 63, 64, "an operand is nested too deeply"),
        (inlined_locations, 1024, 1025, "is inlined more than 1024 deep"),
        (lambda n: using(f".shared .b8 x[{n}]"), 7 << 20, 8 << 20, "more than 8 MiB of shared memory"),
        (lambda n: using(f".local .b8 x[{n}]"), 1 << 31, 1 << 32, "more than 4096 MiB of local memory"),
        (lambda n: using(f".global .b8 x[{n}][1024]"), 1 << 29, 1 << 54, "an array is larger than 512 GiB"),
        (lambda n: ptx(k=FINE).replace(".u32 n", f".b8 n[{n}]"), 1 << 20, 1 << 21, "more than 1 MiB of parameters"),
        (lambda n: ptx(k=FINE).replace("reqntid 64", f"reqntid {n}"), 1024, 1025, "must be from 1 to 1024"),
        (lambda n: ptx(k=FINE).replace("reqntid 64", f"reqntid {n}"), 32, (1 << 32) + 32, "is too large"),
        (lambda n: ptx(k=FINE).replace("64 {", f"64 .reqnctapercluster {n} {{"), 16, 17, "must be from 1 to 16"),
    ],
)
def test_ptx_past_a_limit_is_refused(project, make, within, past, message):
    assert "1 clean" in lint(project, make(within), 0)
    assert message in lint(project, make(past), 2)


@pytest.mark.parametrize("arguments", [["huge.ptx"], ["huge.cu"], ["-p", "huge"], ["--launch-record=huge", "k.ptx"]])
def test_a_huge_file_is_refused(project, arguments):
    project.write("k.ptx", ptx(k=FINE))
    for name in "huge", "huge.ptx", "huge.cu":
        project.write(name, "")
        os.truncate(project.folder / name, (1 << 30) + 1)
    assert "it is larger than 1024 MiB" in project.warplint(*CAPS, *arguments, status=2).stderr


def test_calls_are_followed_63_deep(project):
    assert "[barrier-count]" in lint(project, call_tree(62, 1, MISCOUNT), 1)
    assert "recurse or nest too deeply" in lint(project, call_tree(63, 1, MISCOUNT), 3)


@pytest.mark.parametrize("leaf", ["", FINE])
def test_a_tree_of_calls_is_not_expanded_past_the_limit(project, leaf):
    assert "1 clean" in lint(project, call_tree(8, 2, leaf), 0)
    assert "more than 4000000 instructions" in lint(project, call_tree(60, 2, leaf), 3)


def test_registers_count_when_they_are_used(project):
    assert "1 clean" in lint(project, ptx(k=f".reg .b32 %r<4000000000>; mov.b32 %r3999999999, 0; {FINE}"), 0)
    wide = ".reg .b32 %r<1000>; spdecompress.b32 {" + ",".join(f"%r{i}" for i in range(1000)) + "}, 0;"
    assert "more than 4000000 registers" in lint(project, call_tree(12, 2, wide), 3)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (with_functions(".func f() { bar.sync 0; call f; call f; }", "call f;"), "recurse or nest too deeply"),
        (with_functions(f".func f() {{ {'call f;' * 100} }}", "call f;"), "more than 4000000 instructions"),
        (ptx(k=f"{FINE} again: bra again;"), "no run ended within the budget"),
    ],
    ids=["recursion", "wide recursion", "endless loop"],
)
def test_ptx_without_end_is_incomplete(project, text, reason):
    assert reason in lint(project, text, 3)


LARGEST_CLUSTER = "reqntid 1024 .reqnctapercluster 16"
MBARRIER = ".shared .b64 b; mbarrier.init.shared.b64 [b], 1; bar.sync 0;"


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("again: bar.sync 0; bra again;", LARGEST_CLUSTER),
        (f"{MBARRIER} again: mbarrier.arrive.shared.b64 _, [b]; bra again;", "reqntid 1024"),
        (
            ".reg .b32 %r<150001>; mov.b32 %r0, 0;"
            + "".join(f"mov.b32 %r{i + 1}, %r{i};" for i in range(150_000))
            + "bar.sync %r150000;",
            LARGEST_CLUSTER,
        ),
    ],
    ids=["clocks", "phases", "registers"],
)
def test_a_run_that_outgrows_memory_is_incomplete(project, body, shape):
    project.write("k.ptx", ptx(k=body).replace("reqntid 64", shape))
    assert "budget of steps and memory" in project.warplint("--max-memory=4096", "k.ptx", status=3).stdout


def test_deeply_nested_loops_are_analyzed(project):
    heads = "".join(f"L{i}: {FINE}" for i in range(3000))
    tails = "".join(f"@%p bra L{i};" for i in reversed(range(3000)))
    assert "1 clean" in lint(project, ptx(k=f".reg .pred %p; setp.eq.u32 %p, 0, 1; {heads}{tails}"), 0)


def test_a_very_deep_host_expression_is_followed(project):
    kernel = '__global__ void k() { asm volatile("bar.sync 1, 128;" ::: "memory"); }'
    source = f"{kernel} void run() {{ int one = 1; k<<<1, 96{' * one' * 1100}>>>(); }}"
    assert "block 96" in lint(project, source, 1, "k.cu")


def test_source_without_end_is_incomplete(project):
    source = """
        __device__ int climb(int n) { __syncthreads(); return climb(n + 1) + climb(n + 2); }
        __global__ void __launch_bounds__(32) recursion(int* out) { *out = climb(*out); }

        #define TEN(x) x x x x x x x x x x
        template <int kLevel> __device__ void tree() { TEN(TEN(TEN(tree<kLevel - 1>();))) }
        template <> __device__ void tree<0>() { TEN(__syncthreads();) }
        __global__ void __launch_bounds__(32) many_calls() { tree<8>(); }

        __global__ void __launch_bounds__(32) endless() { __syncthreads(); while (true) {} }
        __global__ void __launch_bounds__(32) neighbour() { __syncthreads(); }
    """
    output = lint(project, source, 3, "k.cu")
    assert "1 clean, 0 with findings, 3 incomplete" in output
    for kernel, reason in ("recursion", "recurse"), ("many_calls", "once its calls are inlined"), ("endless", "budget"):
        assert any(f"'{kernel}'" in line and reason in line for line in output.splitlines()), output


def test_options_files_without_end_are_refused(project):
    project.write("k.cu", "")
    project.write("self", "@self")
    for level in range(12):
        project.write(f"level{level}", f"@level{level + 1} " * 10)
    project.write("level12", "-DA")
    for file, message in ("self", "nested too deeply"), ("level0", "more than 1000 options files"):
        assert message in project.warplint("k.cu", "--", f"@{file}", status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": ' + "[" * 200_000 + "]" * 200_000, "it is nested too deeply"),
        ('"registers": 168', '"registers": 1e99', "'registers' cannot be 1e+99"),
        ('"registers": 168', '"registers": -1', "'registers' cannot be -1"),
        ("[5, 0, 0, 0]", "[256, 0, 0, 0]", "'bytes' cannot be 256"),
        # The product is 4 more than a multiple of 2 to the 64.
        ("[128, 2, 1]", "[2147549185, 2147418113, 4]", "a block has 1 to 1024 threads"),
    ],
    ids=["nesting", "fraction", "negative", "byte", "overflow"],
)
def test_a_launch_record_with_impossible_values_is_refused(project, old, new, message):
    project.write("k.ptx", ptx(k=FINE))
    project.write("record.json", (ROOT / "tests/fuzz/seeds/launch_record/record.json").read_text())
    project.warplint("--launch-record=record.json", "k.ptx")
    project.replace("record.json", old, new)
    assert message in project.warplint("--launch-record=record.json", "k.ptx", status=2).stderr
