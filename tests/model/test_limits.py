"""Any file gives a valid object or a quick SojournError. `fuzz.py` searches for exceptions."""

import json
import subprocess
import sys
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import sojourn as sj
from sojourn.emissions import ByColumn
from sojourn.model import file
from tests.emissions.catalogue import MEANS, WEIGHTS, hmm


@pytest.mark.skipif(sys.platform != "linux", reason="It limits memory as Linux does.")
def test_damaged_files_load_soundly_or_are_refused():
    command, root = [sys.executable, "-m", "tests.model.fuzz", "800"], Path(__file__).parents[2]
    run = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    tally = json.loads(run.stdout.splitlines()[-1])
    assert min(tally["loaded"], tally["refused"]) > 100


def names(count, operator="+", letter="x"):
    return f"({operator.join(f'{letter}{i}' for i in range(count))})"


def blank(states, emissions=None, **chain):
    return sj.HMM(states=states, emissions=emissions or sj.Poisson(), **chain)


def terms(formula, **encoding):
    return sj.Regression(formula, encoding=encoding).names


def wide(columns, **options):
    return sj.Gaussian(0, 1, columns=range(columns), **options)


def mixed(*components):
    return hmm(sj.Mixture(list(components), weights=WEIGHTS))


def crossed(count):
    return terms(f"~ {names(count, ':')}", levels={f"x{i}": [0, 1] for i in range(count)})


PAIR, ONE = sj.Poisson([[1, 2], [3, 4]]), sj.Poisson(1)
REFUSED = {
    "chain": (lambda: sj.MarkovChain(20_001, None, sparse.eye_array(20_001)), "20,000"),
    "logit": (lambda: blank(2001, transitions=sj.Logit("~ x")), "2,000"),
    "stays": (lambda: blank(2001, transitions=sj.SemiMarkov()), "2,000"),
    "rates": (lambda: blank(2001, transitions=sj.ContinuousTime()), "2,000"),
    "table of stays": (lambda: blank(2000, transitions=sj.SemiMarkov(longest=32_768)), "written"),
    "terms": (lambda: blank(2000, transitions=sj.Logit(f"~ {names(20)}", encoding={})), "written"),
    "one number": (lambda: blank(20_000, wide(3000)), "written"),
    "full from sd": (lambda: blank(2, wide(6000, covariance="full")), "written"),
    "tied": (lambda: blank(20_000, sj.Gaussian(cov=np.eye(100), covariance="tied")), "written"),
    "sum of parts": (lambda: blank(20_000, sj.Mixture([wide(900)] * 2)), "written"),
    "absent entries": (lambda: sj.Categorical({i: {i: 1} for i in range(8000)}), "written"),
    "mixtures of mixtures": (lambda: sj.Mixture(sj.Mixture(sj.Poisson(), 1000), 1000), "20,000"),
    "lags": (lambda: blank(2, sj.AutoRegressive(1000, columns=range(3))), "2,000"),
    "long formula": (lambda: terms("~ x" + " + x" * 30_000), "characters"),
    "long term": (lambda: terms(f"~ {names(51, '/')}"), "50 factors"),
    "deep factor": (lambda: terms(f"~ I{names(120)}"), "100 operations"),
    "crossed": (lambda: crossed(8), "interactions"),
    "degree": (lambda: terms("~ bs(x, degree=1000)"), "0 to 30"),
    "knots": (lambda: terms("~ cr(x)", transforms={"cr(x)": {"knots": [*range(2000)]}}), "1,000"),
    "half learnt": (lambda: terms("~ center(x)", transforms={"center(x)": {"a": 1}}), "lacks"),
    "null learnt": (lambda: terms("~ center(x)", transforms={"center(x)": {"a": None}}), "suit"),
    "huge constant": (lambda: terms(f"~ I(x * {10**400})"), "too large"),
    "odd groups": (lambda: sj.Poisson(sj.tied(groups=[{}, 1])), "a label for each"),
    "ragged moves": (lambda: file.KINDS["Sparse"]([0, [1]], [0, 1], [1, 1]), "flat lists"),
    "huge coefficient": (lambda: sj.Logit("~ x", [[0, 0], [1e308, 1]]), r"1e\+150"),
    "huge rate": (lambda: sj.ContinuousTime([[0, 1e308], [1, 0]]), r"1e\+150"),
    "huge sum": (lambda: blank(2, initial=[1e308, 1e308]), "sums to inf"),
    "huge prior": (lambda: sj.Classifier([1e308, 1e308]), "positive"),
    "tiny variance": (lambda: sj.Gaussian(MEANS, 1e-200, covariance="full"), "positive"),
    "wrapped index": (lambda: file.KINDS["Sparse"]([0, 2**62, 1], [0, 3, 0], [1] * 3), "in order"),
    "narrow component": (lambda: mixed(ONE, PAIR), "same columns"),
    "narrow entry": (lambda: hmm({("a", "b"): ONE}), "1 columns"),
    "other groups": (lambda: mixed({(0, 1): PAIR, 2: ONE}, {0: ONE, (1, 2): PAIR}), "same columns"),
    "initial with no states": (lambda: blank(None, initial="even"), "stationary"),
    "transitions with no states": (lambda: blank(None, transitions=0.5), "2 dimensions"),
}  # fmt: skip


