"""The four values of `covariance_type`, and the conjugate prior on a mean and a covariance.

Means are (..., Gaussians, columns). "tied" shares one matrix along the Gaussians' axis: between the
states of a GaussianHMM, and between the components in each state of a GMMHMM.
"""

from typing import Any, NamedTuple

import numpy as np

from sojourn.sklearn.inputs import Shape

#: The core's name for each form.
FORMS = {"spherical": "spherical", "diag": "diagonal", "full": "full", "tied": "tied"}


def shape_of(form: str, means: Shape) -> Shape:
    """The shape that holds each covariance once."""
    width = means[-1]
    return {
        "spherical": means[:-1],
        "diag": means,
        "full": (*means, width),
        "tied": (*means[:-2], width, width),
    }[form]


def expanded(form: str, covars: np.ndarray, means: Shape) -> np.ndarray:
    """A matrix for each Gaussian."""
    if form == "full":
        return covars
    if form == "tied":
        return np.repeat(covars[..., None, :, :], means[-2], axis=-3)
    return covars.reshape(*means[:-1], -1, 1) * np.eye(means[-1])


def compacted(form: str, matrices: np.ndarray) -> np.ndarray:
    """The inverse of `expanded`. It averages what the form takes to be equal."""
    if form in ("full", "tied"):
        return matrices if form == "full" else matrices.mean(axis=-3)
    variances = matrices.diagonal(0, -2, -1)
    return variances if form == "diag" else variances.mean(axis=-1)


class NormalPrior(NamedTuple):
    """The mean gains `weight` rows at `centre`. The covariance gains `squares` and `rows`."""

    centre: np.ndarray
    weight: np.ndarray
    squares: Any
    rows: Any

    @property
    def is_flat(self) -> bool:
        return not any(map(np.any, (self.weight, self.squares, self.rows)))

    def mode(
        self, form: str, best: dict[str, Any], held: dict[str, Any], rows: np.ndarray
    ) -> dict[str, Any]:
        """The posterior's mode, from the most likely values and each Gaussian's rows."""
        rows, shape = rows[..., None], best["m"].shape
        means = (self.weight * self.centre + rows * best["m"]) / (self.weight + rows)
        means = held.get("m", means)
        squares = rows[..., None] * (expanded(form, best["c"], shape) + _outer(best["m"] - means))
        squares += _outer(np.sqrt(self.weight) * (means - self.centre))
        counts = np.broadcast_to(rows[..., None], squares.shape)
        sharers = shape[-2] if form == "tied" else 1
        squares, counts = sharers * compacted(form, squares), sharers * compacted(form, counts)
        return {"m": means, "c": (self.squares + squares) / (self.rows + counts)}


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., :, None] * vectors[..., None, :]
