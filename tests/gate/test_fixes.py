"""No fix and no output option does damage."""

import json

import pytest
from harness import MISCOUNT, kernel, ptx

FLAGS = ["--", "-arch=sm_90a"]
RACE = """__global__ void __launch_bounds__(64) {name}(int* out, int n) {{
  __shared__ int s[64];
  s[threadIdx.x] = 1;{between}
  out[threadIdx.x] = s[63 - threadIdx.x];{after}
}}
"""


def race(name="k", between="", after=""):
    return RACE.format(name=name, between=between, after=after)


def test_only_the_fixes_that_do_no_harm_are_written(project):
    shuffle = (
        "__global__ void __launch_bounds__(32) {}(int* p) {{\n  {}*p = __shfl_xor(*p, 8);\n  __syncthreads();\n}}\n"
    )
    harmful = shuffle.format("divergent", "if (threadIdx.x < 16) ")
    sound = shuffle.format("sound", "")
    project.write("k.cu", harmful + sound)
    options = ["--checks=-*,mask-legacy-intrinsic", "--export-fixes=fixes.yaml", "--format=sarif"]
    outcome = project.warplint("--fix", *options, "k.cu", *FLAGS)
    assert project.read("k.cu") == harmful + sound.replace("__shfl_xor(", "__shfl_xor_sync(0xffffffff, ")
    assert "withheld the fix of the mask-legacy-intrinsic at k.cu:2: it adds a finding" in outcome.stderr
    assert project.read("fixes.yaml").count("ReplacementText") == 2
    withheld, applied = json.loads(outcome.stdout)["runs"][0]["results"]
    (change,) = applied["fixes"][0]["artifactChanges"]
    assert "fixes" not in withheld and len(change["replacements"]) == 2


def test_a_barrier_does_not_go_under_a_bounds_check(project, bare_cuda):
    source = race(between="\n  if (threadIdx.x < n) {", after="\n  }\n  __syncthreads();\n  s[threadIdx.x] = 0;")
    project.write("k.cu", source)
    project.warplint("--fix", "k.cu", *FLAGS)
    assert project.read("k.cu") == source.replace("  if (", "  __syncthreads();\n  if (")
    assert "1 clean" in project.warplint("k.cu", *FLAGS).stdout


def test_a_fix_in_a_header_is_tried_in_each_unit(project, bare_cuda):
    project.write(
        "common.cuh", race("NAME", between="\n  if (threadIdx.x < LIMIT) {", after="\n  }\n  __syncthreads();")
    )
    for name, limit in ("whole", 64), ("part", 16):
        project.write(f"{name}.cu", f'#define NAME {name}\n#define LIMIT {limit}\n#include "common.cuh"\n')
    assert "fixed 0 findings" in project.warplint("--fix", "whole.cu", "part.cu", *FLAGS, status=1).stderr
    assert "fixed 1 finding" in project.warplint("--fix", "whole.cu", *FLAGS, status=1).stderr


@pytest.mark.parametrize(
    "comment", ["// NOLINTNEXTLINE(misc-*)\n  ", "/* It reads\n     what another warp wrote; */\n  ", "/* a;\n b; */ "]
)
def test_a_fix_keeps_a_comment_with_its_statement(project, bare_cuda, comment):
    project.write("k.cu", race().replace("  out[", f"  {comment}out["))
    project.warplint("--fix", "k.cu", *FLAGS, status=1)
    assert f"__syncthreads();\n  {comment}out[" in project.read("k.cu").replace(" __sync", "__sync")
    project.warplint("k.cu", *FLAGS)


@pytest.mark.parametrize("directive", ['#line 1 "k.cu.in"', "#line 1"])
def test_renumbered_lines_get_no_fix(project, bare_cuda, directive):
    project.write("k.cu.in", race("@NAME@"))
    project.write("k.cu", f"{directive}\n{race()}")
    assert "insert" not in project.warplint("--fix", "k.cu", *FLAGS, status=1).stdout
    assert (project.read("k.cu.in"), project.read("k.cu")) == (race("@NAME@"), f"{directive}\n{race()}")


def test_an_export_replaces_only_an_export(project):
    project.write("k.ptx", ptx(k=MISCOUNT))
    for name in ("a.cu", "CMakeLists.txt"):
        project.write(name, kernel("a", 64))
        assert "only a file of fixes" in project.warplint("--export-fixes", name, "k.ptx", status=2).stderr
        assert project.read(name) == kernel("a", 64)
    for _ in range(2):
        project.warplint("--export-fixes=fixes.yaml", "k.ptx", status=1)


def test_bundles_of_other_runs_stay(project):
    for name in ("a", "b", "a"):
        project.write(f"{name}.ptx", ptx(**{name: MISCOUNT}))
        project.warplint("--repro=out", f"{name}.ptx", status=1)
    bundles = [json.loads(path.read_text()) for path in sorted((project.folder / "out").iterdir())]
    assert [bundle["finding"]["launch"]["symbol"] for bundle in bundles] == ["a", "b"]
