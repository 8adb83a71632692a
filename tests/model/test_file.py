"""Saving and loading. The files in `saved/` stand for users' files, so they must never change."""

import json
from pathlib import Path

import numpy as np
import pytest

import sojourn as sj
from tests.models import SHARES, SIX, WEATHER, blank, hmm

SAVED = Path(__file__).parent / "saved"
COV = [[1, 0.5], [0.5, 2]]
MEANS = [[0, 1], [2, 3]]
EVERY_FAMILY = {
    "bernoulli": sj.Bernoulli([0, 0.7]),
    "beta": sj.Beta([2, 9], [7, 3]),
    "binomial": sj.Binomial(12, [0.2, 0.7]),
    "word": sj.Categorical(SHARES, ["é", ("a", 1), "<unknown>"], missing="N", unknown="rare"),
    "exponential": sj.Exponential(sj.fixed([3, 0.2])),
    "gamma": sj.Gamma(sj.fixed([1, 8], where=[True, False]), sj.tied(0.8)),
    "gaussian": sj.Gaussian([0, 1 / 3], sj.fixed(sj.tied(2))),
    ("full", 1): sj.Gaussian(MEANS, cov=[COV, np.eye(2)]),
    ("tied", 2): sj.Gaussian(MEANS, cov=COV, covariance="tied"),
    ("diagonal", 3): sj.Gaussian(MEANS, [[1, 2], [3, 4]]),
    ("spherical", 4): sj.Gaussian(MEANS, [1, 2], covariance="spherical"),
    "log-normal": sj.LogNormal([0, 2], [0.6, 0.4]),
    "mixture": sj.Mixture([sj.Poisson([1, 2]), sj.Poisson([9, 7])], weights=[[0.4, 0.6], [1, 0]]),
    ("x", "y", "z"): sj.Multinomial(SHARES, trials=6),
    "negative-binomial": sj.NegativeBinomial([2, 25], [1.5, 4]),
    "poisson": sj.Poisson([1.5, 9]),
    "student": sj.StudentT([0, 6], [1, 0.7], [3, 2]),
    "von-mises": sj.VonMises([-0.5, 3], [3, 6]),
    "weibull": sj.Weibull([1.2, 3], [1, 7]),
    "zeros": sj.ZeroInflated(sj.Gamma([1, 8], [0.8, 2.5]), [0.4, 0.2]),
    ("log 0", "log 1"): sj.Likelihoods(log=True),
    ("p 0", "p 1"): sj.Classifier([3, 1]),
}
VERSION_1 = {
    "families": lambda: hmm(
        EVERY_FAMILY, states=["on", "off"], transitions=[[0.5, 0.25], [0, 0.5]], end=[0.25, 0.5]
    ),
    "blank": lambda: sj.HMM(
        states=3,
        initial="stationary",
        emissions=sj.Gaussian(sd=sj.tied(groups=[0, 1, 0]), columns=["x"]),
    ),
    "learnt": lambda: sj.fit(sj.MarkovChain(), "aaabb").model,
}


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(model):
        model.save(tmp_path / "model.json")
        return sj.load(tmp_path / "model.json")

    return reloaded


@pytest.mark.parametrize("name", VERSION_1)
def test_version_1_still_loads(name, reloaded):
    model = VERSION_1[name]()
    assert sj.load(SAVED / f"version-1-{name}.json") == model
    assert reloaded(model) == model


@pytest.mark.parametrize(
    "model",
    [
        WEATHER.rename([("a", 1), 2.5]),
        sj.HMM(emissions=sj.Poisson()),
        sj.MarkovChain(),
        blank(2, end=True),
        blank(2, end=[0.1, 0.2]),
        blank(3, transitions=sj.tied(groups=[0, 0, 1])),
        hmm(sj.Poisson([5e-324, 1e300]), initial="stationary"),
    ],
)
def test_a_round_trip_is_exact(model, reloaded):
    assert reloaded(model) == model


def test_a_fitted_model_comes_back_bit_for_bit(reloaded):
    model = sj.fit(blank(2), SIX / 7).model
    assert reloaded(model).log_likelihood(SIX) == model.log_likelihood(SIX)
    assert (reloaded(model).transitions == model.transitions).all()


def test_the_file_remembers_which_zeros_were_written(reloaded):
    learnt = VERSION_1["learnt"]()
    written = sj.MarkovChain(learnt.states, [1, 0], learnt.transitions.tolist())
    assert learnt.transitions[1, 0] == 0
    assert sj.fit(reloaded(learnt), "abba").model.transitions[1, 0] == pytest.approx(0.5)
    with pytest.raises(sj.ImpossibleSequenceError):
        sj.fit(reloaded(written), "abba")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    WEATHER.save(path := tmp_path / "model.json")
    with pytest.raises(sj.SojournError, match="cannot be saved"):
        WEATHER.rename([object(), 1]).save(path)
    assert sj.load(path) == WEATHER
    assert list(tmp_path.iterdir()) == [path]


def document(**changes):
    entries = {"format": "sojourn", "version": 1, "emissions": {"family": "Poisson", "rate": [1]}}
    return json.dumps(entries | changes).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "not valid JSON"),
        (document()[:-9], "not valid JSON"),
        (b"\x80\x04\x95", "not valid JSON"),
        (b"[]", "not a model file"),
        (b"[" * 100_000, "wrong kind"),
        (b'{"version": 1, "version": 1}', "'version' is given twice"),
        (document(version=2), "upgrade sojourn"),
        (document(model="Tree"), "'Tree'"),
        (document(transition=[[1]]), "'transition'"),
        (document(transitions=[[0.5]]), r"row 0 sums to 0\.5"),
        (document(initial=[float("nan")]), "is nan"),
        (document(emissions={"family": "Cauchy"}), "'Cauchy'.*define its class"),
        (document(emissions={"family": "Poisson", "rate": "many"}), "`rate` must hold numbers"),
        (document(emissions={"family": "ByColumn", "families": [{}]}), "'column'"),
        (document(emissions={"family": "ByColumn", "families": [], "columns": []}), "'columns'"),
        (document(initial={"values": [1], "learnt": "false"}), "`learnt` must be true or false"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named_with_its_fault(tmp_path, content, message):
    path = tmp_path / "damaged.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(sj.SojournError, match=rf"damaged\.json.*{message}"):
        sj.load(path)


def test_states_may_be_a_count_in_a_file_written_by_hand(tmp_path):
    (path := tmp_path / "model.json").write_bytes(document(states=1))
    assert sj.load(path) == sj.HMM(states=1, emissions=sj.Poisson([1]))


def test_states_may_have_the_names_of_the_files_own_entries(reloaded):
    model = sj.HMM(emissions=sj.Classifier({"values": 1, "fixed": 3}))
    assert reloaded(model) == model
