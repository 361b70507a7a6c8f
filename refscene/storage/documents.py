"""Read JSON and YAML files as people and programs save them. A repeated key is refused, never dropped."""

import json
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import yaml

from refscene.errors import InputError

MOST_BYTES = 16 << 20
MOST_DEPTH, _MOST_YAML_NODES = 40, 20_000
"""How deep lists and mappings may be nested, and how many values a YAML text may have once its aliases are expanded."""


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
    return parse_json(read_text(path))


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=unique)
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


def read_yaml(path: Path, mapping: Callable[[Iterable[tuple[Any, Any]]], dict[Any, Any]] = unique) -> Any:
    """Read a YAML file, with every scalar left as text. `mapping` makes a dict of each mapping's key-value pairs."""

    class TextLoader(yaml.CBaseLoader):
        """A loader that builds only lists, mappings and text. PyYAML's own would read 1e-3 as text, and 010 as 8."""

        def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
            return mapping((str(self.construct_scalar(key)), self.construct_object(value)) for key, value in node.value)

    text = read_text(path)
    try:
        require_modest_yaml(text)
        return TextLoader(text).get_single_data()
    except yaml.YAMLError as error:
        raise InputError(f"it is not valid YAML: {' '.join(str(error).split())}.") from error
