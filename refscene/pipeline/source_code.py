"""Read Python source for what it does: a hash that ignores comments, docstrings and layout, and what it imports."""

import ast
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

_OWN_CODE = hashlib.sha256(Path(__file__).read_bytes()).digest()


class Source(NamedTuple):
    """What one Python file does."""

    digest: str
    """The hash of its syntax tree, without docstrings."""
    imports: list[str]
    """The dotted name of all that it imports at run time, inside functions too. `from a import b` gives `a.b`."""


@cache
def read_source(path: Path) -> Source:
    """Read a file once in a process, so that its digest describes the code that was loaded even after an edit.

    Parsing the code of all stages takes about a second. So the result is kept in `__pycache__` where that can be
    written, and is used again only for these very bytes.
    """
    text = path.read_bytes()
    memo, key = Path(cache_from_source(str(path))).with_suffix(".json"), hashlib.sha256(_OWN_CODE + text).hexdigest()
    with suppress(OSError, ValueError, KeyError, TypeError):
        return Source(*json.loads(memo.read_bytes())[key])
    source = _parse(text)
    with suppress(OSError):
        memo.parent.mkdir(exist_ok=True)
        memo.write_text(json.dumps({key: source}))
    return source


def _parse(text: bytes) -> Source:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # a file in a user's package that is never imported
        return Source(hashlib.sha256(text).hexdigest(), [])
    imports = sorted(set(_imports(tree)))
    if b"__doc__" not in text:
        _drop_docstrings(tree)
    return Source(hashlib.sha256(ast.dump(tree, annotate_fields=False).encode()).hexdigest(), imports)


def _drop_docstrings(scope: ast.Module | ast.ClassDef | ast.FunctionDef) -> None:
    scope.body = [s for s in scope.body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
    for statement in scope.body:
        if isinstance(statement, ast.ClassDef | ast.FunctionDef):
            _drop_docstrings(statement)


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.If) and isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING":
        for child in node.orelse:
            yield from _imports(child)
    elif not isinstance(node, ast.expr):
        for inner in ast.iter_child_nodes(node):
            yield from _imports(inner)
