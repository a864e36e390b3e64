"""Plants one-line faults in the source of a unit."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from units import SEED, Unit

MOST_FAULTS_OF_UNIT = 3


def statement(call: str) -> str:
    return rf"\b(?:{call})\([^;]*\);"


def ptx(opcode: str) -> str:
    return rf'\basm volatile\("(?:{opcode})[^;"]*;(?:\\n)?"[^;]*\);'


# The kind of fault, what it looks for in a line, and what takes its place.
OPERATORS = [
    ("drop-barrier", statement("__syncthreads|__syncwarp"), ";"),
    ("drop-barrier", ptx(r"bar(?:rier)?\.sync"), ";"),
    ("drop-wait", statement(r"mbarrier_wait\w*"), ";"),
    ("drop-wait", ptx(r"cp\.async(?:\.bulk)?\.wait_|wgmma\.wait_group|tcgen05\.wait::st"), ";"),
    ("drop-arrival", statement("mbarrier_arrive"), ";"),
    ("drop-fence", ptx(r"fence\.proxy\.async"), ";"),
    ("drop-fence", statement("__threadfence"), ";"),
    ("wrong-mask", r"(_sync\()0x[fF]{8}[uU]?", r"\g<1>0x0000ffffu"),
    ("wrong-count", r"(\bmbarrier_init\w*\([^;]*, \d+)\);", r"\1 + 1);"),
    ("wrong-count", r'("bar(?:rier)?\.sync \d+, )(?:128|256);', r"\g<1>64;"),
    ("wrong-scope", r"(\.(?:release|acquire|acq_rel))\.(?:gpu|sys)\b(?! \[)", r"\1.cta"),
    ("wrong-scope", r"\b__threadfence\(\)", "__threadfence_block()"),
]


@dataclass(frozen=True)
class Fault:
    unit: Unit
    kind: str
    line: int
    text: str  # of the line, once it is changed

    @property
    def name(self) -> str:
        return f"{self.unit.name}:{self.line} {self.kind}"

    @property
    def lot(self) -> str:
        return hashlib.sha256(f"{SEED}:{self.name}".encode()).hexdigest()


def faults_of(unit: Unit) -> Iterator[Fault]:
    """Those from the first kernel on. Ahead of it lie helpers, many of them unused."""
    lines = unit.file.read_text().splitlines()
    first = next((index for index, line in enumerate(lines) if "__global__" in line), len(lines))
    for number, line in enumerate(lines[first:], first + 1):
        for kind, pattern, replacement in OPERATORS:
            text, count = re.subn(pattern, replacement, line, count=1)
            if count and not line.lstrip().startswith("//"):
                yield Fault(unit, kind, number, text)


def draw_faults(units: list[Unit], count: int) -> list[Fault]:
    """The kinds take turns, each with its faults in a seeded order."""
    pools: dict[str, list[Fault]] = {kind: [] for kind, _, _ in OPERATORS}
    for fault in sorted((fault for unit in units for fault in faults_of(unit)), key=lambda fault: fault.lot):
        pools[fault.kind].append(fault)
    turns = {kind: iter(pool) for kind, pool in pools.items()}
    drawn: list[Fault] = []
    of_unit: Counter[Unit] = Counter()
    while turns and len(drawn) < count:
        for kind, pool in list(turns.items()):
            if chosen := next((fault for fault in pool if of_unit[fault.unit] < MOST_FAULTS_OF_UNIT), None):
                drawn.append(chosen)
                of_unit[chosen.unit] += 1
            else:
                del turns[kind]
    return drawn[:count]


@contextmanager
def planted(fault: Fault) -> Iterator[Unit]:
    """The copy lies beside the original, so that it finds the same headers."""
    lines = fault.unit.file.read_text().splitlines()
    lines[fault.line - 1] = fault.text
    copy = fault.unit.file.with_name(f"planted-{fault.lot[:8]}.cu")
    copy.write_text("\n".join(lines) + "\n")
    try:
        yield replace(fault.unit, file=copy)
    finally:
        copy.unlink()
