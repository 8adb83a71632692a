"""What all pictures share: the axes, the states' colours, and names that stay text."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
lazy from matplotlib import pyplot

from sojourn.display.tables import label
from sojourn.errors import SojournError

WIDE, PLAIN, SQUARE = (9.0, 3.0), (6.0, 3.8), (5.2, 4.6)
INK, GREY, PALE = "#222222", "#8a8a8a", "#d9d9d9"
#: Okabe and Ito's, which people with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555")
ACCENT = PALETTE[0]
MOST_IN_KEY = len(PALETTE)


def axes(ax: Any, size: tuple[float, float]) -> Axes:
    """The user's, or those of a new figure."""
    if ax is None:
        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    if not isinstance(ax, Axes):
        raise SojournError(f"`ax` must be one matplotlib Axes, such as axes[0], not {ax!r:.60}.")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def text(name: Any, longest: int = 24) -> str:
    """A user's name, which matplotlib will not take for mathematics."""
    return label(name, longest).replace("$", r"\$")


def colours(count: int) -> Any:
    """(states, 4): the same in every picture."""
    if count <= len(PALETTE):
        return to_rgba_array(PALETTE[:count])
    return mpl.colormaps["turbo"](np.linspace(0.04, 0.96, count))


def name_ticks(axis: Axis, names: Sequence[Any], most: int = 20, **style: Any) -> None:
    """Label the places 0, 1, 2, ..., or evenly spaced ones if there are too many."""
    places = range(0, len(names), -(-len(names) // most))
    labels = [text(names[place]) for place in places]
    if axis.axes.xaxis is axis and max(map(len, labels)) * len(labels) > 36:
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(places, labels, **style)


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Above the axes, where it hides nothing."""
    letters = ax.bbox.width / ax.figure.dpi * 14
    lines = int(sum(len(name) + 5 for name in names) // letters) + 1
    made = ax.legend(
        handles,
        ["name"] * len(names),
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=-(-len(names) // lines),
        frameon=False,
        fontsize="small",
        borderaxespad=0.1,
        handlelength=1.2,
        handletextpad=0.5,
        columnspacing=1.2,
    )
    # Set afterwards, since matplotlib drops a name that begins with an underscore.
    for entry, name in zip(made.get_texts(), names, strict=True):
        entry.set_text(name)


def state_names(states: Sequence[Any]) -> list[str]:
    return [text(state) if isinstance(state, str) else f"state {text(state)}" for state in states]


def colour_bar(ax: Axes, shown: ScalarMappable, name: str) -> Any:
    """Beside the axes, which keep their place among any that they are aligned with."""
    return ax.figure.colorbar(shown, cax=ax.inset_axes((1.02, 0, 0.02, 1)), label=name)


def key(ax: Axes, states: Sequence[Any], *others: Any) -> None:
    """Say which colour is which state. `others` are artists with labels of their own."""
    count, names = len(states), [artist.get_label() for artist in others]
    if count <= MOST_IN_KEY:
        patches = [Patch(color=colour) for colour in colours(count)]
        legend(ax, [*patches, *others], [*state_names(states), *names])
        return
    scale = ScalarMappable(Normalize(-0.5, count - 0.5), ListedColormap(colours(count)))
    name_ticks(colour_bar(ax, scale, "state").ax.yaxis, states, 10, fontsize="small")
    if others:
        legend(ax, others, names)
