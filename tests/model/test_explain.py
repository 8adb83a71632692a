import numpy as np
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests import reference
from tests.models import INITIAL, LEVELS, WEATHER, hmm, normal_densities


@pytest.mark.parametrize(
    ("transitions", "end"),
    [
        ([[0.7, 0.3], [0.2, 0.8]], None),
        ([[0.9, 0.1], [0, 1]], None),
        ([[0.6, 0.3], [0.2, 0.5]], [0.1, 0.3]),
    ],
)
def test_every_column_agrees_with_the_textbook_recursions(transitions, end):
    sequences = [np.array([0.5, 300, np.nan, -1]), np.array([2.0]), np.array([1.0, 2.5])]
    working = hmm(LEVELS.emissions, transitions=transitions, end=end).explain(sequences)
    for x, first in zip(sequences, [0, 4, 5], strict=True):
        rows, densities = slice(first, first + len(x)), normal_densities(x)
        wanted = reference.in_log_space(INITIAL, transitions, densities, end)
        for name in ("filtered", "smoothed", "log_alpha", "log_beta"):
            assert_allclose(getattr(working, name)[rows], getattr(wanted, name), atol=1e-9)
        predicted = np.vstack([INITIAL, wanted.filtered[:-1] @ transitions])
        assert_allclose(working.predicted[rows], predicted)
        assert_allclose(working.likelihood[rows], np.exp(densities))
        assert_allclose(working.normaliser[rows], (predicted * np.exp(densities)).sum(axis=1))


def test_rows_come_in_the_order_of_the_data():
    backwards = WEATHER.explain(sj.Sequences(["bad", "good"], time=[2, 1]))
    assert_allclose(backwards.log_alpha[::-1], WEATHER.explain(["good", "bad"]).log_alpha)


def test_a_long_table_prints_only_its_ends():
    lines = str(WEATHER.explain(["good"] * 1000)).splitlines()
    assert lines[1].split()[:4] == ["0", "sun", "0.8", "0.8"]
    assert lines[-2].split()[:2] == ["999", "sun"]
    assert len(lines) < 100
