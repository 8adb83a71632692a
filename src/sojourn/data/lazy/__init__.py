"""Data that is read a window at a time: mapped arrays, Parquet files, blocks and Dask."""

from sojourn.data.lazy.keys import check_together
from sojourn.data.lazy.origins import is_read_from
from sojourn.data.lazy.rows import Blocks
from sojourn.data.lazy.windows import Window, Windows, in_memory, small
from sojourn.data.lazy.workers import Workers

__all__ = [
    "Blocks",
    "Window",
    "Windows",
    "Workers",
    "check_together",
    "in_memory",
    "is_read_from",
    "small",
]
