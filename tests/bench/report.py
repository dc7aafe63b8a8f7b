"""Collects figures, and prints them as a table."""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LIMIT, PEER, BASELINE, USHER = COLUMNS = ("No manager", "Peer", "Baseline", "Usher")


class Row(NamedTuple):
    label: str
    unit: str


Figures = Iterator[tuple[Row, float]]


def spell(value: float | None) -> str:
    """With three significant digits, or all that stand before the point."""
    if not value:
        return "" if value is None else "0"
    return f"{value:,.{max(2 - math.floor(math.log10(abs(value))), 0)}f}"


def lead(row: Row, cells: dict[str, float]) -> str:
    """How many times better than the peer Usher is.  Of a rate, more is better."""
    peer, usher = cells.get(PEER), cells.get(USHER)
    if not peer or not usher or row.unit == "%":
        return ""
    return f"{usher / peer if row.unit.endswith('/s') else peer / usher:.1f}"


class Report:
    def __init__(self) -> None:
        self.sections: dict[str, dict[Row, dict[str, float]]] = {}

    def collect(self, section: str, column: str, figures: Figures) -> None:
        """Shows each figure as it comes, since a run is long."""
        for row, value in figures:
            print(f"{column}: {row.label}: {spell(value)} {row.unit}", file=sys.stderr, flush=True)
            self.sections.setdefault(section, {}).setdefault(row, {})[column] = value

    def table(self) -> str:
        """In Markdown, aligned for a terminal, without the columns that are empty."""
        lines = [["", "Unit", *COLUMNS, "Times better"]]
        for section, rows in self.sections.items():
            lines.append([f"**{section}**", *[""] * (len(lines[0]) - 1)])
            for row, cells in rows.items():
                lines.append([*row, *(spell(cells.get(c)) for c in COLUMNS), lead(row, cells)])
        columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
        padded = []
        for index, column in enumerate(columns):
            width = max(map(len, column))
            texts = [text.ljust(width) if index < 2 else text.rjust(width) for text in column]
            padded.append([texts[0], "-" * (width - 1) + ("-" if index < 2 else ":"), *texts[1:]])
        return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))

    def save(self, path: Path) -> None:
        records: list[dict[str, object]] = [
            {"section": section, **row._asdict(), **cells}
            for section, rows in self.sections.items()
            for row, cells in rows.items()
        ]
        path.write_text(json.dumps(records, indent=1) + "\n")
