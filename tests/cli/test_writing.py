import numpy as np
import polars as pl
import pytest

from sojourn.cli import writing


@pytest.mark.parametrize("width", [1, 20])
def test_the_cells_that_wait_to_be_written_do_not_grow_with_the_width(width, monkeypatch):
    monkeypatch.setattr(writing, "_SLICE_CELLS", 100)
    made, lines = [], []

    def batches():
        for rows in np.arange(3000).reshape(-1, 200 // width):
            made.extend(rows.tolist())
            yield [(str(column), pl.Series(rows)) for column in range(width)]

    for chunk in writing._csv(batches(), ",", headed=False):
        lines += bytes(chunk).decode().splitlines()
        assert (len(made) - len(lines)) * width <= 1500
    assert lines == [",".join([str(row)] * width) for row in range(3000)]
