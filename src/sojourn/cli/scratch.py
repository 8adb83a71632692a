"""Temporary files, which have no name, so that not even a killed command leaves one behind."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any

import numpy as np

from sojourn.data.lazy import windows
from sojourn.errors import SojournError


@contextmanager
def scratch() -> Iterator[IO[bytes]]:
    """It stays in memory while it is small."""
    try:
        with SpooledTemporaryFile(windows.NUMBERS) as file:
            yield file
    except OSError as error:
        raise SojournError(
            f"Cannot keep a temporary file in {gettempdir()}: {error.strerror}. "
            "Set TMPDIR to a folder that has room."
        ) from error


def spooled(blocks: Iterable[Any], dtype: Any) -> Any:
    """Arrays end to end, mapped from a file if they are large."""
    with scratch() as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).tobytes())
        size = file.tell()
        file.seek(0)
        if size <= windows.NUMBERS:
            return np.frombuffer(file.read(), dtype)
        return np.asarray(np.memmap(file, dtype, "r"))
