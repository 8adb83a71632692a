import numpy as np
import pytest

from sojourn.data.lazy import windows


@pytest.fixture
def window(monkeypatch):
    """Sets how many numbers a window holds, so that little data has many seams."""
    return lambda numbers: monkeypatch.setattr(windows, "NUMBERS", numbers)


@pytest.fixture
def mapped(tmp_path):
    def mapped(array):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, array)
        return np.load(path, mmap_mode="r")

    return mapped


@pytest.fixture
def parquet(tmp_path):
    """A frame as four files, of which one is empty, and whose names do not sort as text."""

    def parquet(frame):
        folder = tmp_path / f"table{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        cuts = np.linspace(0, len(frame), 4).astype(int)[[0, 1, 1, 2, 3]]
        for index in range(4):
            rows = frame.iloc[cuts[index] : cuts[index + 1]]
            rows.to_parquet(folder / f"part.{8 + index}.parquet", index=False, row_group_size=50)
        return folder

    return parquet
