"""The verbs on data that is read in blocks: its parts are answered apart, and joined exactly."""

from sojourn.model.large.results import Block, LargePath, segments
from sojourn.model.large.spread import Spread
from sojourn.model.large.verbs import answer, in_blocks

__all__ = ["Block", "LargePath", "Spread", "answer", "in_blocks", "segments"]
