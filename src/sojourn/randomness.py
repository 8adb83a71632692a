"""Random numbers that owe nothing to global state."""

from typing import Any

import numpy as np

from sojourn.errors import SojournError


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except TypeError, ValueError:
        raise SojournError(
            f"`seed` must be a whole number that is not negative, or a Generator, not {seed!r:.40}."
        ) from None
