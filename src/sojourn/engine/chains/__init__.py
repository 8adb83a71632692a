"""Markov chains, and their layouts for the kernels, which `engine.moves` describes."""

from sojourn.engine.chains.aged import AgedChain
from sojourn.engine.chains.base import Chain
from sojourn.engine.chains.edges import Edges, SparseChain
from sojourn.engine.chains.matrix import MatrixChain
from sojourn.engine.chains.varying import VaryingChain

__all__ = ["AgedChain", "Chain", "Edges", "MatrixChain", "SparseChain", "VaryingChain"]
