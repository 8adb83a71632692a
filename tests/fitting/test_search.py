"""The search from scratch, on simulated data."""

import numpy as np

from sojourn.fitting.landscape import Landscape


def test_a_state_that_stands_for_two_lasting_ones_is_singled_out():
    rng = np.random.default_rng(0)
    truth = (rng.integers(2, size=(120, 2)) + np.array([0, 2])).repeat(10)
    x = rng.normal(np.array([0, 5, 10, 10.8])[truth])[:, None]
    path = np.minimum(truth, 2)
    stays, unevenness = Landscape(x, np.array([0, len(x)]), rng).by_stay(path, 3)
    assert unevenness[2] > 3 > abs(unevenness[:2]).max()
    assert np.mean((stays[path == 2, 0] > 0) == (truth[path == 2] == 3)) > 0.8  # one row: 0.66
