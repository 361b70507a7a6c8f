"""Small tables of text, for a terminal, as Markdown or as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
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


def as_text(parts: Iterable[str | Table]) -> str:
    """Join paragraphs and tables for a terminal, with a question mark for each character that is not printable."""
    text = "\n\n".join(part if isinstance(part, str) else part.text() for part in parts)
    return "".join(letter if letter == "\n" or letter.isprintable() else "?" for letter in text)


def csv_text(rows: Sequence[Mapping[str, object]], columns: Iterable[str]) -> str:
    """Write rows as CSV. Text that a spreadsheet would run as a formula, such as `+a=1`, gets a quote before it."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    writer = csv.DictWriter(text := io.StringIO(), list(columns))
    writer.writeheader()
    writer.writerows({name: inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()
