"""Run a checked program, node by node. A program sees only its own variables and the functions that it is given."""

import ast
import operator
from collections.abc import Callable, Generator, Mapping
from typing import Any

from refscene.agent.refusal import ToolRefusal
from refscene.agent.skills.program import Function, Program
from refscene.agent.skills.values import PURE, bounded, fault, number

MOST_STEPS, MOST_VARIABLES, MOST_CALL_DEPTH = 20_000, 64, 6
Running = Generator[Any, None, Any]
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_MISTAKES = (ArithmeticError, TypeError, ValueError, IndexError, RecursionError)


class Interpreter:
    """The interpreter for one call of a skill. A given function may be a generator, whose yields pass through."""

    def __init__(self, programs: Mapping[str, Program], given: Mapping[str, Callable[..., Any]]) -> None:
        self._programs = programs
        self._given: dict[str, Any] = {**PURE, **given}
        self._steps, self._line = 0, 0

    def spend(self, steps: int) -> None:
        """Charge some steps to the call's budget, and refuse the call once the budget is exceeded."""
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise ToolRefusal("step_budget", f"The program was stopped after {MOST_STEPS} steps, on line {self._line}.")

    def run(self, skill: str, arguments: Mapping[str, Any]) -> Running:
        """Run a skill and return its value. A mistake in the program becomes a `program_error` refusal."""
        program = self._programs[skill]
        try:
            return (yield from self._enter(program, program.skill, [], dict(arguments), 0))
        except _MISTAKES as error:
            raise fault(f"Line {self._line}: {str(error)[:200]}.") from error

    def _enter(
        self, program: Program, function: Function, positional: list[Any], named: dict[str, Any], depth: int
    ) -> Running:
        if depth > MOST_CALL_DEPTH:
            raise ToolRefusal("step_budget", f"Calls go at most {MOST_CALL_DEPTH} deep.")
        bound = dict(zip(function.parameters, positional, strict=False))
        variables = function.defaults | bound | named
        if len(bound) < len(positional) or bound.keys() & named or variables.keys() != function.parameters.keys():
            raise fault(f"Line {self._line}: {function.name} takes {', '.join(function.parameters) or 'nothing'}.")
        _, value = yield from self._block(function.body, _Frame(program, variables, depth))
        return value

    def _block(self, statements: list[ast.stmt], frame: "_Frame") -> Running:
        """Run statements. Return the type of any `return`, `break` or `continue` that ended them, and the value."""
        for statement in statements:
            self._line = statement.lineno
            self.spend(1)
            jump: tuple[Any, Any] = (None, None)
            match statement:
                case ast.Expr():
                    yield from self._value(statement.value, frame)
                case ast.Assign():
                    value = yield from self._value(statement.value, frame)
                    for target in statement.targets:
                        frame.assign(target, value)
                case ast.AugAssign():
                    old = yield from self._value(statement.target, frame)
                    value = yield from self._value(statement.value, frame)
                    frame.assign(statement.target, _arithmetic(statement.op, old, value))
                case ast.If():
                    chosen = statement.body if (yield from self._value(statement.test, frame)) else statement.orelse
                    jump = yield from self._block(chosen, frame)
                case ast.For() | ast.While():
                    jump = yield from self._loop(statement, frame)
                case ast.Return():
                    jump = ast.Return, statement.value and (yield from self._value(statement.value, frame))
                case ast.Break() | ast.Continue():
                    jump = type(statement), None
            if jump[0]:
                return jump
        return None, None

    def _loop(self, loop: ast.For | ast.While, frame: "_Frame") -> Running:
        items = list((yield from self._value(loop.iter, frame)))[::-1] if isinstance(loop, ast.For) else []
        while items if isinstance(loop, ast.For) else (yield from self._value(loop.test, frame)):
            if isinstance(loop, ast.For):
                frame.assign(loop.target, items.pop())
            jump = yield from self._block(loop.body, frame)
            if jump[0] is ast.Return:
                return jump
            if jump[0] is ast.Break:
                break
        return None, None

    def _value(self, node: ast.expr, frame: "_Frame") -> Running:
        self.spend(1)
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                if node.id not in frame.variables:
                    raise fault(f"Line {self._line}: there is no variable {node.id}.")
                return frame.variables[node.id]
            case ast.List() | ast.Tuple():
                return bounded(tuple((yield from self._values(node.elts, frame))))
            case ast.BinOp():
                return _arithmetic(node.op, *(yield from self._values([node.left, node.right], frame)))
            case ast.UnaryOp():
                value = yield from self._value(node.operand, frame)
                return not value if isinstance(node.op, ast.Not) else -number(value)
            case ast.BoolOp():
                for part in node.values:
                    value = yield from self._value(part, frame)
                    if bool(value) == isinstance(node.op, ast.Or):  # `or` stops at true, and `and` at false
                        break
                return value
            case ast.Compare():
                value = yield from self._value(node.left, frame)
                for comparison, part in zip(node.ops, node.comparators, strict=True):
                    right = yield from self._value(part, frame)
                    if not _COMPARISONS[type(comparison)](value, right):
                        return False
                    value = right
                return True
            case ast.IfExp():
                chosen = node.body if (yield from self._value(node.test, frame)) else node.orelse
                return (yield from self._value(chosen, frame))
            case ast.Subscript(slice=ast.Slice() as cut):
                items, *ends = yield from self._values([node.value, cut.lower, cut.upper, cut.step], frame)
                return items[slice(*ends)]
            case ast.Subscript():
                items, index = yield from self._values([node.value, node.slice], frame)
                return items[index]
            case ast.Call(func=ast.Name(id=name)):
                positional = yield from self._values(node.args, frame)
                values = yield from self._values([keyword.value for keyword in node.keywords], frame)
                named = {str(keyword.arg): value for keyword, value in zip(node.keywords, values, strict=True)}
                return bounded((yield from self._call(name, positional, named, frame)))
        raise fault(f"Line {self._line}: a {type(node).__name__} cannot stand there.")

    def _values(self, nodes: list[Any], frame: "_Frame") -> Running:
        values = []
        for node in nodes:
            values.append(node and (yield from self._value(node, frame)))
        return values

    def _call(self, name: str, positional: list[Any], named: dict[str, Any], frame: "_Frame") -> Running:
        program = frame.program if name in frame.program.functions else self._programs.get(name)
        if program:
            return (yield from self._enter(program, program.functions[name], positional, named, frame.depth + 1))
        if name not in self._given:
            raise fault(f"Line {self._line}: there is no function {name}.")
        result = self._given[name](*positional, **named)
        return (yield from result) if isinstance(result, Generator) else result


class _Frame:
    def __init__(self, program: Program, variables: dict[str, Any], depth: int) -> None:
        self.program, self.variables, self.depth = program, variables, depth

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            for part, item in zip(target.elts, value, strict=True):
                self.assign(part, item)
        elif isinstance(target, ast.Name):
            self.variables[target.id] = value
            if len(self.variables) > MOST_VARIABLES:
                raise ToolRefusal("state_limit", f"A function has at most {MOST_VARIABLES} variables.")


def _arithmetic(operation: ast.operator, left: Any, right: Any) -> Any:
    """Apply an operator. Lists and texts can only be joined, since repeating or formatting one could exhaust memory."""
    if not (isinstance(operation, ast.Add) and type(left) is type(right) and type(left) in (tuple, str)):
        left, right = number(left), number(right)
    return bounded(_ARITHMETIC[type(operation)](left, right))
