"""The estimators in scikit-learn's tools, and in a user's hands."""

import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sojourn as sj
from sojourn.sklearn import (
    GMMHMM,
    CategoricalHMM,
    ConvergenceMonitor,
    GaussianHMM,
    MultinomialHMM,
    PoissonHMM,
)


def by_hand(**changes):
    model = GaussianHMM(2, init_params="")
    values = {
        "startprob_": np.array([0.5, 0.5]),
        "transmat_": np.array([[0.9, 0.1], [0.2, 0.8]]),
        "means_": np.array([[0.0, 1.0], [6.0, 5.0]]),
        "covars_": np.ones((2, 2)),
    }
    for name, value in (values | changes).items():
        setattr(model, name, value)
    return model


@pytest.fixture(scope="module")
def X():
    return by_hand().sample(300, random_state=0)[0]


@pytest.mark.parametrize("kind", [GaussianHMM, GMMHMM, CategoricalHMM, MultinomialHMM, PoissonHMM])
def test_cloning_and_pickling(kind, X):
    high = (X[:, :1] > 3).astype(int)
    rows = {CategoricalHMM: high, GaussianHMM: X, GMMHMM: X}.get(kind, np.hstack([high, 3 - high]))
    model = kind(2, n_iter=3)
    settings = model.get_params()
    score = model.fit(rows).score(rows)
    assert model.get_params() == clone(model).get_params() == settings
    assert pickle.loads(pickle.dumps(model)).score(rows) == score
    assert clone(model).fit(rows).score(rows) == score
    assert model.sample(4)[0].shape == (4, rows.shape[1])
    with pytest.raises(NotFittedError, match="Call `fit`"):
        clone(model).predict(rows)


def test_default_fit_is_the_cores(X):
    native = sj.fit(sj.HMM(states=2, emissions=sj.Gaussian(covariance="diagonal")), X)
    model = GaussianHMM(2).fit(X)
    assert_allclose([model.score(X), model.bic(X)], [native.log_likelihood, native.bic], 1e-12)
    assert model.monitor_.converged
    assert not by_hand().set_params(n_iter=1).fit(X).monitor_.converged


def test_pipeline_passes_lengths(X):
    pipeline = make_pipeline(StandardScaler(), GaussianHMM(2))
    pipeline.fit(X, gaussianhmm__lengths=[100, 200])
    scaled = StandardScaler().fit_transform(X)
    alone = GaussianHMM(2).fit(scaled, [100, 200])
    assert pipeline.score(X) == alone.score(scaled)
    assert_array_equal(pipeline.predict(X, lengths=[100, 200]), alone.predict(scaled, [100, 200]))


def test_grid_search_splits_between_sequences(X):
    search = GridSearchCV(GaussianHMM(n_iter=5), {"n_components": [1, 2]}, cv=2)
    assert search.fit(np.split(X, [50, 120, 200])).best_params_ == {"n_components": 2}


def test_containers_agree(X):
    model, halves = by_hand(), np.split(X, 2)
    expected = model.score(X, [150, 150])
    assert model.score(halves) == model.score(np.array(halves)) == expected
    assert model.score(pd.DataFrame(X), lengths=[150, 150]) == expected
    assert model.score(X.tolist(), [150, 150]) == expected


def test_model_is_rebuilt_only_after_a_change(X):
    model = by_hand()
    built = model.model_
    model.predict(X)
    assert model.model_ is built
    model.means_[0, 0] += 1
    assert model.model_.emissions.mean[0, 0] == 1
    assert built.emissions.mean[0, 0] == 0


@pytest.mark.parametrize("form", ["spherical", "diag", "full", "tied"])
def test_covars_can_be_set_as_they_read(form, X):
    model = GaussianHMM(2, form, n_iter=2).fit(X)
    score, model.covars_ = model.score(X), model.covars_
    assert model.covars_.shape == (2, 2, 2)
    assert_allclose(model.score(X), score, 1e-12)


def test_tied_mixture_from_scratch(X):
    model = GMMHMM(2, 2, covariance_type="tied", n_iter=10).fit(X)
    assert_allclose(model.covars_, [np.eye(2)] * 2, atol=0.8)
    assert (np.diff(model.monitor_.history) > 0).all()


