import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sojourn as sj
from sojourn.sklearn import CategoricalHMM, GaussianHMM, PoissonHMM, SequenceClassifier


@pytest.fixture(scope="module")
def steps():
    """Two classes that differ only in the order of their rows."""
    rng = np.random.default_rng(0)
    levels = [[0, 5], [5, 0]] * 6
    X = [rng.normal(np.repeat(each, rng.integers(4, 9)))[:, None] for each in levels]
    return X, ["up", "down"] * 6


def test_probabilities_follow_bayes_rule():
    X, y = [[0, 2], [1], [4, 4]], [0, 0, 1]
    for class_prior, expected in [(None, [2 / 3, 1 / 3]), ([0.1, 0.9], [0.1, 0.9])]:
        classifier = SequenceClassifier(PoissonHMM(), class_prior).fit(X, y)
        joint = np.array([np.exp(-1), 4**2 * np.exp(-4)]) * expected
        assert_allclose(classifier.predict_proba([[2]]), [joint / joint.sum()], 1e-8)


def test_grid_search_over_a_pipeline(steps):
    pipeline = make_pipeline(FunctionTransformer(), SequenceClassifier(GaussianHMM(n_iter=5)))
    grid = {"sequenceclassifier__estimator__n_components": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(*steps)
    assert (*search.best_params_.values(), search.best_score_) == (2, 1.0)


def test_a_native_model_survives_cloning_and_pickling(steps):
    pattern = sj.HMM(initial=[1, 0], transitions=sj.left_to_right(2), emissions=sj.Gaussian())
    classifier = clone(SequenceClassifier(pattern, fit_options={"restarts": 2})).fit(*steps)
    assert all(model.transitions[1, 0] == 0 for model in classifier.models_)
    assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict(steps[0]), steps[1])


def test_classes_share_an_alphabet():
    X, y = np.array([[0, 0, 1], [1, 2, 2]]), ["a", "b"]
    classifier = SequenceClassifier(CategoricalHMM()).fit(X, y)
    assert classifier.predict([[2], [0]]).tolist() == ["b", "a"]
    with pytest.raises(sj.ImpossibleSequenceError, match=r"Sequence 1 .* emissionprob_prior"):
        classifier.predict([[1], [0, 2]])


@pytest.mark.parametrize(
    ("classifier", "X", "message"),
    [
        (SequenceClassifier(PoissonHMM()), [[1]], "one class for each"),
        (SequenceClassifier(PoissonHMM()), [1, 2], "list of sequences"),
        (SequenceClassifier(PoissonHMM()), [[1], [-1]], "class 'b'"),
        (SequenceClassifier(PoissonHMM(), [1, 1]), [[1], [2]], "`class_prior`"),
        (SequenceClassifier(PoissonHMM(), None, {"prior": 1}), [[1], [2]], "`fit_options`"),
        (SequenceClassifier("poisson"), [[1], [2]], "`estimator`"),
    ],
)
def test_refusals(classifier, X, message):
    with pytest.raises(sj.SojournError, match=message):
        classifier.fit(X, ["a", "b"])
    with pytest.raises(NotFittedError):
        classifier.predict(X)


def test_frames_with_their_columns_reordered_are_refused():
    frames = [pd.DataFrame({"a": [1, 2 + k], "b": [50, 70]}) for k in range(2)]
    classifier = SequenceClassifier(PoissonHMM()).fit(frames, ["x", "y"])
    with pytest.raises(sj.SojournError, match="that order"):
        classifier.predict([frames[0][["b", "a"]]])
    with pytest.raises(sj.SojournError, match="that order"):
        classifier.fit([frames[0], frames[1][["b", "a"]]], ["x", "y"])


@pytest.mark.parametrize("copies", [1, 5])
def test_lists_of_one_length_are_sequences_to_a_native_model(copies):
    classifier = SequenceClassifier(sj.HMM(states=1, emissions=sj.Poisson()))
    classifier.fit([[0, 2], [7, 9]] * copies, ["quiet", "busy"] * copies)
    assert_allclose([model.emissions.rate for model in classifier.models_], [[8], [1]])
    assert classifier.predict([[1], [9]]).tolist() == ["quiet", "busy"]


def test_strings_are_sequences_of_letters_to_a_native_model():
    classifier = SequenceClassifier(sj.HMM(states=1, emissions=sj.Categorical()))
    classifier.fit(["aab", "a", "abb", "b"], [0, 0, 1, 1])
    assert_allclose(classifier.predict_proba(["a", "bb"]), [[0.75, 0.25], [0.1, 0.9]])
