"""The workloads of the main and the hard grid."""

from functools import partial

import numpy as np

from benchmarks.chains import dense, left_to_right
from benchmarks.emissions import categorical, full_gaussian, gaussian, poisson
from benchmarks.workloads import Recipe


def ragged(sequences: int, shortest: int, longest: int) -> np.ndarray:
    return np.random.default_rng(0).integers(shortest, longest, sequences, endpoint=True)


MAIN = [
    Recipe("symbols", 2, partial(categorical, symbols=4), [1_000_000]),
    Recipe("signal", 4, gaussian, [1_000_000]),
    Recipe("sensors", 8, partial(full_gaussian, columns=10), [200_000]),
    Recipe("counts", 3, poisson, [200] * 2_000),
    Recipe(
        "tagging",
        17,
        partial(categorical, symbols=5_000),
        ragged(10_000, 1, 50),
        chain=partial(dense, stay=0.1),
    ),
    Recipe("64 states", 64, partial(gaussian, columns=4), [50_000]),
    Recipe("256 states", 256, gaussian, [20_000]),
]

HARD = [
    Recipe(
        "slow mixing",
        2,
        partial(gaussian, spread=0.05),
        [1_000_000],
        chain=partial(dense, stay=0.9999),
    ),
    Recipe(
        "left to right",
        32,
        partial(gaussian, columns=13),
        ragged(100, 100, 400),
        chain=left_to_right,
    ),
    Recipe("short series", 3, gaussian, [2_500]),
    Recipe("tiny", 3, gaussian, [100]),
]

BY_NAME = {recipe.name: recipe for recipe in MAIN + HARD}