def test_what_is_neither_set_nor_learnt_keeps_its_start(X):
    fits = [GaussianHMM(2, params="mc", n_iter=steps).fit(X) for steps in (1, 5)]
    assert_array_equal(fits[0].transmat_, fits[1].transmat_)


def test_missing_rows_do_not_weigh_against_a_prior():
    model = PoissonHMM(lambdas_prior=10, lambdas_weight=1).fit([[2], [np.nan], [3]])
    assert_allclose(model.lambdas_, [[5]])


def test_a_prior_is_exact_or_refused_where_part_of_a_row_is_missing():
    X = np.array([[3, 5], [5, np.nan], [4, 2], [7, np.nan], [2, 3], [6, 6]])
    for model in PoissonHMM(lambdas_weight=1), GaussianHMM(means_weight=1), GMMHMM(means_weight=1):
        with pytest.raises(sj.SojournError, match="Row 1 of `X` is partly missing"):
            model.fit(X)
    # The prior's mean is one more row at 0, and the second column is regressed on the first.
    first = X[:, 0].sum() / 7
    line = np.polyfit([0, 3, 4, 2, 6], [0, 5, 2, 3, 6], 1)
    model = GaussianHMM(covariance_type="full", means_weight=1, n_iter=60, tol=0).fit(X)
    assert_allclose(model.means_, [[first, np.polyval(line, first)]], 1e-8)


def test_own_monitor_decides(X):
    class ThreeSteps(ConvergenceMonitor):
        @property
        def converged(self):
            return self.iter == 3

    model = by_hand()
    model.monitor_ = ThreeSteps(0, 100, False)
    assert_allclose(model.fit(X).means_, by_hand().set_params(n_iter=3, tol=0).fit(X).means_, 1e-12)


def test_only_the_users_values_are_said_to_be_overwritten(X, caplog):
    model = GaussianHMM().fit(X).fit(X)
    assert not caplog.records
    model.means_ = [[0, 0]]
    model.fit(X)
    assert "`means_` will be overwritten" in caplog.text


def test_map_decoding_gives_a_log_probability(X):
    model = by_hand()
    worth, states = model.decode(X, algorithm="map")
    assert worth == model.model_.log_joint(X, states)


def test_sample_starts_where_told():
    assert {by_hand().sample(2, seed, currstate=1)[1][0] for seed in range(10)} == {1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: by_hand(startprob_=[0.5, 0.6]).score(X), "`startprob_`"),
        (lambda X: by_hand(transmat_=np.eye(3)).score(X), r"`transmat_` has shape \(3, 3\)"),
        (lambda X: by_hand(covars_=-np.ones((2, 2))).score(X), "`covars_`"),
        (lambda X: by_hand(covars_=np.ones((2, 2, 2))).score(X), "not of the form 'diag'"),
        (lambda X: by_hand().score(X, [1, 2]), "add up to 3"),
        (lambda X: by_hand().score(X[:, :1]), "column"),
        (lambda X: by_hand().score([X, X], [300, 300]), "Leave `lengths` out"),
        (lambda X: by_hand().score([X, X[:, :1]]), r"`X\[1\]` has 1 columns"),
        (lambda X: by_hand().score([["a", "b"]]), "not an array of numbers"),
        (lambda X: by_hand().score([]), "a row at least"),
        (lambda X: by_hand().decode(X, algorithm="best"), "`algorithm` must be"),
        (lambda X: by_hand().sample(currstate=2), "`currstate`"),
        (lambda X: GaussianHMM(0).fit(X), "`n_components`"),
        (lambda X: GaussianHMM(covariance_type="diagonal").fit(X), "`covariance_type`"),
        (lambda X: GaussianHMM(transmat_prior=0.5).fit(X), "`transmat_prior`.*at least 1"),
        (lambda X: GaussianHMM(means_prior=[1, 2, 3]).fit(X), "`means_prior` has shape"),
        (lambda X: CategoricalHMM().fit(X), "reshape"),
        (lambda X: CategoricalHMM(n_features=2).fit([[0], [2]]), "Row 1 .* from 0 to 1"),
        (lambda X: CategoricalHMM().fit([[0], [1]]).score([[2]]), "larger `n_features`"),
        (lambda X: CategoricalHMM().fit([[0], [10**7]]), "symbol 10000000.*Number them from 0"),
        (lambda X: CategoricalHMM(n_features=10**7 + 1).fit([[0]]), "from 1 to 10,000,000"),
        (lambda X: CategoricalHMM().fit([[1], [0.5]]), "Row 1 of `X` is 0.5"),
        (lambda X: by_hand().score([[[1, 2], [1]]]), "rows of one length"),
        (lambda X: MultinomialHMM(n_trials=3).fit([[1, 2], [2, 2]]), "Row 1 .* adds up to 4"),
        (lambda X: MultinomialHMM().fit([[1, 2], [2, 2]]).sample(), "set `n_trials`"),
    ],
)
def test_refusals(call, message, X):
    with pytest.raises(sj.SojournError, match=message):
        call(X)


