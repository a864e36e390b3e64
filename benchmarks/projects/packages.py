"""Brings the projects' code from PyPI, and keeps it in a folder."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
import venv
from functools import cached_property
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().parent / "requirements.txt"


def run_logged(command: list[str | Path], log: Path) -> None:
    with log.open("w") as output:
        if subprocess.run(command, stdout=output, stderr=subprocess.STDOUT).returncode != 0:
            sys.exit(f"'{' '.join(map(str, command))}' failed; see {log}")


def stamp_in(folder: Path, *inputs: Path) -> Path:
    return folder / hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()


class Packages:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)

    @cached_property
    def python(self) -> Path:
        """That of an environment with the pinned requirements."""
        environment = self.folder / "venv"
        python = environment / "bin/python"
        if not (stamp := stamp_in(environment, REQUIREMENTS)).exists():
            venv.create(environment, with_pip=True)
            run_logged([python, "-m", "pip", "install", "-r", REQUIREMENTS], self.folder / "pip.log")
            stamp.touch()
        return python

    def installed(self, package: str) -> Path:
        return next(self.python.parent.parent.glob(f"lib/*/site-packages/{package}"))

    def unpacked(self, requirement: str, *, is_sdist: bool) -> Path:
        """pip would run the build script of an sdist just to download it, so unearth does that."""
        folder = self.folder / requirement.replace("==", "-")
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                kind = "--no-binary" if is_sdist else "--only-binary"
                command: list[str | Path] = [self.python, "-m", "unearth", requirement, kind, "--download", scratch]
                run_logged(command, self.folder / "download.log")
                archive, contents = next(Path(scratch).iterdir()), Path(scratch, "contents")
                if is_sdist:
                    shutil.unpack_archive(archive, contents, filter="data")
                else:
                    shutil.unpack_archive(archive, contents, "zip")
                (next(contents.iterdir()) if is_sdist else contents).rename(folder)
        return folder

    def emitted(self, script: Path, capability: str) -> list[Path]:
        """The PTX files that a script writes. They are made again only when it or the pins change."""
        folder = self.folder / f"{script.stem}-sm{capability}"
        if not (stamp := stamp_in(folder, script, REQUIREMENTS)).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            run_logged([self.python, script, folder, capability], folder / "emit.log")
            if not any(folder.glob("*.ptx")):
                sys.exit(f"{script.name} wrote no PTX; see {folder / 'emit.log'}")
            stamp.touch()
        return sorted(folder.glob("*.ptx"))
