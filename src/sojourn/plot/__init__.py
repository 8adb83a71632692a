"""Pictures of models, data and fits. Each takes `ax` and returns it."""

from importlib.util import find_spec

from sojourn.errors import not_installed

if find_spec("matplotlib") is None:
    raise not_installed("matplotlib", __name__)

from sojourn.plot.checks import residuals
from sojourn.plot.diagram import transitions
from sojourn.plot.effects import effect
from sojourn.plot.fan import forecast
from sojourn.plot.fits import convergence, selection
from sojourn.plot.histogram import densities
from sojourn.plot.lattice import trellis
from sojourn.plot.page import report
from sojourn.plot.timeline import probabilities, series

__all__ = [
    "convergence",
    "densities",
    "effect",
    "forecast",
    "probabilities",
    "report",
    "residuals",
    "selection",
    "series",
    "transitions",
    "trellis",
]
