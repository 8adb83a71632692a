"""Exact, fast hidden Markov models with a default fit to trust."""

import lazy_loader

__version__ = "0.1.0"

# Names are imported on first use, so that the command's help does not wait for Numba.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "plot"]  # It needs an extra.
