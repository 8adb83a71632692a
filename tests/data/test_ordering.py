"""Rows in any order, against pandas' own sorting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests.models import LEVELS

ROWS = 600
STEPS = np.arange(ROWS)
TIMES = {
    "whole": STEPS - 50,
    "dates": np.datetime64("2020-01-01", "ns") + STEPS * np.timedelta64(1, "h"),
    "too close for floats": 2**62 + STEPS,
    "close and far": np.where(STEPS % 2, 1e-9 * STEPS, 1e9 * STEPS),
    "the widest range": (STEPS - 300) * 5e305,
    "tiny": STEPS * 1e-310,
}


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
@pytest.mark.parametrize("run", [1, 20])
def test_mingled_rows_are_put_in_order(times, run):
    rng = np.random.default_rng(0)
    ids = rng.integers(40, size=ROWS // run).repeat(run)
    table = pd.DataFrame({"id": ids, "t": rng.permutation(times), "y": rng.normal(1, 2, ROWS)})
    for time in ("t", None):
        data = sj.Sequences(table if time else table[["id", "y"]], by="id", time=time)
        groups = [rows for _, rows in table.groupby("id", sort=False)]
        groups = [rows.sort_values("t") if time else rows for rows in groups]
        wanted = pd.concat([LEVELS.filter(rows.y) for rows in groups]).sort_index()
        assert_allclose(LEVELS.filter(data), wanted)
        scores = [LEVELS.log_likelihood(rows.y) for rows in groups]
        assert_allclose(LEVELS.log_likelihood(data, per="sequence"), scores)


@pytest.mark.parametrize("odd", ["1.5", np.complex128(1j), np.datetime64(1, "D"), 10**400])
@pytest.mark.parametrize("second", [2.0, None])
def test_a_list_of_floats_hides_no_other_value(odd, second):
    with pytest.raises(sj.SojournError, match="row 2"):
        LEVELS.log_likelihood([1.0, second, odd])
