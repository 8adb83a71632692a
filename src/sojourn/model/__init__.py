"""Models, what they say about data, and the model file."""

from sojourn.model.belief import Belief
from sojourn.model.file import load
from sojourn.model.fleet import Beliefs
from sojourn.model.forecast import Forecast
from sojourn.model.hmm import HMM
from sojourn.model.markov_chain import MarkovChain
from sojourn.model.moments import Moments
from sojourn.model.results import Path, Sample, Segment
from sojourn.model.streams import Decoder, Smoother
from sojourn.model.working import Working

__all__ = [
    "HMM",
    "Belief",
    "Beliefs",
    "Decoder",
    "Forecast",
    "MarkovChain",
    "Moments",
    "Path",
    "Sample",
    "Segment",
    "Smoother",
    "Working",
    "load",
]