def test_hooks_are_refused_also_from_a_mixin():
    mixin = type("Mixin", (), {"_init": print})
    for bases, body in [((GaussianHMM,), {"_do_mstep": print}), ((mixin, PoissonHMM), {})]:
        with pytest.raises(sj.SojournError, match=r"Mine defines _\w+, which hmmlearn calls"):
            type("Mine", bases, body)
    assert type("Mine", (GaussianHMM,), {"describe": print})(3).n_components == 3


def test_every_private_method_of_hmmlearns_is_a_hook():
    hmm = pytest.importorskip("hmmlearn.hmm")
    classes = {base for name in hmm.__all__ for base in getattr(hmm, name).__mro__}
    names = {name for each in classes if "hmmlearn" in each.__module__ for name in vars(each)}
    for name in names:
        if name.startswith("_") and not name.startswith("__"):
            with pytest.raises(sj.SojournError):
                type("Mine", (GaussianHMM,), {name: print})


def test_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "sojourn.sklearn")
    with pytest.raises(ImportError, match="pip install scikit-learn"):
        importlib.import_module("sojourn.sklearn")


def test_a_frame_with_its_columns_reordered_is_refused():
    frame = pd.DataFrame({"a": [1.0, 2, 4], "b": [50.0, 70, 60]})
    model = GaussianHMM().fit(frame)
    assert model.score(frame.set_axis(["c", "d"], axis=1)) == model.score(frame.to_numpy())
    for X in (frame[["b", "a"]], [frame[["b", "a"]]]):
        with pytest.raises(sj.SojournError, match="the fit had them as 'a', 'b'"):
            model.score(X)
    with pytest.raises(sj.SojournError, match=r"`X\[0\]` has them as 'a', 'b'"):
        GaussianHMM().fit([frame, frame[["b", "a"]]])


def test_symbols_given_to_a_multinomial_are_sent_to_the_right_estimator():
    with pytest.raises(sj.SojournError, match="use CategoricalHMM"):
        MultinomialHMM(2).fit([[0], [1], [2]])


def test_totals_do_not_overflow_a_small_type():
    model = MultinomialHMM(n_trials=300).fit(np.array([[200, 100]], np.uint8))
    assert model.sample(1)[0].sum() == 300


def test_a_fit_by_steps_refuses_what_cannot_be_fitted():
    model = PoissonHMM(lambdas_weight=1, init_params="")
    model.startprob_, model.transmat_, model.lambdas_ = [1], [[1]], [[0]]
    with pytest.raises(sj.ImpossibleSequenceError):
        model.fit([[0], [3]])
    with pytest.raises(sj.SojournError, match="missing"):
        model.fit([[np.nan]])


@pytest.mark.parametrize("model", [GaussianHMM(), PoissonHMM(lambdas_weight=3), CategoricalHMM()])
def test_what_is_masked_is_missing(model):
    masked = np.ma.masked_equal([[1], [2], [99], [3]], 99)
    gappy = np.array([[1], [2], [np.nan], [3]])
    assert clone(model).fit(masked).model_ == clone(model).fit(gappy).model_
    assert clone(model).fit([masked] * 2).model_ == clone(model).fit([gappy] * 2).model_


def test_the_null_of_pandas_is_missing():
    gappy = np.array([[1, 5], [2, 4], [np.nan, 9], [3, 7]])
    frame, model = pd.DataFrame(gappy).astype("Int64"), GaussianHMM(1).fit(gappy)
    for X in (frame, frame.astype(object), frame.to_numpy().tolist(), [frame]):
        assert model.score(X) == model.score(gappy)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_an_array(X):
    assert by_hand().bic(np.matrix(X)) == by_hand().bic(X)