@pytest.mark.parametrize("name", REFUSED)
def test_constructors_refuse(name):
    make, message = REFUSED[name]
    with pytest.raises(sj.SojournError, match=message):
        make()


@pytest.mark.parametrize(
    "make",
    [
        lambda: sj.MarkovChain(20_000),
        lambda: blank(2, sj.Regression(f"y ~ {names(1200)}", encoding={})),
        lambda: blank(None, end=True, transitions=sj.tied()),
        lambda: blank(2, transitions=sj.ContinuousTime(unit=3600)),
        lambda: hmm(sj.Gaussian(MEANS, 1e300)),
        lambda: hmm(sj.Gaussian(MEANS, cov=1.7e308 * np.eye(3), covariance="tied")),
        lambda: mixed(*[ByColumn({(0, 1, 2): sj.Gaussian(MEANS, 1), 3: ONE})] * 2),
    ],
)
def test_large_and_odd_models_print_and_come_back(make, tmp_path):
    (model := make()).save(path := tmp_path / "model.json")
    assert str(sj.load(path)) == str(model)
    assert sj.load(path) == model


@pytest.mark.parametrize(
    "family",
    [
        sj.Poisson([1e300, 1e300]),
        sj.NegativeBinomial(1e300, 1),
        sj.LogNormal(1e5, 1),
        sj.Gamma(1e300, 1),
        sj.AutoRegressive(1, 1, 1e100, 1),
        sj.Regression("~ dose", sj.Poisson(), [[0, 1e100]] * 2),
    ],
)
def test_draws_that_overflow_are_refused(family):
    with pytest.raises(sj.SojournError, match="to draw rows"):
        hmm(family).sample(9, seed=0, covariates={"dose": 1})


@pytest.mark.parametrize("family", [sj.Gamma([1, 1e300], 1), sj.Gaussian(0, [1, 5e-324])])
def test_densities_that_overflow_are_refused(family):
    for score in (hmm(family).log_likelihood, hmm(family).belief().update):
        with pytest.raises(sj.SojournError, match="to score rows"):
            score([1.0])


def test_a_huge_predictor_is_never_likely():
    family = sj.Regression("y ~ dose", sj.Poisson(), [[0, 1e149]] * 2)
    assert hmm(family).log_likelihood(np.array([[3, 1e100]])) < -1e100
    with pytest.raises(sj.SojournError, match="term beyond"):
        hmm(family).log_likelihood(np.array([[3, 1e200]]))


def test_odd_models_can_be_used():
    assert abs(hmm(sj.VonMises(0, -0.0)).sample(5, seed=0).observations).max() <= np.pi
    alone = sj.HMM(initial=[1], transitions=[[1]], emissions=sj.MeanAdjustedAR(70, 0, 0, 1))
    assert alone.log_likelihood(np.zeros(71)) == pytest.approx(-np.log(2 * np.pi) / 2)


def test_save_and_load_have_the_same_limits(tmp_path, monkeypatch):
    (model := blank(2)).save(path := tmp_path / "model.json")
    deep = reduce(lambda inner, _: (inner,), range(60), 0)
    with pytest.raises(sj.SojournError, match="50 deep"):
        model.rename([deep, 1]).save(path)
    for states, message in (([deep, 1], "50 deep"), ([np.inf, 1], "label cannot be inf")):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"states": states}))
        with pytest.raises(sj.SojournError, match=message):
            sj.load(path)
    monkeypatch.setattr(file, "MOST_BYTES", 50)
    for action in (model.save, sj.load):
        with pytest.raises(sj.SojournError, match="50 bytes"):
            action(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights": [0, 0]}, "do not sum to 1"),
        ({"weights": [None, None]}, "do not sum to 1"),
        ({"weights": [1e300, 1e300], "total": 1e300}, "do not sum to 1"),
        ({"following": [1e308, 1e308]}, "do not sum to 1"),
        ({"weights": ["-1", "-1"]}, "must hold numbers"),
        ({"surprise": [np.inf]}, "finite number"),
        ({"surprise": [[1]]}, "finite number"),
        ({"observed": "false"}, "true or false"),
    ],
)
def test_a_belief_must_be_a_distribution(changes, message, tmp_path):
    (model := hmm(ONE)).belief().update(2).save(path := tmp_path / "belief.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(sj.SojournError, match=message):
        model.load_belief(path)


@pytest.mark.parametrize("entry", ["log_likelihood", "step", "observed", "time"])
def test_a_belief_that_lacks_an_entry_is_not_given_a_default(entry, tmp_path):
    (model := hmm(ONE)).belief().update(2).save(path := tmp_path / "belief.json")
    entries = json.loads(path.read_text())
    del entries[entry]
    path.write_text(json.dumps(entries))
    with pytest.raises(sj.SojournError, match=f"has no `{entry}`"):
        model.load_belief(path)


@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e9, 1e100])
def test_a_belief_loads_after_any_outlier(outlier, tmp_path):
    model = hmm(sj.Gaussian([0, 0], 1))
    (belief := model.belief().update(outlier)).save(path := tmp_path / "belief.json")
    assert model.load_belief(path) == belief
