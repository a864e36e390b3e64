import re
import subprocess
import sys

import pytest
from harness import ROOT, dead_links, snippet

SHOWING_A_RUN = ("explain", "host-code", "incomplete", "witness")


def test_the_check_pages_are_current(project):
    project.run(sys.executable, ROOT / "scripts/check_pages.py", "--check")


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in SHOWING_A_RUN)])
def test_a_shown_run_is_what_the_program_prints(project, page):
    command, output = snippet(page, "console", "$ ").removeprefix("$ ").split("\n", 1)
    assert subprocess.run(command.split(), cwd=ROOT, capture_output=True, text=True).stdout == output


def test_the_manual_has_each_option(project):
    manual = (ROOT / "docs/usage.md").read_text()
    options = re.findall(r"^  (-[\w-]+)", project.warplint("--help").stdout, re.MULTILINE)
    assert len(options) > 30
    assert [option for option in options if not re.search(rf"`{option}[ =\[`]", manual)] == []


def test_links_lead_somewhere():
    assert dead_links(ROOT) == []
