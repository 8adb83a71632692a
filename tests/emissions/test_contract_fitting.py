"""What every family owes to a fit."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sojourn as sj
from sojourn.fitting.objective import Objective
from sojourn.fitting.preparation import prepared
from sojourn.fitting.space import Space
from tests.emissions import optimum, reference
from tests.emissions.catalogue import (
    CASES,
    GENERATIVE,
    blank,
    each,
    hmm,
    marks,
    rebuilt,
    simulated,
    with_fixed_chain,
)


def objective_at(name, prior=None):
    """The objective on data with gaps, and the true values as a point."""
    model, evidence = prepared(hmm(CASES[name].family), simulated(name, gaps=True))
    space = Space(*model.parts, 1)
    return Objective(space, evidence, prior), space.points(*model.parts)


def random_direction(objective, point, rng):
    """In the space's coordinates, keeping ties and symmetry."""
    arrays = []
    for parameter in objective.space.parameters(point):
        step = parameter.averaged(rng.standard_normal(parameter.values.shape)) * ~parameter.held
        arrays.append((step + step.mT) / 2 if step.ndim == 3 else step)
    return objective.space.packed(arrays)


@each()
@pytest.mark.parametrize("prior", [None, sj.Prior(emissions=1.5)], ids=["plain", "prior"])
def test_the_gradient_is_that_of_the_objective(name, prior):
    (objective, point), rng = objective_at(name, prior), np.random.default_rng(0)
    gradient = objective(point).slope().gradient
    for _ in range(3):
        step = 1e-5 * random_direction(objective, point, rng)
        ahead, behind = (
            objective(objective.space.moved(point, s)[0]).scores for s in (step, -step)
        )
        assert (gradient * step).sum() == pytest.approx((ahead - behind)[0] / 2, 1e-5, 1e-9)


@each()
def test_a_stack_of_models_gives_what_each_gives_alone(name):
    (objective, point), rng = objective_at(name, sj.Prior(emissions=0.5)), np.random.default_rng(0)
    steps = [0.05 * random_direction(objective, point, rng) for _ in range(9)]
    points = np.concatenate([objective.space.moved(point, step)[0] for step in steps])
    stack, alone = objective(points), [objective(each[None]) for each in points]
    assert len(stack.expectations) == 1
    assert_allclose(stack.scores, [each.scores[0] for each in alone], rtol=1e-11)
    assert_allclose(stack.maximised(), [each.maximised()[0] for each in alone], 1e-5, 1e-6)
    assert_allclose(stack.slope().gradient, [e.slope().gradient[0] for e in alone], 1e-5, 1e-5)


@each()
@pytest.mark.filterwarnings("ignore::sojourn.SojournWarning")
def test_em_never_falls_even_from_a_poor_start(name):
    (objective, point), rng = objective_at(name), np.random.default_rng(0)
    for size in (0.3, 1.0, 2.0):
        start = objective.space.moved(point, size * random_direction(objective, point, rng))[0]
        family = rebuilt(objective.space.parts(start)[0], lambda _, mark: mark)
        fit = sj.fit(hmm(family), simulated(name, gaps=True), "em", max_iter=12, tol=0)
        assert np.diff(fit.history).min() > -1e-8
        assert fit.history[-1] > fit.history[0]


def assert_is_the_optimum(fit, x):
    assert fit.converged and not fit.notes
    score = reference.forward_backward(fit.model, x)[0]
    assert fit.log_likelihood == pytest.approx(score, rel=1e-9)
    gain, free = optimum.gain(fit.model.emissions, x)
    assert gain < 1e-5
    assert fit.n_parameters == free


@each(GENERATIVE)
def test_every_method_finds_the_optimum_of_data_with_gaps(name):
    model, x = with_fixed_chain(CASES[name].family), simulated(name, gaps=True)
    fit = sj.fit(model, x, "em", tol=1e-10)
    assert_is_the_optimum(fit, x)
    assert fit.n_parameters == CASES[name].free
    for method in ("auto", "direct"):
        assert sj.fit(model, x, method).log_likelihood == pytest.approx(
            fit.log_likelihood, abs=1e-5
        )


