"""The arithmetic within a formula, which is interpreted here and never given to `eval`."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sojourn.covariates.transforms import LEARNING, ROW_BY_ROW, SIZES
from sojourn.errors import SojournError, whole_number
from sojourn.labels import distinct

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
MOST_DEPTH = 100


@dataclass(frozen=True)
class Column:
    text: str


@dataclass(frozen=True)
class Arithmetic:
    """A function of its operands, row by row. With none, it is a constant."""

    text: str
    function: Callable[..., Any]
    operands: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class Learning:
    """A transform whose state is part of the encoding."""

    text: str
    name: str
    operand: Expression
    options: dict[str, Any] = field(hash=False)


@dataclass(frozen=True)
class Category:
    """`C(...)`: something to be taken as levels, even if it is numeric."""

    text: str
    operand: Expression
    levels: tuple[Any, ...] | None


Expression = Column | Arithmetic | Learning | Category


def walk(expression: Expression) -> Iterator[Expression]:
    """An expression and all those within it."""
    yield expression
    match expression:
        case Arithmetic(operands=operands):
            for operand in operands:
                yield from walk(operand)
        case Learning(operand=operand) | Category(operand=operand):
            yield from walk(operand)


def parsed(text: str) -> Expression:
    """A factor that is written in Python's syntax, refused unless every part is on the lists."""
    quoted: dict[str, str] = {}

    def alias(match: re.Match[str]) -> str:
        quoted[name := f"_quoted{len(quoted)}_"] = match[1]
        return name

    def shown(node: ast.expr) -> str:
        return re.sub(r"_quoted\d+_", lambda m: f"`{quoted.get(m[0], m[0])}`", ast.unparse(node))

    def read(node: ast.expr, outermost: bool = False) -> Expression:
        text = shown(node)
        match node:
            case ast.Name(name):
                return Column(quoted.get(name, name))
            case ast.Constant(int() | float() as number):
                value = np.float64(number)
                return Arithmetic(text, lambda: value)
            case ast.Attribute(ast.Name("np"), "pi"):
                return Arithmetic(text, lambda: np.float64(np.pi))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return Arithmetic(text, _OPERATORS[type(op)], (read(operand),))
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in _OPERATORS:
                return Arithmetic(text, _OPERATORS[type(op)], (read(a), read(b)))
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), [operand], []) if (
                name in ROW_BY_ROW
            ):
                return Arithmetic(text, ROW_BY_ROW[name], (read(operand),))
            case ast.Call(ast.Name(name), [operand, *_]) if name in LEARNING:
                return Learning(text, name, read(operand), _options(node, LEARNING[name]))
            case ast.Call(ast.Name("C"), [operand, *_]) if outermost:
                levels = _options(node, ("levels",)).get("levels")
                checked = None if levels is None else distinct("levels", levels)
                return Category(text, read(operand), checked)
        raise SojournError(
            f"A formula cannot use {text!r:.80}. It may use columns, numbers, arithmetic, "
            f"comparisons, and {', '.join(['C', *ROW_BY_ROW, *LEARNING])}. "
            "Put anything else in a column of the data."
        )

    tree = ast.parse(re.sub(r"`([^`]*)`", alias, text).strip(), mode="eval").body
    level: list[ast.AST] = [tree]
    for _ in range(MOST_DEPTH):
        level = [*ast.iter_child_nodes(node) for node in level]
    if level:
        raise ValueError(f"it nests over {MOST_DEPTH} operations, so put some in a column")
    return read(tree, True)


def _options(call: ast.Call, allowed: tuple[str, ...]) -> dict[str, Any]:
    """The arguments after the first, which must be literals."""
    given = dict(zip(allowed, call.args[1:], strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    refusal = SojournError(
        f"A formula cannot use {ast.unparse(call)!r:.80}. After its column, that function takes "
        + (f"only {', '.join(allowed)}, written out as plain values." if allowed else "nothing.")
    )
    if len(given) != len(call.args) - 1 + len(call.keywords) or set(given) - set(allowed):
        raise refusal
    try:
        options = {name: ast.literal_eval(value) for name, value in given.items()}
    except ValueError, TypeError:
        raise refusal from None
    for name in options.keys() & SIZES:
        whole_number(name, options[name], 0, SIZES[name])
    return options
