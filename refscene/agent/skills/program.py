"""Parse a skill's source, and refuse whatever the interpreter does not know. Python never compiles or runs it."""

import ast
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from refscene.agent.refusal import ToolRefusal
from refscene.agent.skills.values import bounded
from refscene.errors import ConfigError, unknown

MOST_CHARACTERS, MOST_NESTING = 20_000, 30
KINDS = ("arm", "number", "point", "flag", "text")
_ALLOWED = {
    *(ast.Assign, ast.AugAssign, ast.If, ast.For, ast.While, ast.Return, ast.Expr, ast.Pass, ast.Break, ast.Continue),
    *(ast.Constant, ast.Name, ast.List, ast.Tuple, ast.Subscript, ast.Slice, ast.Call, ast.keyword, ast.IfExp),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.UnaryOp, ast.USub, ast.Not),
    *(ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
    *(ast.Is, ast.IsNot, ast.Load, ast.Store),
}


@dataclass(frozen=True)
class Function:
    """One parsed function of a skill program."""

    name: str
    parameters: dict[str, str | None]
    """The parameters' names, each with its kind from `KINDS`. Only the skill's own function must declare kinds."""
    defaults: dict[str, Any]
    description: str
    body: list[ast.stmt]


@dataclass(frozen=True)
class Program:
    """A skill's source, parsed and checked."""

    skill: Function
    functions: dict[str, Function]
    """The skill's own function and its helper functions, by name."""
    calls: dict[str, int]
    """The name of each function that the program calls, with the number of a line that calls it."""

    def require_known(self, names: Collection[str]) -> None:
        """Raise a `ConfigError` if the program redefines one of `names`, or calls a function that does not exist."""
        if taken := [name for name in self.functions if name in names and name != self.skill.name]:
            raise ConfigError(f"The skill {self.skill.name} defines {taken[0]}, which already means something.")
        for name, line in self.calls.items():
            if name not in names and name not in self.functions:
                raise ConfigError(f"The skill {self.skill.name}, line {line}: {unknown('function', name, names)}")


class _Refused(Exception):
    def __init__(self, node: ast.AST, what: str) -> None:
        super().__init__(f"line {getattr(node, 'lineno', 1)}: {what}")


@lru_cache(maxsize=256)
def read_program(name: str, source: str) -> Program:
    """Parse and check a source that defines the function `name` and any helpers. A bad one raises `ConfigError`."""
    if len(source) > MOST_CHARACTERS:
        raise ConfigError(f"The skill {name} is longer than {MOST_CHARACTERS} characters.")
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(source).body
        calls: dict[str, int] = {}
        defined = [_function(statement, name, calls) for statement in statements]
    except SyntaxError as error:
        raise ConfigError(f"The skill {name}, line {error.lineno or 1}: {error.msg}.") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise ConfigError(f"The skill {name} cannot be read: it is nested too deeply, or is not text.") from error
    except _Refused as error:
        raise ConfigError(f"The skill {name}, {error}.") from error
    functions = {function.name: function for function in defined}
    if name not in functions or len(functions) < len(defined):
        raise ConfigError(f"The skill {name} must define the function {name}, and no function twice.")
    return Program(functions[name], functions, calls)


def _function(node: ast.stmt, skill: str, calls: dict[str, int]) -> Function:
    if not isinstance(node, ast.FunctionDef):
        raise _Refused(node, "a program holds only functions")
    signature = node.args
    names = [parameter.arg for parameter in signature.args]
    extra = (
        node.decorator_list,
        node.returns,
        getattr(node, "type_params", None),
        signature.posonlyargs,
        signature.kwonlyargs,
    )
    if any(extra) or signature.vararg or signature.kwarg or len(set(names)) < len(names):
        raise _Refused(node, "a function has only plain parameters, each once")
    kinds = {parameter.arg: getattr(parameter.annotation, "id", None) for parameter in signature.args}
    if node.name == skill and "note" in names:
        raise _Refused(node, "every tool already has the parameter note")
    if node.name == skill and not set(kinds.values()) <= set(KINDS):
        raise _Refused(node, f"each parameter of the skill needs a kind, as in `arm: arm`: {', '.join(KINDS)}")
    try:
        values = [bounded(ast.literal_eval(default)) for default in signature.defaults]
    except (ValueError, TypeError, OverflowError, ToolRefusal) as error:
        raise _Refused(node, "a default is a number, a text, True, False, None or a tuple of those") from error
    description = ast.get_docstring(node)
    if not _is_text("".join([description or "", *(value for value in values if isinstance(value, str))])):
        raise _Refused(node, "it has half of a surrogate pair")
    body = node.body if description is None else node.body[1:]
    for statement in body:
        _check(statement, statement, 0, False, calls)
    return Function(
        node.name, kinds, dict(zip(reversed(names), reversed(values), strict=False)), description or "", body
    )


def _is_text(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _check(node: ast.AST, at: ast.AST, depth: int, in_loop: bool, calls: dict[str, int]) -> None:
    """Refuse any syntax under `node` that the interpreter does not know, and add the names it calls to `calls`."""
    at = node if hasattr(node, "lineno") else at
    if type(node) not in _ALLOWED:
        raise _Refused(at, f"a program has no {type(node).__name__}")
    if depth > MOST_NESTING:
        raise _Refused(at, f"it is nested more than {MOST_NESTING} deep")
    match node:
        case ast.Call(func=ast.Name(id=name)):
            if not all(keyword.arg for keyword in node.keywords):
                raise _Refused(at, "a call has no **")
            calls[name] = node.lineno
        case ast.Call():
            raise _Refused(at, "only a function's name can be called")
        case ast.Constant():
            try:
                bounded(node.value)
            except ToolRefusal as refusal:
                raise _Refused(at, str(refusal).rstrip(".")) from refusal
        case ast.Subscript(ctx=ast.Store()) | ast.AugAssign(target=ast.Subscript()):
            raise _Refused(at, "a list cannot be changed; make a new one")
        case ast.For() | ast.While() if node.orelse:
            raise _Refused(at, "a loop has no else")
        case ast.Break() | ast.Continue() if not in_loop:
            raise _Refused(at, "that belongs in a loop")
    for child in ast.iter_child_nodes(node):
        _check(child, at, depth + 1, in_loop or isinstance(node, ast.For | ast.While), calls)
