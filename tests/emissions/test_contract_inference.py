"""What every family owes to a model whose values are given."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import sojourn as sj
from sojourn.data import arrange
from sojourn.model import evidence
from sojourn.parameters import Marked
from tests.emissions import reference
from tests.emissions.catalogue import (
    CASES,
    GENERATIVE,
    blank,
    each,
    hmm,
    marks,
    rebuilt,
    simulated,
)

with_and_without_gaps = pytest.mark.parametrize("gaps", [False, True], ids=["whole", "gaps"])


def as_read(model, x):
    return evidence.read(arrange(x, model.expected), model.emissions, model.states).x


@each()
@with_and_without_gaps
def test_density(name, gaps):
    model, sequences = hmm(CASES[name].family), simulated(name, gaps=gaps)
    x = np.concatenate(sequences)
    found = model.emissions.log_densities(as_read(model, x))
    assert_allclose(found, reference.log_density(model.emissions, x), rtol=1e-10, atol=1e-10)
    score, posteriors = reference.forward_backward(model, sequences)
    assert model.log_likelihood(sequences) == pytest.approx(score, rel=1e-11)
    assert_allclose(model.smooth(sequences).reshape(posteriors.shape), posteriors, atol=1e-9)


@each()
def test_data_that_is_all_missing_is_no_evidence(name):
    model = hmm(CASES[name].family)
    assert model.log_likelihood(simulated(name)[0] * np.nan) == pytest.approx(0, abs=1e-12)


@each()
def test_a_belief_reads_rows_as_the_filter_does(name):
    model, x = hmm(CASES[name].family), simulated(name, gaps=True)[0]
    belief = model.belief()
    for row in x:
        belief = belief.update(row)
    assert belief.log_likelihood == pytest.approx(model.log_likelihood(x), rel=1e-11)


@each(GENERATIVE)
def test_cumulative(name):
    model, x = hmm(CASES[name].family), np.concatenate(simulated(name, gaps=True))
    found = model.emissions.cumulative(as_read(model, x))
    assert_allclose(found, reference.cumulative(model.emissions, x), atol=1e-10)


@each(GENERATIVE)
def test_samples_follow_the_density_in_each_state(name):
    """Ties are spread over their jump in the CDF, which makes the result uniform."""
    model, rng = hmm(CASES[name].family), np.random.default_rng(0)
    sample = model.sample(4000, seed=3)
    x = sample.observations.reshape(4000, -1).astype(float)
    below = np.where(x == np.rint(x), x - 1e-9, x)
    low, high = (reference.cumulative(model.emissions, at) for at in (below, x))
    for state in model.states:
        uniform = (low + rng.random(low.shape) * (high - low))[sample.states == state, state]
        assert stats.ks_1samp(uniform, stats.uniform.cdf, method="asymp").pvalue.min() > 1e-4


@each()
def test_a_value_outside_the_support_is_named_by_every_verb(name):
    model, x = hmm(CASES[name].family), simulated(name)[0].copy()
    x[7, -1] = CASES[name].bad
    column = f", column {x.shape[1] - 1}" if x.shape[1] > 1 else ""
    verbs = [
        *(model.log_likelihood, model.filter, model.smooth, model.viterbi, model.explain),
        lambda x: model.log_likelihood(x, per="step"),
        lambda x: model.log_joint(x, [0] * len(x)),
        lambda x: model.observation_distribution(0, at=x),
        lambda x: sj.fit(model, x),
        lambda x: sj.fit(sj.HMM(states=2, emissions=blank(model.emissions)), x),
    ]
    for verb in verbs:
        with pytest.raises(sj.SojournError, match=f"value {x[7, -1]} in row 7{column}"):
            verb(x)
    for verb, row in ((model.belief().observe, x[7]), (model.log_likelihood, x[7:8])):
        with pytest.raises(sj.SojournError, match=f"value {x[7, -1]} in row 0{column}"):
            verb(row)


@each(GENERATIVE)
def test_a_bad_value_in_a_frame_is_named_by_its_column(name):
    x = simulated(name)[0].copy()
    x[7, -1] = CASES[name].bad
    frame = pd.DataFrame(x) if name == "dict" else pd.DataFrame(x).add_prefix("c")
    with pytest.raises(sj.SojournError, match=f"row 7.*column {frame.columns[-1]!r}"):
        hmm(CASES[name].family).smooth(frame)


@each()
@pytest.mark.filterwarnings("ignore:State . has collapsed")
def test_the_type_and_strides_of_an_array_make_no_difference(name):
    model, x = hmm(CASES[name].family), np.concatenate(simulated(name)[:5])
    forms = [x.astype(np.float32), np.asfortranarray(x), x.repeat(2, 0).repeat(2, 1)[::2, ::2]]
    forms += [x[::-1], x.astype(">f8"), x.astype(object)]
    whole = x if (x == np.rint(x)).all() else np.ceil(abs(x))
    if name != "beta":
        kinds = (np.int64, np.int32, np.uint64, np.uint8, np.int8, np.float16, bool)
        forms += [whole.astype(kind) for kind in kinds if (whole.astype(kind) == whole).all()]
    for form in forms:
        plain = np.array(form, np.float64, order="C")
        assert model.log_likelihood(form) == pytest.approx(model.log_likelihood(plain), rel=1e-12)
        fits = [sj.fit(model, data, "em", max_iter=1, tol=0).history for data in (form, plain)]
        assert_allclose(*fits, rtol=1e-9)


def variants(name):
    family = CASES[name].family
    fitted = sj.fit(hmm(family), simulated(name), max_iter=2).model
    yield from (hmm(family), fitted, hmm(rebuilt(family, lambda _, mark: sj.fixed(mark))))
    yield from (sj.HMM(states=states, emissions=blank(family)) for states in (2, None))
    yield sj.HMM(states=2, emissions=rebuilt(blank(family), lambda _, mark: sj.tied(mark)))
    for kept in {name for name, _ in marks(family)}:
        partly = rebuilt(family, lambda name, m, kept=kept: m if name == kept else Marked())
        yield sj.HMM(states=2, emissions=partly)


@each()
def test_saving_and_pickling_are_exact(name, tmp_path):
    x = simulated(name)[0]
    for model in variants(name):
        model.save(tmp_path / "model.json")
        for copy in (sj.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
            assert copy == model
            assert repr(copy) == repr(model)
            if not model.lacking:
                assert copy.log_likelihood(x) == model.log_likelihood(x)
                for a, b in zip(copy.parameters, model.parameters, strict=True):
                    assert_array_equal(a.held, b.held)


@each()
def test_what_reads_back_can_be_passed_in_again(name):
    x, model = simulated(name), hmm(CASES[name].family)
    fitted = sj.fit(model, x, max_iter=2).model

    def again(family):
        if hasattr(family, "items"):
            return {key: again(part) for key, part in family.items()}
        given = {key: getattr(family, key) for key in family.arguments()}
        return type(family)(**given)

    for original in (model, fitted):
        chain = {key: getattr(original, key) for key in ("states", "initial", "transitions", "end")}
        for emissions in (original.emissions, again(original.emissions)):
            copy = sj.HMM(**chain, emissions=emissions)
            assert copy.log_likelihood(x) == original.log_likelihood(x)


@each(GENERATIVE)
def test_reordering_the_states_changes_no_probability(name):
    model, x = hmm(CASES[name].family), simulated(name)[0]
    assert_allclose(model.reorder([1, 0]).smooth(x), model.smooth(x)[:, ::-1], atol=1e-12)


@each(GENERATIVE)
def test_values_cannot_be_changed(name):
    family = hmm(CASES[name].family).emissions
    for parameter in family.parameters:
        with pytest.raises(ValueError, match="read-only"):
            parameter.values[0] = 1
    for parameter in family.own:
        with pytest.raises(AttributeError, match="cannot be changed"):
            setattr(family, parameter.name, 1)
