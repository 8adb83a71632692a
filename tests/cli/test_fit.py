import numpy as np
import pytest

import sojourn as sj
from sojourn.cli.families import Family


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
    assert "correlation[a, b]" in result.out


@pytest.mark.parametrize("family", Family)
def test_every_family_fits_and_decodes(run, family):
    whole = family in ("poisson", "categorical", "bernoulli", "negative-binomial")
    data = "x\n" + ("0\n1\n1\n0\n" if whole else "0.2\n0.4\n0.5\n0.7\n")
    assert f"of x: {family.name}" in run(f"fit data.csv -f {family} -k 1 -o m.json", data).out
    assert run("decode m.json data.csv").out.count(",0\n") == 4


@pytest.mark.parametrize(
    ("cells", "family"),
    [
        ("3 0 NA 7", "poisson"),
        ("1 0 0 1", "bernoulli"),
        ("1 -2 3 4", "gaussian"),
        ("1.5 2 3 4", "gaussian"),
        ("1200 1300 900 1000", "gaussian"),
        ("sun rain 3 sun", "categorical"),
    ],
)
def test_a_family_is_chosen_and_named(run, cells, family):
    result = run("fit data.csv -k 1", "\n".join(["x", *cells.split()]))
    assert result.status == 0
    assert f"Chose the family {family} for 'x'" in result.err


def test_a_dirty_cell_does_not_make_categories(run):
    result = run("fit data.csv -k 1", "x\n1\n2\n3O\n4\n")
    assert result.status == 1
    assert "line 4, column 'x': '3O' is not a number" in result.err


@pytest.mark.parametrize("families", ["", "-f poisson -f categorical"])
def test_a_family_for_each_column(run, families):
    line = f"fit data.csv -k 1 -c n -c w --intervals --json {families}"
    fit = run(line, "n,w\n2,a\n4,b\n").document
    assert fit["families"] == ["Poisson", "Categorical"]
    assert fit["parameters"]["n.rate[0]"] == pytest.approx(3)
    assert fit["intervals"]["n.rate[0]"]["se"] == pytest.approx(1.5**0.5, rel=1e-3)


def test_from_a_model_file_with_covariates(run):
    sj.HMM(emissions=sj.Regression("y ~ x + site")).save("start.json")
    data = "id,X,site,y\n1,0,a,1\n2,1,a,3.1\n3,0,b,11\n4,1,b,12.9\n5,2,b,15\n"
    fit = run("fit data.csv -m start.json -k 1 -o m.json --json", data).document
    assert fit["parameters"]["coefficients[0, site[T.b]]"] == pytest.approx(10, abs=0.1)
    assert run("fit data.csv -m start.json").status == 2
    assert run("fit data.csv -m start.json -k 1 -f gamma").status == 2
    assert "overwrite" in run("fit data.csv -m start.json -k 1 -o start.json").err
    assert (
        "line 3, column 'site': 'c'" in run("score m.json data.csv", "x,site,y\n0,a,1\n0,c,1\n").err
    )
    assert "needs it as a covariate" in run("score m.json data.csv", "x,y\n0,1\n").err


def test_select(run):
    data = "n\n" + "1\n0\n2\n1\n1\n0\n29\n31\n30\n35\n26\n30\n" * 3
    found = run("select data.csv -k 1-2,3 --restarts 2 -o m.json --json", data).document
    assert [row["states"] for row in found["table"]] == [1, 2, 3]
    assert found["best"]["states"] == list(sj.load("m.json").states) == [0, 1]
    assert "Best by aic: 1 state" in run("select data.csv -k 1 --criterion aic").out
    assert run("select data.csv -k 3-1").status == 2


def test_text_is_neither_markup_nor_terminal_codes(run):
    out = run("fit data.csv -f categorical -k 1", "[/b]\n[red]x\n:smile:\n\x1b[2J\n").out
    assert all(text in out for text in ["[/b]", "P([red]x)", "P(:smile:)", r"P(\x1b[2J)"])


def test_a_large_alphabet_is_cut_short(run):
    words = "word\n" + "".join(f"w{i}\n" for i in range(50))
    assert "…" in run("fit data.csv -f categorical -k 1", words).out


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


def test_earthquakes(run, shared_data):
    line = "fit data.csv --column count --family poisson --states 2 -o m.json"
    assert "-341.8787" in run(line, (shared_data / "earthquakes.csv").read_bytes()).out
    states = dict(run("decode m.json data.csv").table.select("year", "state").iter_rows())
    assert (len(states), states[1900], states[1943]) == (107, 0, 1)


def test_a_logit_that_was_written_by_hand_is_shown(run, save):
    save(sj.Poisson([1, 5]), transitions=sj.Logit("~ x", [[[0, 0], [-1, 2]], [[1, 3], [0, 0]]]))
    assert "transition coefficients[0, 1, 1]" in str(run("show model.json --json").document)
