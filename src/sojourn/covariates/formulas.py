"""A formula's terms. formulaic does the algebra, and is never asked to evaluate a user's text."""

from functools import cache, lru_cache
from math import prod
from typing import Any, NamedTuple

lazy import formulaic.parser
lazy import pandas

from sojourn.covariates.expressions import Column, Expression, parsed, walk
from sojourn.errors import SojournError

# Multiplying out takes exponential time, and a formula may come from anyone's file.
MOST_TERMS, MOST_POWER, MOST_CONTRASTS, MOST_CROSSED = 5000, 10, 1024, 7
MOST_ORDER, MOST_CHARACTERS = 50, 100_000

#: A product of factors, by their numbers. The intercept has none.
Term = tuple[int, ...]
#: The same, with whether each factor leaves out its first level.
Product = tuple[tuple[int, bool], ...]


class Formula(NamedTuple):
    response: tuple[str, ...]
    factors: tuple[Expression, ...]
    terms: tuple[Term, ...]
    variables: tuple[str, ...]


@lru_cache(256)
def formula_of(text: str) -> Formula:
    try:
        return _formula(text)
    except SojournError:
        raise
    except Exception as error:  # formulaic lets many kinds through from its own parsing.
        reason = str(error).partition("\n")[0].rstrip(".")
        raise SojournError(
            f"The formula {text!r:.100} cannot be read: {reason}. Write it like 'y ~ x + log(z)'."
        ) from None


def _formula(text: str) -> Formula:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"it has over {MOST_CHARACTERS:,} characters")
    _check_size(formulaic.parser.DefaultFormulaParser().get_ast(text))
    whole = formulaic.Formula(text)
    left, right = getattr(whole, "lhs", []), getattr(whole, "rhs", whole)
    if not all(isinstance(side, formulaic.SimpleFormula | list) for side in (left, right)):
        raise ValueError("it has several parts")
    response = [[_factor(factor) for factor in term.factors] for term in left]
    if any(len(term) > 1 or not isinstance(term[0], Column) for term in response):
        raise ValueError("only columns may stand left of ~, so transform the data instead")
    read = cache(_factor)  # A factor may be in thousands of terms.
    terms = [[read(f) for f in term.factors if f.expr != "1"] for term in right]
    if not terms:
        raise ValueError("it has no terms, not even an intercept")
    factors = {factor.text: factor for term in terms for factor in term}
    parts = (part for factor in factors.values() for part in walk(factor))
    numbers = {text: number for number, text in enumerate(factors)}
    return Formula(
        tuple(term[0].text for term in response),
        tuple(factors.values()),
        tuple(tuple(numbers[factor.text] for factor in term) for term in terms),
        tuple(dict.fromkeys(part.text for part in parts if isinstance(part, Column))),
    )


class _Size(NamedTuple):
    """The most terms that part of a formula makes, the most factors in one, and those in all."""

    terms: int = 1
    order: int = 1
    factors: int = 1


def _check_size(tree: Any) -> None:
    """Refuse a syntax tree that multiplies out to too much. A long sum is too deep to recurse."""
    nodes, sizes = [tree], dict[int, _Size]()
    for node in nodes:
        nodes += getattr(node, "args", ())
    for node in reversed(nodes):
        parts = [sizes[id(part)] for part in getattr(node, "args", ())]
        size = sizes[id(node)] = _combined(node, parts) if parts else _Size()
        if size.terms > MOST_TERMS:
            raise ValueError(
                f"it multiplies out to over {MOST_TERMS:,} terms, so list those you need"
            )
        if size.order > MOST_ORDER:
            raise ValueError(f"a term has over {MOST_ORDER} factors")


def _combined(node: Any, parts: list[_Size]) -> _Size:
    terms, orders, factors = zip(*parts, strict=True)
    match node.operator.symbol:
        case "**" | "^":
            if not (power := str(node.args[1])).isdecimal() or int(power) > MOST_POWER:
                raise ValueError(f"a power must be a whole number up to {MOST_POWER}")
            count, order = terms[0] ** int(power), orders[0] * int(power)
        case ":":
            count, order = prod(terms), sum(orders)
        case "*":
            count, order = prod(terms) + sum(terms), sum(orders)
        case "/":
            count, order = sum(terms), factors[0] + orders[1]
        case "in":
            count, order = sum(terms), orders[0] + factors[1]
        case _:
            count, order = sum(terms), max(orders)
    return _Size(count, order, sum(factors))


def _factor(factor: Any) -> Expression:
    if factor.eval_method.value == "literal":
        raise ValueError(f"{factor.expr} is not a column")
    return Column(factor.expr) if factor.eval_method.value == "lookup" else parsed(factor.expr)


@lru_cache(256)
def products(terms: tuple[Term, ...], categorical: tuple[bool, ...]) -> tuple[Product, ...]:
    """The terms, with as many levels left out as keeps the columns independent."""
    if not any(categorical):
        return tuple(tuple((factor, False) for factor in term) for term in terms)
    crossed = [sum(categorical[factor] for factor in term) for term in terms]
    if max(crossed) > MOST_CROSSED or sum(2**count for count in crossed) > MOST_CONTRASTS:
        raise SojournError(
            "The formula has too many interactions between categorical columns. "
            "List only those you need, or combine the columns in the data."
        )
    # Only each factor's kind matters, so stand-ins serve for both the names and the data.
    names = [f"f{number}" for number in range(len(categorical))]
    columns = [pandas.Categorical(["a", "b"]) if kind else [0.0, 1.0] for kind in categorical]
    written = [":".join(names[factor] for factor in term) or "1" for term in terms]
    frame = pandas.DataFrame(dict(zip(names, columns, strict=True)))
    structure = formulaic.Formula(written).get_model_matrix(frame).model_spec.structure
    return tuple(
        tuple((names.index(factor.factor.expr), factor.reduced) for factor in scoped.factors)
        for term in structure
        for scoped in term.scoped_terms
    )
