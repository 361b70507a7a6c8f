"""Read JSON, YAML and CSV files as people and programs save them. A repeated key is refused, never dropped."""

import csv
import io
import json
import re
import reprlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from refscene.errors import InputError

MOST_BYTES = 16 << 20
MOST_DEPTH, _MOST_YAML_NODES = 40, 20_000
"""How deep lists and mappings may be nested, and how many values a YAML text may have once its aliases are expanded."""
_NUMBER = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_NOTHING = (None, "", "null", "~")


def read_text(path: Path) -> str:
    """Read a text file of at most `MOST_BYTES`, in UTF-8, UTF-16 or UTF-32."""
    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise InputError(f"it is larger than {MOST_BYTES >> 20} MB.")
    return data.decode(json.detect_encoding(data), "replace")


def unique(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Make a dict of key-value pairs, and raise `InputError` if a key is repeated."""
    listed = list(pairs)
    for key, count in Counter(key for key, _ in listed).items():
        if count > 1:
            raise InputError(f"the key {reprlib.repr(key)} is given {count} times. Keep one.")
    return dict(listed)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path), object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}.") from error


def require_modest_yaml(text: str | bytes) -> None:
    """Raise `InputError` for YAML that is too deep or too large to load quickly. Nothing is built to find that out."""
    count, opened, sizes = 0, list[tuple[Any, int]](), dict[Any, int]()
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = _MOST_YAML_NODES  # an alias inside the collection that it names has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        if isinstance(event, yaml.NodeEvent):
            count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MOST_DEPTH:
            raise InputError(f"it is nested more than {MOST_DEPTH} deep.")
        if count > _MOST_YAML_NODES:
            raise InputError(f"it has more than {_MOST_YAML_NODES} values, counting what its aliases repeat.")


class _TextLoader(yaml.CBaseLoader):
    """A YAML loader that builds only lists, mappings and text. PyYAML's own would read 1e-3 as text, and 010 as 8."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        return unique((str(self.construct_scalar(key)), self.construct_object(value)) for key, value in node.value)


def read_yaml(path: Path) -> Any:
    """Read a YAML file, with every scalar left as text."""
    text = read_text(path)
    try:
        require_modest_yaml(text)
        return _TextLoader(text).get_single_data()
    except yaml.YAMLError as error:
        raise InputError(f"it is not valid YAML: {' '.join(str(error).split())}.") from error


def number(key: str, value: Any) -> float | None:
    """Parse a finite number, or return None for an empty value. `key` names the value in the error."""
    if value in _NOTHING:
        return None
    text = str(value).strip().replace("−", "-") if isinstance(value, str | int | float) else ""
    if not _NUMBER.fullmatch(text) or abs(found := float(text)) == float("inf"):
        raise InputError(f"{key} is {reprlib.repr(value)}. Give a finite number such as 1.5, with no unit.")
    return found


def read_rows(path: Path, keys: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row of a CSV file as its line number and its cells by heading.

    `keys` are the headings of the columns of numbers. The header is the first row that has one of them.
    """
    text = read_text(path)
    try:
        (_, headings), *rows = _table(text, keys)
    except csv.Error as error:
        raise InputError(f"it is not valid CSV: {error}.") from error
    unique((heading, None) for heading in headings if heading)
    decimal_comma = _has_decimal_commas(rows, [heading in keys for heading in headings], ";" in text)
    for line, cells in rows:
        if len(cells) < len(headings) - headings.count("") or any(cells[len(headings) :]):
            raise InputError(f"line {line} has {len(cells)} cells, and the header has {len(headings)}.")
        row = zip(headings, cells, strict=False)
        yield line, {name: cell.replace(",", ".") if decimal_comma else cell for name, cell in row if name}


def _table(text: str, keys: Collection[str]) -> list[tuple[int, list[str]]]:
    """Find the delimiter, and return the header and the non-empty rows after it, each with its line number."""
    known = {key.lower(): key for key in keys}
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, cells) for row in reader if any(cells := [cell.strip() for cell in row])]
        for index, (line, cells) in enumerate(rows):
            if any(cell.lower() in known for cell in cells):
                return [(line, [known.get(cell.lower(), cell.lower()) for cell in cells]), *rows[index + 1 :]]
    raise InputError(f"it has no header. That is a row with `id`, and a column for each key: {', '.join(keys)}.")


def _has_decimal_commas(rows: list[tuple[int, list[str]]], numeric: list[bool], semicolons: bool) -> bool:
    """Return whether the numeric columns use decimal commas. A comma that could mark thousands is refused."""
    cells = [(line, cell) for line, row in rows for cell, is_number in zip(row, numeric, strict=False) if is_number]
    if not (commas := [(line, cell) for line, cell in cells if "," in cell]):
        return False
    if any("." in cell for _, cell in cells) or (not semicolons and all(_GROUPED.fullmatch(c) for _, c in commas)):
        line, cell = commas[0]
        raise InputError(
            f"line {line} has {reprlib.repr(cell)}, whose comma could mark decimals or thousands. "
            "Use one decimal mark throughout, and no thousands separator."
        )
    return True
