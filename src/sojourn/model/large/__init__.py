"""The verbs on data that is read in blocks: its parts are answered apart, and joined exactly."""

from sojourn.model.large.block import Block
from sojourn.model.large.spread import Spread
from sojourn.model.large.verbs import answer, in_blocks

__all__ = ["Block", "Spread", "answer", "in_blocks"]
