"""Read a CSV file of estimates, with a row for each scene, as spreadsheets and people save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from refscene.errors import InputError
from refscene.scoring.estimates import read_estimate, with_repeats
from refscene.scoring.submission import Submission

Row = tuple[int, list[str]]
"""A row's line number and its cells."""
_COMMA = re.compile(r"[-−+]?\d++,\d++")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}(?!\d)")
_WITH_UNIT = re.compile(r"(\S++) *+[(\[]([^()\[\]]{1,20})[)\]]")


class Spreadsheet:
    """The rows of a CSV text. Its header is the first row that has one of `keys`, which are the parameters' keys."""

    def __init__(self, text: str, keys: Collection[str]) -> None:
        try:
            delimiter, [(_, headings), *self._rows] = _from_header(text, {key.lower() for key in keys})
        except csv.Error as error:
            raise InputError(f"it is not valid CSV: {error}.") from error
        while not headings[-1]:
            headings.pop()
        self._headings = [_heading(cell) for cell in headings]
        columns = tuple(key.lower() for key in keys)
        self._numeric = [name.startswith(columns) for name, _ in self._headings]
        cells = [cell for _, row in self._rows for cell, wanted in zip(row, self._numeric, strict=False) if wanted]
        has_points = any(re.match(r"[-−+]?\d*+\.\d", cell) for cell in cells)
        only_thousands = all(_THOUSANDS.match(cell) for cell in cells if _COMMA.match(cell))
        self._comma_is_decimal = not has_points and (delimiter == ";" or not only_thousands)

    def rows(self) -> Iterator[tuple[int, str, list[str]]]:
        """Yield each row's line number, its id, which is empty if it has none, and its cells."""
        for line, cells in self._rows:
            if cells[0] == "```":  # the end of a code fence
                continue
            named = dict(zip((name for name, _ in self._headings), cells, strict=False))
            yield line, named.get("id", ""), cells

    def estimate(self, cells: list[str], keys: Collection[str]) -> Submission:
        """Read one row. A cell that cannot be read costs only its own value."""
        if any(cells[len(self._headings) :]) or any(self._numeric[len(cells) :]):
            return Submission.unreadable(f"it has {len(cells)} cells, and the header has {len(self._headings)}.")
        pairs, notes = [], []
        for (name, unit), cell, is_numeric in zip(self._headings, cells, self._numeric, strict=False):
            if is_numeric and _COMMA.match(cell):
                if _THOUSANDS.match(cell) and not self._comma_is_decimal:
                    notes.append(f"{name} is '{cell[:40]}', whose comma could mark decimals or thousands.")
                    continue
                cell = cell.replace(",", ".", 1)
            if name and cell:
                pairs.append((name, f"{cell} {unit}" if unit and cell[-1].isdigit() else cell))
        found = read_estimate({"theta": with_repeats(pair for pair in pairs if pair[0] != "id")}, keys)
        if notes and not found.estimate:
            return Submission.unreadable(" ".join(notes))
        return replace(found, notes=[*notes, *found.notes])


def is_spreadsheet(text: str, keys: Collection[str]) -> bool:
    """Return whether a `.txt` file is a table under a header, as a spreadsheet saves it, rather than a reply."""
    try:
        _, [(_, headings), *rows] = _from_header(text, {key.lower() for key in keys})
    except (InputError, csv.Error):
        return False
    is_header = all(re.fullmatch(r"([^\W\d][^:=`*{]*)?", cell) for cell in headings)
    return is_header and "{" not in text and any(re.search(r"\d", cell) for _, row in islice(rows, 1) for cell in row)


def _heading(cell: str) -> tuple[str, str]:
    """Split a heading such as `drawer.mass (g)` into a lower-case name and a unit, which may be empty."""
    found = _WITH_UNIT.fullmatch(cell)
    return (found[1].lower(), found[2]) if found else (cell.lower(), "")


def _from_header(text: str, keys: Collection[str]) -> tuple[str, list[Row]]:
    """Find the delimiter, and return it with the header and the non-empty rows after it."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, cells) for row in reader if any(cells := [cell.strip() for cell in row])]
        for index, (_, cells) in enumerate(rows):
            if any(_heading(cell)[0] in keys for cell in cells):
                return delimiter, rows[index:]
    raise InputError(
        f"it has no header. That is a row with `id`, and a column for each key: {', '.join(sorted(keys))}."
    )
