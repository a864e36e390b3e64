import re
from pathlib import PurePath

from harness import BUILD, ROOT

LAYERS = f"""\
cmake_minimum_required(VERSION 3.25)
project(layers NONE)
include("{ROOT}/cmake/folders.cmake")
foreach(folder low middle high)
  add_library(${{folder}} INTERFACE ${{folder}}/own.h)
  warplint_folder(${{folder}} ${{folder}})
endforeach()
add_library(outside INTERFACE)
warplint_headers(outside outside/)
target_link_libraries(middle INTERFACE low outside)
target_link_libraries(high INTERFACE middle)
warplint_enforce_folders()
"""


def test_an_include_against_the_layers_fails_the_build(project):
    project.write("CMakeLists.txt", LAYERS)
    project.write("loose.h", "")
    project.write("low/own.h", "#include <vector>\n")
    project.write("middle/own.h", '#include "low/own.h"  // one; two\n')
    project.write("high/own.h", '#include <outside/library.h>\n#include "low/own.h"\n')
    project.run("cmake", "-B", "build", "-G", "Ninja")
    project.run("cmake", "--build", "build")

    for spelling, header in [
        ('#include "middle/own.h"', "middle/own.h"),
        ("  # include <high/own.h>", "high/own.h"),
        ('#include "../../middle/own.h"', "middle/own.h"),
        ('#include "low/../high/own.h"', "high/own.h"),
        ('#include "loose.h"', "loose.h"),
        ("#include <outside/library.h>", "outside/library.h"),
    ]:
        project.write("low/inner/new.h", f"#include <map>\n{spelling}\n")
        outcome = project.run("cmake", "--build", "build", "--target", "low", status=1)
        assert f"new.h: error: low may not use {header}" in outcome.stdout


def test_the_architecture_page_has_the_dependencies_of_the_build():
    rows = re.findall(r"^\| `([\w/-]+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    told = {folder: set(uses.lower().replace(",", "").split()) for folder, uses in rows}
    lines = [line.split() for line in (BUILD / "folders.txt").read_text().splitlines()]
    built = {folder: {PurePath(use).name for use in uses} for folder, *uses in lines}
    assert told == built

    headers = [*ROOT.glob("analyzer/*/*.h"), *ROOT.glob("runtime-verify/*/*.h")]
    assert {str(header.parent.relative_to(ROOT)) for header in headers} - {"runtime-verify/tests"} <= built.keys()
