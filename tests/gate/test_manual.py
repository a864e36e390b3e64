import re
import subprocess
import sys

import pytest
from harness import ROOT, dead_links, snippet

SHOWING_A_RUN = ("explain", "host-code", "incomplete", "tutorial", "witness")


def test_the_check_pages_are_current(project):
    project.run(sys.executable, ROOT / "scripts/check_pages.py", "--check")


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in SHOWING_A_RUN)])
def test_a_shown_run_is_what_the_program_prints(project, page):
    command, output = snippet(page, "console", "$ ").removeprefix("$ ").split("\n", 1)
    assert subprocess.run(command.split(), cwd=ROOT, capture_output=True, text=True).stdout == output


def test_the_tutorial_has_the_fix_and_a_wrong_one(project):
    lines = (ROOT / "fixtures/tutorial.cu").read_text().splitlines(keepends=True)
    fix = snippet("docs/tutorial.md", "cuda", "mbarrier_init")
    for line, report in ((fix, "7 of 7 sites"), (fix.replace("64", "32"), "counts 32 arrivals, too few")):
        project.write("k.cu", "".join([*lines[:17], line, *lines[18:]]))
        assert report in project.warplint("k.cu", "--", "-arch=sm_90a").stdout


def test_the_manual_has_each_option(project):
    manual = (ROOT / "docs/usage.md").read_text()
    options = re.findall(r"^  (-[\w-]+)", project.warplint("--help").stdout, re.MULTILINE)
    assert len(options) > 30
    assert [option for option in options if not re.search(rf"`{option}[ =\[`]", manual)] == []


def test_links_lead_somewhere():
    assert dead_links(ROOT) == []
