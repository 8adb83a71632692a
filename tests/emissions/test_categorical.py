"""Labels, missing symbols and unknown ones."""

import datetime
import enum
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests.emissions.catalogue import SHARES, hmm

Wind = enum.Enum("Wind", "CALM BREEZE GALE")
CODES = [0, 2, 2, 1, 0, 2]
BY_NAME = {"sun": {"good": 0.8, "bad": 0.2}, "rain": {"bad": 1.0}}


def learnt(data, prior=None, **options):
    return sj.fit(sj.HMM(states=1, emissions=sj.Categorical(**options)), data, prior=prior).model


@pytest.mark.parametrize(
    "symbols",
    [
        ["a", "b", "c"],
        ["NA", "null", ""],
        [2, 0, 1],
        [-1, 10**15, 3],
        [0.5, 1.5, 2],
        [1, "1", b"1"],
        [("a", 1), ("a", 2), ("b", 1)],
        [datetime.date(2020, 1, day) for day in (1, 2, 3)],
        list(Wind),
    ],
    ids=lambda symbols: repr(symbols[0]),
)
def test_symbols_may_be_of_any_type(symbols):
    model, plain = hmm(sj.Categorical(SHARES, symbols)), hmm(sj.Categorical(SHARES))
    data = pd.Series([*(symbols[code] for code in CODES), None], dtype=object)
    assert model.log_likelihood(data) == pytest.approx(plain.log_likelihood(CODES))
    drawn = model.sample(30, seed=0).observations.tolist()
    assert drawn == [symbols[code] for code in plain.sample(30, seed=0).observations]
    family = learnt(data).emissions
    shares = dict(zip(family.symbols, family.probabilities[0], strict=True))
    assert shares == pytest.approx(dict(zip(symbols, [2 / 6, 1 / 6, 3 / 6], strict=True)))


def test_booleans_are_symbols():
    model = learnt(np.array([True, False, True, True]))
    assert model.emissions.symbols == (False, True)
    assert model.log_likelihood([True]) == pytest.approx(np.log(0.75))


def test_small_integers_can_index_a_large_alphabet():
    model = learnt(np.arange(200, dtype=np.uint8), prior=1, symbols=range(300))
    assert_allclose(model.emissions.probabilities[0, [0, 299]], [2 / 500, 1 / 500])


@pytest.mark.parametrize("missing", ["N", ["N", "-"], {"N", "-"}, np.array(["N"]), ["N", None]])
def test_a_missing_symbol_is_no_evidence(missing):
    model = hmm(sj.Categorical(SHARES, "ACG", missing=missing))
    assert model.log_likelihood("ANG") == model.log_likelihood(["A", None, "G"])
    assert learnt("ANGA", missing=missing).emissions.symbols == ("A", "G")


def test_a_number_can_mark_what_is_missing():
    model = hmm(sj.Categorical(SHARES, missing=-1))
    assert model.log_likelihood([0, -1, 2]) == model.log_likelihood([0, np.nan, 2])


def test_rare_symbols_stand_for_new_ones():
    model = learnt(list("aaabbcd"), unknown="rare")
    assert model.emissions.symbols == ("a", "b", "<unknown>")
    assert (
        model.log_likelihood(["z"]) == model.log_likelihood(["c"]) == pytest.approx(np.log(2 / 7))
    )


def test_new_words_count_as_rare_ones_of_their_shape(tmp_path):
    stems = ["walk", "talk", "jump", "read", "cook", "paint", "play", "row"]
    words = ["the"] * 9 + [stem + "ing" for stem in stems] + list(map(str, range(7))) + ["?!"]
    learnt(words, unknown="shape").save(tmp_path / "model.json")
    model = sj.load(tmp_path / "model.json")
    chances = np.exp(model.log_likelihood(["The", "singing", "2031", "Oslo"], per="step"))
    assert_allclose(chances * len(words), [9, 8, 7, 1])


@pytest.mark.parametrize("unknown", ["rare", "shape"])
@pytest.mark.parametrize("data", [["a", "a", "b", "b"], ["a"], [3, 3, 4], ["", "", "x"]])
def test_with_a_prior_no_new_symbol_is_impossible(unknown, data):
    assert learnt(data, 0.1, unknown=unknown).log_likelihood(["new", "Ünï"]) > -np.inf


def test_a_dict_of_dicts_names_states_and_symbols():
    family = sj.Categorical(BY_NAME)
    assert sj.HMM(emissions=family).states == ("sun", "rain")
    for each in (family, pickle.loads(pickle.dumps(family))):
        arranged = sj.HMM(states=["rain", "sun"], emissions=each).emissions
        assert arranged.symbols == ("good", "bad")
        assert_allclose(arranged.probabilities, [[0, 1], [0.8, 0.2]])


def test_a_state_of_a_dict_can_be_fixed_by_name():
    given = {"sun": {"good": 0.8, "bad": 0.2}, "rain": {"good": 0.5, "bad": 0.5}}
    family = sj.Categorical(sj.fixed(given, where={"sun": True}))
    data = sj.Sequences(["bad", "good", "bad", "bad", "bad"], labels=["sun"] + ["rain"] * 4)
    fit = sj.fit(sj.HMM(states=["rain", "sun"], emissions=family), data)
    assert_allclose(fit.model.emissions.probabilities, [[0.25, 0.75], [0.8, 0.2]])


def test_several_columns_each_get_an_alphabet():
    families = learnt(pd.DataFrame({"x": list("aab"), "y": [5, 6, 7]})).emissions
    assert [families[name].symbols for name in "xy"] == [("a", "b"), (5, 6, 7)]
