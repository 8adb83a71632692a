import json

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sojourn as sj
from sojourn import SojournError
from sojourn.covariates import Design
from sojourn.data import Expected, Table, arrange

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": rng.uniform(1, 9, 40),
        "a b": rng.normal(size=40),
        "g": list("cabd") * 10,
        "n": rng.integers(3, size=40),
    }
)


def table(data):
    return arrange(data, Expected()).table


@pytest.mark.parametrize(
    "formula",
    [
        "~ 1",
        "~ x + `a b` - 1",
        "~ x * g",
        "~ 0 + g + C(n)",
        "~ g:C(n) + x:g",
        "~ log(x) + I(x ** 2) + np.sin(2 * np.pi * x / 24) + exp(`a b`)",
        "~ scale(x) + center(log(x)) + standardize(n)",
        "~ poly(x, 3) * g",
        "~ bs(x, df=5) + cr(`a b`, df=3, constraints='center') + cc(x, df=4, constraints='center')",
        "~ C(g, levels=['d', 'c', 'b', 'a'])",
    ],
)
def test_a_saved_design_gives_formulaics_matrix_on_other_rows(formula):
    expected = formulaic.model_matrix(formula, FRAME, context={})
    encoding = json.loads(json.dumps(Design(formula).settled(table(FRAME)).encoding))
    design = Design(formula, encoding)
    assert design.names == tuple(expected.columns)
    for rows in (FRAME[:3], pl.from_pandas(FRAME[:3])):
        np.testing.assert_allclose(design.matrix(table(rows)), expected[:3], atol=1e-12)


def test_numeric_terms_need_no_settling():
    matrix = Design("y ~ x + log(x)").matrix(table(np.array([1.0, np.e])))
    np.testing.assert_allclose(matrix, [[1, 1, 0], [1, np.e, 1]])
    with pytest.raises(SojournError, match="Fit the model first"):
        Design("~ scale(x)").matrix(table(FRAME))


def test_missing_values_and_new_levels_are_named_unless_excused():
    design = Design("~ x + g").settled(table(FRAME))
    bad = pd.DataFrame({"x": [1, np.nan, 2, np.nan], "g": ["a", "a", "z", None]})
    with pytest.raises(SojournError, match="row 1, column 'x' is missing, as in row 3"):
        design.matrix(table(bad))
    with pytest.raises(SojournError, match="'z' in row 2, column 'g' is not among the levels"):
        design.matrix(table(bad), excused=np.array([False, True, False, True]))
    matrix = design.matrix(table(bad), excused=np.arange(4) > 0)
    assert matrix.tolist() == [[1, 1, 0, 0, 0]] + [[0] * 5] * 3
    assert not design.matrix(table(bad), excused=np.ones(4, bool)).any()


@pytest.mark.parametrize(
    "formula",
    [
        "~ print(x)",
        "~ np.load(x)",
        "~ {x.real}",
        "~ I([a for a in x])",
        "~ bs(x, df=len(x))",
        "~ bs(x, df=10000000)",
        "~ scale(x, _state=1)",
        "print(y) ~ x",
        "~ x | g",
        "~ x +",
        "~ 0",
        3,
    ],
)
def test_anything_off_the_list_is_refused_at_once(formula):
    with pytest.raises(SojournError):
        Design(formula)


@pytest.mark.parametrize(
    "encoding",
    ["x", {"code": {}}, {"levels": {"z": [1]}}, {"transforms": {"scale(x)": {"center": "x"}}}],
)
def test_an_encoding_holds_only_levels_and_numbers(encoding):
    with pytest.raises(SojournError, match="does not suit"):
        Design("~ scale(x)", encoding)


@pytest.mark.parametrize(
    "formula",
    ["(a + b + c)**40", "a^999999999", "((a + b + c)**5)**5", "*".join("abcdefghijklmnop")],
)
def test_a_formula_that_multiplies_out_too_far_is_refused(formula):
    with pytest.raises(SojournError, match=r"power|multiplies out"):
        sj.Logit(f"~ {formula}")


@pytest.mark.parametrize(("names", "words"), [("abcdefghijklmnop", "too many"), ("abcd", "limit")])
def test_so_is_one_with_too_many_products_of_levels(names, words):
    encoding = {"levels": {name: list(range(50)) for name in names}}
    with pytest.raises(SojournError, match=words):
        sj.MarkovChain(2, transitions=sj.Logit("~ " + ":".join(names), encoding=encoding))


@pytest.mark.parametrize("library", ["pandas", "ordered", "polars", "arrow"])
def test_levels_come_in_their_declared_order(library):
    levels, doses = ["none", "unused", "low", "high"], ["high", "none", "low"] * 4
    frame = pd.DataFrame({"y": np.arange(12.0) ** 2, "t": np.arange(12)[::-1]})
    frame["dose"] = pd.Categorical(doses, levels, ordered=library != "pandas")
    if library == "polars":
        frame = pl.from_pandas(frame[["y", "t"]]).with_columns(
            dose=pl.Series(doses, dtype=pl.Enum(levels))
        )
    elif library == "arrow":
        frame = pa.Table.from_pandas(frame)
    model = sj.HMM(states=1, emissions=sj.Regression("y ~ dose"))
    fit = sj.fit(model, sj.Sequences(frame, time="t"))
    assert fit.model.emissions.names == ("Intercept", "dose[T.low]", "dose[T.high]")


@pytest.mark.parametrize(
    "formula", ["~ x", "~ I(x > 1)", "~ C(x)", "~ C(x > 1)", "~ scale(x)", "~ w", "~ x:w"]
)
def test_no_factor_hides_a_missing_covariate(formula):
    def table(x, w):
        return Table([np.array([1.0, 2.0, x]), np.array(["a", "b", w], object)], 3, ["x", "w"])

    design = Design(formula).settled(table(2.0, "b"))
    with pytest.raises(SojournError, match=r"row 2, column '[xw]' is missing"):
        design.matrix(table(np.nan, None))
