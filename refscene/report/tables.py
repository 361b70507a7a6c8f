"""Small tables of text, for a terminal or as Markdown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_WIDEST_PADDING = 48


@dataclass(frozen=True)
class Table:
    """A titled table whose cells are text."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        rows = [self.headings, *self.rows]
        widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*rows, strict=True)]
        lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([self.title, *lines])

    def markdown(self) -> str:
        rows = [self.headings, ["---"] * len(self.headings), *(map(literal, row) for row in self.rows)]
        return "\n".join([f"### {self.title}\n", *(f"| {' | '.join(row)} |" for row in rows)])


def literal(text: str) -> str:
    """Escape text so that Markdown shows it literally and on one line, even in a table's cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$@#]", r"\\\g<0>", " ".join(text.splitlines()))
