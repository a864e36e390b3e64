import re

from harness import ROOT


def test_its_findings_have_the_names_of_the_analyzers_checks(project):
    checks = {line.split()[0] for line in project.warplint("--list-checks", "--checks=*").stdout.splitlines()}
    families = "|".join({name.split("-")[0] for name in checks})
    source = "".join(path.read_text() for path in ROOT.glob("runtime-verify/check/*.cpp"))
    names = set(re.findall(rf'"((?:{families})-[a-z-]+)"', source))
    assert len(names) > 25
    # The manual tells of this one: a GPU does not show which rule of tensor memory a blocked warp has broken.
    assert names - checks == {"tmem-deadlock"}
