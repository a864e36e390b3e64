"""Counts outcomes by the labels in labels.toml."""

import re
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

from outcomes import Outcome

LABELS = tomllib.loads((Path(__file__).resolve().parent / "labels.toml").read_text())


def label_of(table: str, text: str) -> str:
    return next((entry["label"] for entry in LABELS[table] if re.search(entry["match"], text)), "unlabelled")


def print_table(rows: dict[str, Counter[str]], columns: list[str]) -> None:
    rows = {**dict(sorted(rows.items())), "all": sum(rows.values(), Counter())}
    print(f"\n{'':14}", *columns, sep="  ")
    for name, row in rows.items():
        print(f"{name:14}", *(f"{row[column]:{len(column)}}" for column in columns), sep="  ")


def print_outcomes(outcomes: dict[str, Outcome]) -> None:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    # Many units may include the header that a finding is in.
    seen: set[tuple[str, str]] = set()
    for name, outcome in outcomes.items():
        project = name.split("/")[0]
        row = rows[project]
        row[outcome.failure or "units"] += 1
        row.update(kernels=outcome.kernels, clean=outcome.clean, incomplete=len(outcome.incomplete))
        for finding in outcome.findings:
            owner = name if Path(name).stem in finding else project
            if (owner, finding) in seen:
                continue
            seen.add((owner, finding))
            label = label_of("finding", f"{name}: {finding}")
            row["findings"] += 1
            row["false error" if label == "false" and finding.startswith("error") else label] += 1
            if label == "unlabelled":
                print(f"unlabelled: {name}: {finding}")
    print_table(rows, ["units", "does not compile alone", "not analyzed", "kernels", "clean", "incomplete"])
    labels = ["true", "letter", "unchecked", "conditional", "unclear", "false", "false error", "unlabelled"]
    print_table(rows, ["findings", *labels])


def print_faults(reported: dict[str, bool]) -> None:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for name, is_reported in reported.items():
        label = "reported" if is_reported else label_of("survivor", name)
        rows[name.split()[-1]].update(["planted", label])
        if label == "unlabelled":
            print(f"unlabelled: {name}")
    print_table(rows, ["planted", "reported", "harmless", "missed", "unlabelled"])
