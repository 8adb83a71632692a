"""A formula's terms. formulaic does the algebra, and is never asked to evaluate a user's text."""

from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from sojourn.covariates.expressions import Column, Expression, parsed, walk
from sojourn.errors import SojournError

# Multiplying out takes exponential time, and a formula may come from anyone's file.
MOST_TERMS, MOST_POWER, MOST_CONTRASTS = 5000, 10, 1024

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
    import formulaic.parser

    _expanded_size(formulaic.parser.DefaultFormulaParser().get_ast(text))
    whole = formulaic.Formula(text)
    left, right = getattr(whole, "lhs", []), getattr(whole, "rhs", whole)
    if not all(isinstance(side, formulaic.SimpleFormula | list) for side in (left, right)):
        raise ValueError("it has several parts")
    response = [[_factor(factor) for factor in term.factors] for term in left]
    if any(len(term) > 1 or not isinstance(term[0], Column) for term in response):
        raise ValueError("only columns may stand left of ~, so transform the data instead")
    terms = [[_factor(f) for f in term.factors if f.expr != "1"] for term in right]
    if not terms:
        raise ValueError("it has no terms, not even an intercept")
    factors = {factor.text: factor for term in terms for factor in term}
    parts = (part for factor in factors.values() for part in walk(factor))
    return Formula(
        tuple(term[0].text for term in response),
        tuple(factors.values()),
        tuple(tuple(list(factors).index(factor.text) for factor in term) for term in terms),
        tuple(dict.fromkeys(part.text for part in parts if isinstance(part, Column))),
    )


def _expanded_size(node: Any) -> int:
    """The most terms that multiplying out a syntax tree can make, if that is not too many."""
    if not hasattr(node, "operator"):
        return 1
    symbol, sizes = node.operator.symbol, [_expanded_size(part) for part in node.args]
    if symbol in ("**", "^"):
        if not (power := str(node.args[1])).isdecimal() or int(power) > MOST_POWER:
            raise ValueError(f"a power must be a whole number up to {MOST_POWER}")
        size = sizes[0] ** int(power)
    else:
        size = {":": prod(sizes), "*": prod(sizes) + sum(sizes)}.get(symbol, sum(sizes))
    if size > MOST_TERMS:
        raise ValueError(f"it multiplies out to over {MOST_TERMS:,} terms, so list those you need")
    return size


def _factor(factor: Any) -> Expression:
    if factor.eval_method.value == "literal":
        raise ValueError(f"{factor.expr} is not a column")
    return Column(factor.expr) if factor.eval_method.value == "lookup" else parsed(factor.expr)


@lru_cache(256)
def products(terms: tuple[Term, ...], categorical: tuple[bool, ...]) -> tuple[Product, ...]:
    """The terms, with as many levels left out as keeps the columns independent."""
    if not any(categorical):
        return tuple(tuple((factor, False) for factor in term) for term in terms)
    if sum(2 ** sum(categorical[factor] for factor in term) for term in terms) > MOST_CONTRASTS:
        raise SojournError(
            "The formula has too many interactions between categorical columns. "
            "List only those you need, or combine the columns in the data."
        )
    import formulaic
    import pandas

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
