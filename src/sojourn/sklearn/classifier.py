"""Classifying whole sequences, with a model for each class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted
lazy from scipy import special

import sojourn as sj
from sojourn.data.containers import as_array
from sojourn.sklearn import inputs
from sojourn.sklearn.discrete import CategoricalHMM
from sojourn.sklearn.estimator import Estimator


@dataclass(eq=False, repr=False)
class SequenceClassifier(ClassifierMixin, BaseEstimator):
    """Fits a model to each class's sequences, and classifies by Bayes' rule.

    In each method, `X` is a list of sequences of any lengths or a 3-D array. A 2-D array is a
    sequence of single numbers in each row.

    Parameters
    ----------
    estimator : an estimator of this module, or sj.HMM
        The pattern for every class. An `sj.HMM` can have any family and constraints.
    class_prior : (n_classes,) array_like, optional
        In the order of `classes_`. By default, the classes' shares of the training sequences.
    fit_options : dict, optional
        Arguments for `sj.fit`, such as `prior`, if `estimator` is an `sj.HMM`.

    Attributes
    ----------
    classes_, class_prior_ : (n_classes,) array
    models_ : list of sj.HMM
        One for each class.

    Examples
    --------
    >>> from sojourn.sklearn import PoissonHMM
    >>> X, y = [[0, 1, 0], [1, 2], [8, 9, 7, 9]], ["quiet", "quiet", "busy"]
    >>> SequenceClassifier(PoissonHMM()).fit(X, y).predict([[9, 6], [1]]).tolist()
    ['busy', 'quiet']
    """

    estimator: Any
    class_prior: Any = None
    fit_options: dict[str, Any] | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from sequences, and a class for each."""
        sequences, y = _listed(X), np.asarray(y)
        if y.shape != (len(sequences),):
            raise sj.SojournError(
                f"`y` has shape {y.shape}, but `X` has {len(sequences)} sequences. "
                "Give one class for each sequence."
            )
        check_classification_targets(y)
        classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        prior, pattern, models = self._prior(counts), self._pattern(sequences), []
        for code, label in enumerate(classes.tolist()):
            members = [sequences[index] for index in np.flatnonzero(codes == code)]
            try:
                models.append(self._fitted(pattern, members))
            except sj.SojournError as error:
                raise sj.SojournError(f"Among the sequences of class {label!r}: {error}") from None
        self.classes_, self.class_prior_, self.models_ = classes, prior, models
        # An sj.HMM matches columns by name.
        self._columns = None if isinstance(pattern, sj.HMM) else inputs.column_names(sequences)
        return self

    def _prior(self, counts: np.ndarray) -> np.ndarray:
        if self.class_prior is None:
            return counts / counts.sum()
        prior = inputs.numbers("class_prior", self.class_prior)
        if prior.shape != counts.shape or prior.min() < 0 or not np.isclose(prior.sum(), 1):
            raise sj.SojournError(
                f"`class_prior` is {self.class_prior!r:.60}. Give a probability for each of the "
                f"{len(counts)} classes, with a sum of 1."
            )
        return prior

    def _pattern(self, sequences: list[Any]) -> Any:
        if isinstance(self.estimator, sj.HMM):
            return self.estimator
        if not isinstance(self.estimator, Estimator):
            raise sj.SojournError(
                "`estimator` must be an sj.HMM or an estimator of sojourn.sklearn, such as "
                f"GaussianHMM(3), not {self.estimator!r:.60}."
            )
        if self.fit_options:
            raise sj.SojournError("`fit_options` is for an sj.HMM. Give yours to the estimator.")
        # Joining them all also checks that the classes have the same columns.
        pattern, rows = clone(self.estimator), inputs.joined(sequences).data
        if isinstance(pattern, CategoricalHMM):
            # Each class must know the symbols that only others have shown.
            pattern.n_features = pattern._width_of(rows, given=())
        return pattern

    def _fitted(self, pattern: Any, sequences: list[Any]) -> sj.HMM:
        data = self._arranged(sequences)
        if isinstance(pattern, sj.HMM):
            return sj.fit(pattern, data, **self.fit_options or {}).model
        return clone(pattern).fit(data.data, data.lengths).model_

    def _arranged(self, sequences: list[Any]) -> sj.Sequences:
        if not isinstance(self.estimator, sj.HMM):
            return inputs.joined(sequences)
        # Lists of one length could pass for the rows of one sequence, and strings for its words.
        bare = list | tuple | str
        return sj.Sequences([as_array(x) if isinstance(x, bare) else x for x in sequences])

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """(n_sequences, n_classes): log P(class | sequence)."""
        check_is_fitted(self)
        sequences = _listed(X)
        inputs.refuse_reordered(sequences, self._columns)
        data = self._arranged(sequences)
        joint = np.column_stack([m.log_likelihood(data, per="sequence") for m in self.models_])
        joint += special.xlogy(1, self.class_prior_)
        if len(impossible := np.flatnonzero(joint.max(axis=1) == -np.inf)):
            raise sj.ImpossibleSequenceError(
                f"Sequence {impossible[0]} is impossible in every class. Fit with a prior, such as "
                "emissionprob_prior=2, so that what training did not show stays possible.",
                sequence=int(impossible[0]),
            )
        return special.log_softmax(joint, axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n_sequences, n_classes): P(class | sequence)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """(n_sequences,): the most probable class."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]


def _listed(X: Any) -> list[Any]:
    sequences = list(np.asarray(X) if hasattr(X, "columns") else X)
    if not sequences or not all(hasattr(each, "__len__") for each in sequences):
        raise sj.SojournError("`X` must be a list of sequences. For just one, give [sequence].")
    return sequences