def _one_value_fixed(mark):
    where = np.zeros(mark.values.shape, bool)
    where[0 if mark.ties is None else slice(None), *[0] * (where.ndim - 1)] = True
    return sj.fixed(mark, where)


def _tied(mark):
    shared = np.broadcast_to(mark.values.mean(axis=0), mark.values.shape)
    return sj.tied(replace(mark, values=shared))


def _constrained():
    """Each parameter in turn, but only one component's, and each way of constraining it."""
    for name in GENERATIVE:
        names = [key for key, _ in marks(hmm(CASES[name].family).emissions)]
        chosen = [len(names) - 1] if "mixed" in name or name == "dict" else range(len(names))
        for index in chosen:
            for constrain in (sj.fixed, _one_value_fixed, _tied):
                label = f"{name}-{names[index]}-{constrain.__name__.strip('_')}"
                yield pytest.param(name, index, constrain, id=label)


@pytest.mark.parametrize(("name", "index", "constrain"), list(_constrained()))
def test_a_constraint_holds_and_the_rest_is_the_best_given_it(name, index, constrain):
    family, x = hmm(CASES[name].family).emissions, simulated(name, 10)
    changed = (constrain(m) if i == index else m for i, (_, m) in enumerate(marks(family)))
    family = rebuilt(family, lambda *_: next(changed))
    fits = [sj.fit(with_fixed_chain(family), x, method, tol=1e-10) for method in ("em", "auto")]
    assert_is_the_optimum(fits[0], x)
    assert fits[1].log_likelihood == pytest.approx(fits[0].log_likelihood, abs=1e-5)
    for fit in fits:
        before, after = marks(family)[index][1], marks(fit.model.emissions)[index][1]
        held = np.broadcast_to(before.fixed, before.values.shape)
        assert_array_equal(after.values[held], before.values[held])
        if constrain is _tied:
            assert_array_equal(*after.values)


@each()
def test_a_fit_from_scratch_recovers_the_model(name):
    true, x = hmm(CASES[name].family), simulated(name, 50, gaps=True)
    fit = sj.fit(sj.HMM(states=2, emissions=blank(true.emissions)), x)
    assert fit.log_likelihood > sj.fit(true, x).log_likelihood - 1e-3
    assert fit.n_parameters == CASES[name].free + 3 and not fit.notes
    # Twice the gain over the truth is χ² in the parameters, and what is found lies that close.
    assert fit.log_likelihood - true.log_likelihood(x) < fit.n_parameters + 8
    assert abs(fit.model.align(true, x).smooth(x) - true.smooth(x)).mean() < 0.05


@each(name for name, case in CASES.items() if case.has_units)
def test_a_fit_does_not_depend_on_units(name):
    model, x = sj.HMM(states=2, emissions=blank(CASES[name].family)), simulated(name, 10)
    plain = sj.fit(model, x, restarts=8)
    for unit in (1e-9, 1e9):
        scaled = sj.fit(model, x * unit, restarts=8)
        jacobian = np.count_nonzero(x) * np.log(unit)
        assert scaled.log_likelihood + jacobian == pytest.approx(plain.log_likelihood, abs=1e-4)
        assert_allclose(scaled.model.smooth(x * unit), plain.model.smooth(x), atol=1e-3)


@each(GENERATIVE)
def test_imagined_rows_count_as_rows_of_every_state(name):
    family, (x, extra) = CASES[name].family, np.split(np.concatenate(simulated(name)), [494])
    states = hmm(family).viterbi(x).states
    known = sj.Sequences(x, labels=states)
    with_prior = sj.fit(with_fixed_chain(family), known, prior=sj.Prior(rows=extra), tol=1e-11)
    longer = sj.Sequences(np.vstack([x, extra, extra]), labels=[*states, *[0] * 6, *[1] * 6])
    expected = sj.fit(with_fixed_chain(family), longer, tol=1e-11).model.log_likelihood(known)
    assert with_prior.log_likelihood == pytest.approx(expected, abs=1e-3)
