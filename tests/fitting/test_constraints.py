"""Saying what is known: fixed and tied values, ends, priors, weights and labels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import sojourn as sj
from tests import reference
from tests.models import INITIAL, LEVELS, SIX, TRANSITIONS, blank, hmm, normal_densities

SAMPLES = [LEVELS.sample(rows, seed=rows) for rows in (12, 1, 20, 7)]
DATA = [sample.observations for sample in SAMPLES]
STATES, X = np.concatenate([sample.states for sample in SAMPLES]), np.concatenate(DATA)
LENGTHS = list(map(len, DATA))
KNOWN = sj.Gaussian(sj.fixed([0, 3]), sj.fixed(1))


def rows(*firsts):
    return np.array([[p, 1 - p] for p in firsts])


def ending(a, b, stops):
    return INITIAL, rows(a, b) * (1 - np.array(stops))[:, None], stops


# What the user gives, and the initial, transitions and end as a function of the free numbers.
CHAINS = {
    "free": ({"initial": None, "transitions": None}, lambda p, a, b: ([p, 1 - p], rows(a, b))),
    "fixed initial": ({}, lambda a, b: (INITIAL, rows(a, b))),
    "fixed row": (
        {"transitions": sj.fixed(TRANSITIONS, where=[True, False])},
        lambda b: (INITIAL, rows(0.7, b)),
    ),
    "written zero": ({"transitions": rows(0.5, 1)}, lambda a: (INITIAL, rows(a, 1))),
    "tied rows": ({"transitions": sj.tied()}, lambda a: (INITIAL, rows(a, a))),
    "stationary": (
        {"initial": "stationary"},
        lambda a, b: (np.array([b, 1 - a]) / (b + 1 - a), rows(a, b)),
    ),
    "learnt end": ({"transitions": None, "end": True}, lambda a, b, c, d: ending(a, b, [c, d])),
    "fixed end": (
        {"transitions": None, "end": sj.fixed([0.1, 0.2])},
        lambda a, b: ending(a, b, [0.1, 0.2]),
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_constrained_chain_is_the_one_that_a_general_optimiser_finds(name):
    given, chain = CHAINS[name]
    free, densities = chain.__code__.co_argcount, list(map(normal_densities, DATA))

    def loss(logits):
        initial, moves, *end = chain(*special.expit(logits))
        answers = (reference.in_log_space(initial, moves, each, *end) for each in densities)
        return -sum(each.log_likelihood for each in answers)

    best = optimize.minimize(loss, np.zeros(free), tol=1e-7)
    for method in ("auto", "em", "direct"):
        fit = sj.fit(hmm(KNOWN, **{"initial": sj.fixed(INITIAL)} | given), DATA, method)
        assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-5)
        assert_allclose(fit.model.transitions, chain(*special.expit(best.x))[1], atol=1e-3)
        assert fit.n_parameters == free


def test_one_fixed_cell_leaves_the_rest_of_its_row_to_the_counts():
    where = np.zeros((3, 3), bool)
    where[0, 0] = True
    chain = sj.MarkovChain(list("abc"), transitions=sj.fixed([[0.4, 0.3, 0.3]] * 3, where))
    fit = sj.fit(chain, "aababacabc")
    assert_allclose(fit.model.transitions[0], [0.4, 0.6 * 3 / 4, 0.6 / 4])
    assert fit.n_parameters == 2 + 5


def test_a_spread_is_pooled_within_its_group():
    model = sj.HMM(states=3, emissions=sj.Gaussian(sd=sj.tied(groups=["u", "v", "u"])))
    fit = sj.fit(model, sj.Sequences([-1, 1, 8, 12, 13, 27], labels=[0, 0, 1, 1, 2, 2]))
    assert_allclose(fit.model.emissions.sd, [5, 2, 5])
    assert fit.n_parameters == 2 + 6 + 3 + 2


def test_weights_act_as_repeats():
    weighted = sj.fit(blank(2), sj.Sequences(DATA, weights=[2, 3, 1, 0]))
    repeated = sj.fit(blank(2), [DATA[0]] * 2 + [DATA[1]] * 3 + [DATA[2]])
    assert weighted.bic == pytest.approx(repeated.bic, abs=1e-6)
    assert weighted.n_rows == 47
    assert_allclose(weighted.model.transitions, repeated.model.transitions, atol=1e-4)


def test_missing_rows_do_not_count_in_bic():
    fit = sj.fit(blank(2), [*SIX, None, np.nan])
    assert fit.bic == pytest.approx(7 * np.log(6) - 2 * fit.log_likelihood)
    assert fit.aic == pytest.approx(14 - 2 * fit.log_likelihood)


@pytest.mark.parametrize("pseudo", [0, 1.5])
def test_with_every_state_known_a_fit_counts(pseudo):
    data = sj.Sequences(X, lengths=LENGTHS, labels=np.array(["low", "high"])[STATES])
    model = sj.fit(sj.HMM(emissions=sj.Gaussian()), data, prior=pseudo).model
    assert model.states == ("high", "low")
    model, first, moves = model.reorder(["low", "high"]), np.zeros(2), np.zeros((2, 2))
    for states, _ in SAMPLES:
        first[states[0]] += 1
        np.add.at(moves, (states[:-1], states[1:]), 1)
    first, moves = first + pseudo, moves + pseudo
    assert_allclose(model.initial, first / first.sum(), 1e-12)
    assert_allclose(model.transitions, moves / moves.sum(axis=1, keepdims=True), 1e-12)
    assert_allclose(model.emissions.mean, [X[k == STATES].mean() for k in (0, 1)], 1e-12)
    assert_allclose(model.emissions.sd, [X[k == STATES].std() for k in (0, 1)], 1e-12)


def test_a_few_known_states_settle_which_state_is_which():
    labels = [None] * 6
    labels[4] = "first"
    model = sj.fit(blank(["first", "second"]), sj.Sequences(SIX, labels=labels)).model
    assert_allclose(model.emissions.mean, [10, 0], atol=1e-9)


def test_an_em_step_with_labels_weights_and_an_end_is_the_textbook_one():
    moves, end, weights = [[0.6, 0.3], [0.2, 0.6]], [0.1, 0.2], [1, 2, 0.5, 3]
    labels, densities = np.full(len(X), np.nan), normal_densities(X)
    labels[::5] = 1
    densities[::5, 0] = -np.inf
    parts = np.split(densities, np.cumsum(LENGTHS)[:-1])
    answers = [reference.in_log_space(INITIAL, moves, part, end) for part in parts]
    first, counts, shares = reference.expected_counts(answers, weights, ends=True)

    data = sj.Sequences(DATA, labels=labels, weights=weights)
    start = hmm(LEVELS.emissions, transitions=moves, end=end)
    model = sj.fit(start, data, "em", max_iter=1, tol=0).model
    assert_allclose(model.initial, first / first.sum())
    assert_allclose(np.c_[model.transitions, model.end], counts / counts.sum(axis=1)[:, None])
    assert_allclose(model.emissions.mean, X @ shares / shares.sum(axis=0))


def test_imagined_rows_give_the_mode_of_a_conjugate_prior():
    data = sj.Sequences([1, 3, 20], labels=[0, 0, 1])
    prior = sj.Prior(transitions=[[3, 0], [1, 4]], rows=[10], weight=[[2, 4]])
    fit = sj.fit(sj.HMM(states=2, emissions=sj.Poisson()), data, prior=prior)
    assert_allclose(fit.model.emissions.rate, [24 / 4, 60 / 5])
    assert_allclose(fit.model.transitions, [[0.8, 0.2], [0.2, 0.8]])
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(data))


def test_a_prior_does_not_open_a_written_zero():
    fit = sj.fit(hmm(KNOWN, transitions=sj.left_to_right(2)), DATA, prior=5)
    assert fit.model.transitions[1].tolist() == [0, 1]
