"""Fits from scratch: starts come from a sample, but nothing in the other rows is missed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests.large.same import STICKY, close, same_fits, signal
from tests.models import LEVELS


def same_optimum(model, blocks, whole, start=None):
    found, expected = sj.fit(model, blocks), sj.fit(start or model, whole)
    assert found.converged and found.n_parameters == expected.n_parameters
    assert found.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-3)
    close(found.model.log_likelihood(whole), found.log_likelihood)
    return found.model, expected.model


def test_data_too_small_to_sample_has_the_same_starts(window, mapped):
    window(300)
    model, x = sj.HMM(states=3, emissions=sj.Gaussian()), signal(1000)
    blocks, whole = sj.Sequences(mapped(x), [600, 400]), sj.Sequences(x, [600, 400])
    same_fits(*(sj.fit(model, data, "em", 4, 5, 0) for data in (blocks, whole)))


def test_a_rare_state_is_found_outside_the_sample(window, mapped):
    window(100_000)
    x = signal(250_000, LEVELS)
    x[150_000:150_040] += 30
    moves = [[0.7, 0.29, 0.01], [0.2, 0.79, 0.01], [0.01, 0.01, 0.98]]
    truth = sj.HMM(initial=[1 / 3] * 3, transitions=moves, emissions=sj.Gaussian([0, 3, 31], 1))
    found, expected = same_optimum(sj.HMM(states=3, emissions=sj.Gaussian()), mapped(x), x, truth)
    assert_allclose(found.emissions.mean, expected.emissions.mean, atol=1e-3)


def test_a_chain_that_must_be_entered_at_its_start(window, mapped):
    window(100_000)
    moves = [[0.95, 0.05, 0], [0, 0.95, 0.05], [0, 0, 1]]
    truth = sj.HMM(initial=[1, 0, 0], transitions=moves, emissions=sj.Gaussian([2, -1, 0.5], 1))
    x = np.tile([truth.sample(70, seed=i).observations for i in range(100)], (30, 1))[..., None]
    model = sj.HMM(initial=[1, 0, 0], transitions=sj.left_to_right(3), emissions=sj.Gaussian())
    same_optimum(model, mapped(x), x, truth)


def test_such_a_chain_on_long_sequences(window, mapped):
    window(100_000)
    means = np.tile([2.0, -1.0, 5.0], 2).repeat([50_000, 20_000, 10_000, 45_000, 9000, 20_000])
    x = means + np.random.default_rng(0).normal(size=len(means))
    model = sj.HMM(initial=[1, 0, 0], transitions=sj.left_to_right(3), emissions=sj.Gaussian())
    fit = sj.fit(model, sj.Sequences(mapped(x), [80_000, 74_000]), restarts=4)
    assert_allclose(fit.model.emissions.mean, [2, -1, 5], atol=0.03)


@pytest.mark.parametrize("unknown", [None, "rare"])
def test_every_symbol_and_state_is_learnt(unknown, window, parquet):
    window(1000)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"word": rng.choice(["a", "b"], 5000), "tag": rng.choice(["x", "y"], 5000)})
    rows.loc[[0, 1234, 2345, 4999], "word"] = ["first", "twice", "once", "twice"]
    rows.loc[3456, "tag"] = "z"
    model = sj.HMM(emissions=sj.Categorical(unknown=unknown))
    found, expected = same_optimum(
        model, *(sj.Sequences(data, labels="tag") for data in (parquet(rows), rows))
    )
    assert found.states == ("x", "y", "z")
    assert found.emissions.symbols == expected.emissions.symbols
    assert ("once" in found.emissions.symbols) == (unknown is None)


def test_numbers_as_symbols_and_a_plain_chain(window, mapped):
    window(1000)
    x = np.random.default_rng(0).integers(0, 2, 5000).astype(np.int8)
    x[3333] = 7
    assert same_optimum(sj.MarkovChain(), mapped(x), x)[0].states == (0, 1, 7)
    both = np.column_stack([signal(5000), x])
    model = sj.HMM(states=1, emissions={0: sj.Gaussian(), 1: sj.Categorical()})
    assert same_optimum(model, mapped(both), both)[0].emissions[1].symbols == (0, 1, 7)


def test_levels_and_values_that_no_sample_shows(window, parquet):
    window(6000)
    rows = pd.DataFrame({"y": signal(5000), "site": "a", "group": 1, "spike": 0.0, "other": "-"})
    rows.loc[1100:1105, "site"], rows.loc[1100:1102, "y"] = "b", np.nan
    rows.loc[2200:2203, "group"], rows.loc[3300:3303, "spike"] = 5, 2.0
    model = sj.HMM(states=1, emissions=sj.Regression("y ~ site + C(group) + spike"))
    found, expected = same_optimum(model, parquet(rows), rows)
    assert found.emissions.names == expected.emissions.names
    assert_allclose(found.emissions.coefficients, expected.emissions.coefficients, atol=1e-6)


def test_a_declared_order_of_levels_is_kept(window):
    window(3000)
    rows = pd.DataFrame(
        {"y": signal(2000), "size": pd.Categorical(["small", "large"] * 1000, ["small", "large"])}
    )
    model = sj.HMM(states=1, emissions=sj.Regression("y ~ size"))
    found, expected = same_optimum(model, sj.Blocks([lambda: rows]), rows)
    assert found.emissions.names == expected.emissions.names == ("Intercept", "size[T.large]")


def test_a_column_that_is_constant_only_in_the_sample(window, mapped):
    window(1000)
    x = np.zeros(5000)
    x[1111:1120] = 1e-4
    same_optimum(sj.HMM(states=1, emissions=sj.Gaussian()), mapped(x), x)


def test_a_checkpoint_is_resumed(window, mapped, tmp_path):
    window(1000)
    x, path = signal(2500), tmp_path / "fit.checkpoint"
    sj.fit(STICKY, mapped(x), "em", max_iter=2, tol=0, checkpoint=path)
    resumed = sj.fit(STICKY, mapped(x), "em", max_iter=4, tol=0, checkpoint=path)
    same_fits(resumed, sj.fit(STICKY, x, "em", max_iter=4, tol=0))


def test_errors_and_choice_of_states(window, mapped):
    window(1000)
    x = signal(2500)
    found, expected = (sj.fit(STICKY, data).summary() for data in (mapped(x), x))
    assert_allclose(found.se, expected.se, rtol=1e-3)
    model = sj.HMM(emissions=sj.Gaussian())
    found, expected = (sj.select(model, data, [1, 2], restarts=2).table for data in (mapped(x), x))
    assert_allclose(found[["bic", "icl"]], expected[["bic", "icl"]], rtol=1e-6)
