"""The transition diagram."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path
lazy from scipy import sparse

from sojourn.display.tables import number
from sojourn.errors import SojournError
from sojourn.model import HMM
from sojourn.plot import style
from sojourn.plot.reading import model_of
from sojourn.transitions import ContinuousTime, SemiMarkov

_MOST_NODES, _MOST_ARCS, _MOST_NUMBERED, _MOST_CELLS = 8, 12, 10, 150
#: What a fit leaves of a move that never happens, as a share of the largest.
_NEGLIGIBLE = 1e-10
_RADIUS = 0.2


class Moves(NamedTuple):
    """A matrix from state to state, with a further column if the chain may end."""

    matrix: Any
    meaning: str


def transitions(model: Any, covariates: Any = None, *, ax: Axes | None = None) -> Axes:
    """The states and the moves between them: arrows, or a heat map where those would crowd.

    Arrows are for up to 8 states with up to 12 moves from one to another.
    A semi-Markov chain shows its jumps, and one in continuous time its rates.

    Parameters
    ----------
    model : HMM, MarkovChain or Fit
    covariates : dict, optional
        A value for each that the transitions depend on.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> chain = sj.MarkovChain(["sun", "rain"], transitions=[[0.6, 0.4], [0.1, 0.9]])
    >>> [text.get_text() for text in sj.plot.transitions(chain).texts]
    ['sun', 'rain', '0.6', '0.4', '0.1', '0.9']
    """
    model = model_of(model, "transitions", "end")
    matrix, meaning = moves_of(model, covariates)
    ax = style.axes(ax, style.SQUARE)
    names = [*model.states, "(end)"][: matrix.shape[1]]
    matrix.data[matrix.data < _NEGLIGIBLE * matrix.max()] = 0
    matrix.eliminate_zeros()
    if len(model.states) <= _MOST_NODES and (matrix.row != matrix.col).sum() <= _MOST_ARCS:
        _arrows(ax, matrix, names)
        ax.set_xlabel(meaning)
    else:
        _heat_map(ax, matrix, names, meaning)
    return ax


def moves_of(model: HMM, covariates: Any = None) -> Moves:
    kind: Any = model.parts[1].transitions
    if isinstance(kind, SemiMarkov):
        return Moves(sparse.coo_array(kind.jumps), "probability, when a stay ends")
    if isinstance(kind, ContinuousTime) and not kind.covariates:
        return Moves(sparse.coo_array(np.maximum(kind.rates, 0)), "rate per unit of time")
    if kind.varies and not kind.own:
        raise SojournError(
            "These transitions have a matrix for each row. Draw one of them: "
            "sj.plot.transitions(sj.MarkovChain(transitions=matrices[row]))."
        )
    matrix = model.transition_matrix(covariates)
    if matrix.ndim != 2:
        raise SojournError("Give `covariates` as a dict with one value for each.")
    if model.end is not None:
        matrix = np.column_stack([matrix, model.end])
    within = ", within one unit of time" if kind.timed else " of each move"
    return Moves(sparse.coo_array(matrix, copy=True), f"probability{within}")


def _arrows(ax: Axes, matrix: Any, names: Sequence[Any]) -> None:
    """States lie clockwise round a circle. A point in the plane is a complex number."""
    count = len(names)
    centres = -np.exp(-2j * np.pi * np.arange(count) / count) * (0.7 if count <= 3 else 1)
    colours = [*style.colours(matrix.shape[0]), style.GREY]
    for centre, name, colour in zip(centres, names, colours, strict=False):
        ax.add_patch(Circle(_xy(centre), _RADIUS, facecolor=(colour, 0.3), edgecolor=colour, lw=2))
        _write(ax, centre, style.text(name, 16), size="medium" if len(str(name)) < 6 else "small")

    backing = {"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 1, "alpha": 0.85}
    for i, j, value in zip(matrix.row, matrix.col, matrix.data, strict=True):
        curve, middle = _loop(centres[i]) if i == j else _arc(centres[i], centres[j])
        arrow = FancyArrowPatch(path=curve, arrowstyle="-|>", mutation_scale=13, color=colours[i])
        arrow.set_linewidth(0.5 + 2.5 * np.sqrt(value / matrix.max()))
        ax.add_patch(arrow)
        _write(ax, middle, number(value, 2), size="small", bbox=backing)

    reach = np.concatenate([centres * (1 + 0.6 / abs(centres)), centres + 0.35j, centres - 0.35j])
    ax.set_xlim(min(reach.real) - 0.15, max(*reach.real, max(centres.real) + _RADIUS) + 0.15)
    ax.set(ylim=(min(reach.imag) - 0.1, max(reach.imag) + 0.1), aspect=1, xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def _arc(start: complex, stop: complex) -> tuple[Path, complex]:
    """A bowed arrow's path, and a place on it nearer its tail, away from where arrows cross."""
    way, bow = (stop - start) / abs(stop - start), np.exp(0.3j)
    tail, head = start + _RADIUS * way * bow, stop - _RADIUS * way / bow
    pull = (tail + head) / 2 + 0.16j * way
    place = 0.7**2 * tail + 2 * 0.7 * 0.3 * pull + 0.3**2 * head
    return Path(list(map(_xy, [tail, pull, head])), [Path.MOVETO, *[Path.CURVE3] * 2]), place


def _loop(centre: complex) -> tuple[Path, complex]:
    outward = centre / abs(centre)
    points = centre + outward * np.array([_RADIUS, 0.6, 0.6, _RADIUS]) * np.exp(
        1j * np.array([0.5, 0.55, -0.55, -0.5])
    )
    path = Path(list(map(_xy, points)), [Path.MOVETO, *[Path.CURVE4] * 3])
    return path, centre + (0.56 + 0.06 * abs(outward.real)) * outward


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _write(ax: Axes, point: complex, words: str, **options: Any) -> None:
    ax.text(*_xy(point), words, ha="center", va="center", **options)


def _heat_map(ax: Axes, matrix: Any, names: Sequence[Any], meaning: str) -> None:
    """With more states than pixels, a cell shows the largest move in its block."""
    block = -(-len(names) // _MOST_CELLS)
    cells = np.zeros([-(-size // block) for size in matrix.shape])
    np.maximum.at(cells, (matrix.row // block, matrix.col // block), matrix.data)
    height, width = np.multiply(cells.shape, block) - 0.5
    image = ax.imshow(
        np.ma.masked_equal(cells, 0),
        cmap="Blues",
        norm=PowerNorm(0.5, 0, cells.max() or 1),
        extent=(-0.5, width, height, -0.5),
        interpolation="nearest",
    )
    if len(names) <= _MOST_NUMBERED:
        for i, j, value in zip(matrix.row, matrix.col, matrix.data, strict=True):
            words = number(value, 2) if value >= 0.001 else f"{value:.0e}".replace("e-0", "e-")
            colour = "white" if value > 0.4 * cells.max() else style.INK
            _write(ax, complex(j, i), words, size=min(10, 56 / len(names)), color=colour)
    style.colour_bar(ax, image, meaning)
    style.name_ticks(ax.xaxis, names, 12)
    style.name_ticks(ax.yaxis, names[: matrix.shape[0]], 12)
    ax.set(xlabel="to", ylabel="from")
