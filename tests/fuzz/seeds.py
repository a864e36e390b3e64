#!/usr/bin/env python3
"""seeds.py NVCC FOLDER: writes each small kernel of the fixtures into FOLDER, as PTX and as a bundle."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOST_BYTES = 12_000
KERNEL = re.compile(r"^(?:\.\w+ )?\.entry .*?\n\n}\n", re.MULTILINE | re.DOTALL)


def compile_fixture(nvcc: str, fixture: Path) -> str:
    target = re.search(r"sm_\d+[af]?", fixture.read_text())
    command = [nvcc, "-ptx", "-std=c++20", f"-arch={target[0] if target else 'sm_90a'}", "-o", "-", str(fixture)]
    # A few fixtures need flags of their own, or are for Clang alone. They give no seeds.
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def modules_of_one_kernel(module: str) -> list[str]:
    # A mutation of a mangled name or of a comment is wasted.
    names: dict[str, str] = {}
    module = re.sub(r"\b_Z\w+", lambda name: names.setdefault(name[0], f"n{len(names)}"), module)
    texts = [KERNEL.sub("", module) + kernel for kernel in KERNEL.findall(module)]
    return [re.sub(r"(\s*(//.*)?\n)+\s*", "\n", text).replace(" \t", " ") for text in texts]


def main() -> None:
    nvcc, folder = sys.argv[1], Path(sys.argv[2])
    bundle = json.loads((ROOT / "tests/fuzz/seeds/bundle/bundle.json").read_text())
    for kind in "ptx", "bundle":
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for fixture in sorted(set(ROOT.glob("fixtures/*/*.cu")) - set(ROOT.glob("fixtures/cutlass/*"))):
        for index, text in enumerate(modules_of_one_kernel(compile_fixture(nvcc, fixture))):
            if len(text) > MOST_BYTES:
                continue
            (folder / "ptx" / f"{fixture.stem}-{index}").write_text(text)
            bundle["finding"]["ptx"] = text
            (folder / "bundle" / f"{fixture.stem}-{index}").write_text(json.dumps(bundle, indent=0))


if __name__ == "__main__":
    main()
