"""PTX that no compiler writes, one input for each kind of crash that the fuzzers look for."""

import pytest
from harness import FINE, MISCOUNT, as_saved, ptx

DECLARATIONS = ".reg .b32 %r; .reg .pred %p; .shared .b32 tile[64]; "


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        ("st.shared.b32 [tile], {};", "has an empty operand"),
        ("ld.shared.b32 {" + ",".join(["%r"] * 300) + "}, [tile];", "has too long a vector"),
        ("mov.b32 tile, 1;", "writes 'tile', which is no register"),
        (".shared .b8 x[-1];", "an array's length is no whole number"),
        (".shared .b8 x[tile];", "an array's length is no whole number"),
    ],
    ids=["empty vector", "long vector", "written variable", "negative length", "named length"],
)
def test_an_impossible_operand_is_refused_with_its_line(project, instruction, message):
    project.write("k.ptx", ptx(k=DECLARATIONS + instruction))
    errors = project.warplint("k.ptx", status=2).stderr
    assert "k.ptx:5: " in errors and message in errors


@pytest.mark.parametrize(
    "instruction", ["add.u32 _, %r, 1;", "setp.eq.u32 _|%p, %r, 1;", "bfe.u32 _, %r, 1, 1;", "mov.b64 _, {%r, %r};"]
)
def test_a_result_may_be_thrown_away(project, instruction):
    project.write("k.ptx", ptx(k=DECLARATIONS + instruction + FINE))
    assert "1 clean" in project.warplint("k.ptx").stdout


@pytest.mark.parametrize("save", [as_saved, lambda text: text.replace("\n", "\r")], ids=["CRLF", "CR"])
def test_line_endings_change_nothing(project, save):
    text = ptx(k=f"// a comment\n{MISCOUNT}")
    outputs = []
    for content in (text, save(text)):
        project.write("k.ptx", content)
        outputs.append(project.warplint("--format=sarif", "k.ptx", status=1).stdout)
        outputs.append(project.warplint("k.ptx", status=1).stdout)
    assert outputs[:2] == outputs[2:]
