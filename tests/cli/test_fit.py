from pathlib import Path

import numpy as np
import pytest

import sojourn as sj
from sojourn.cli.families import Family

EARTHQUAKES = Path(__file__).parents[3] / "shared" / "data" / "earthquakes.csv"


@pytest.mark.skipif(not EARTHQUAKES.exists(), reason="The reference data is absent.")
def test_earthquakes(run):
    line = "fit data.csv --column count --family poisson --states 2 -o m.json"
    assert "-341.8787" in run(line, EARTHQUAKES.read_bytes()).out
    states = {row[:4]: row[-1] for row in run("decode m.json data.csv").out.splitlines()[1:]}
    assert (len(states), states["1900"], states["1943"]) == (107, "0", "1")


def test_the_example_gives_back_the_rates_it_was_simulated_with(run):
    assert "simulated" in run("example -o calls.csv").err
    fitted = run("fit calls.csv --column calls --family poisson --states 2 -o m.json")
    assert "Converged" in fitted.out
    np.testing.assert_allclose(sj.load("m.json").emissions.rate, [4, 12], rtol=0.1)
    assert run("decode m.json calls.csv").out.startswith("date,calls,state\n2023-01-01,")


def test_sequences_and_columns_give_the_library_s_fit(run):
    x = np.random.default_rng(0).normal(size=(40, 2)) + 6 * (np.arange(40) // 5 % 2)[:, None]
    rows = [f"{i // 20},{i % 20},{a},{b}\n" for i, (a, b) in enumerate(x)]
    result = run(
        "fit data.csv -c a -c b --by id --time t -f gaussian -k 2 --seed 3",
        "id,t,a,b\n" + "".join(reversed(rows)),
    )
    expected = sj.fit(sj.HMM(states=2, emissions=sj.Gaussian()), [x[:20], x[20:]])
    assert f"{expected.log_likelihood:.4f}" in result.out
    assert "correlation of a and b" in result.out


@pytest.mark.parametrize("family", Family)
def test_every_family_fits_and_decodes(run, family):
    whole = family in ("poisson", "categorical", "bernoulli", "negative-binomial")
    data = "x\n" + ("0\n1\n1\n0\n" if whole else "0.2\n0.4\n0.5\n0.7\n")
    assert f"{family.name}: x" in run(f"fit data.csv -f {family} -k 1 -o m.json", data).out
    assert run("decode m.json data.csv").out.count(",0\n") == 4


def test_text_is_neither_markup_nor_terminal_codes(run):
    out = run("fit data.csv -f categorical -k 1", "[/b]\n[red]x\n:smile:\n\x1b[2J\n").out
    assert all(text in out for text in ["[/b]", "P([red]x)", "P(:smile:)", r"P(\x1b[2J)"])


def test_a_large_alphabet_is_cut_short(run):
    words = "word\n" + "".join(f"w{i}\n" for i in range(50))
    assert "30 more" in run("fit data.csv -f categorical -k 1", words).out


def test_notes_are_in_the_summary(run):
    data = "x\n" + "0\n" * 20 + "5.1\n6.3\n4.2\n7.7\n5.9\n"
    assert "collapsed" in run("fit data.csv -f gaussian -k 2", data).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 1", "Its columns are 'year', 'count'"),
        ("-k 1 -c count -c COUNT", "twice"),
        ("-k 9 -c count", "fewer rows"),
        ("-k 1 -c count --time year", "line 2, column 'count': '-4' must be a whole number"),
        ("-k 1 -c count -o data.csv", "overwrite the input"),
        ("-k 1 -c count -o absent/m.json", "no folder"),
    ],
)
def test_mistakes(run, options, message):
    result = run(f"fit data.csv -f poisson {options}", "year,count\n3,-4\n2,1\n1,1\n")
    assert (result.status, result.out) == (1, "")
    assert message in result.err
