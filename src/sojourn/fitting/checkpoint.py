"""A file from which a fit that was killed resumes.

A fit always takes the same course. So the file keeps the answers to its costly questions, and a
fit that resumes starts afresh and reads them back until it gets to one that is new. No method has
a state to save, and none can resume to another result.
"""

import hashlib
import io
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from sojourn.errors import SojournError

Arrays = Sequence[Any]

_SECONDS_BETWEEN_WRITES = 1.0
_TABLE = "sojourn_checkpoint_1"


class Checkpoint:
    """This one keeps nothing."""

    kept = False

    def recalled(self, question: Arrays, answer: Callable[[], Arrays]) -> Arrays:
        """What `answer` gives, or gave before. It supersedes all that was asked on the way."""
        return answer()

    def claim(self, identity: Callable[[], Arrays]) -> None:
        """Refuse to resume a fit that is not the one with this identity."""


NOWHERE = Checkpoint()


class _InFile(Checkpoint):
    kept = True

    def __init__(self, database: sqlite3.Connection, path: str) -> None:
        self._database, self._path, self._within = database, path, b""
        self._written = time.monotonic()
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        if not tables:
            columns = "question PRIMARY KEY, within, answer, UNIQUE (within, question)"
            database.execute(f"CREATE TABLE {_TABLE} ({columns})")
        elif tables != [(_TABLE,)]:
            raise sqlite3.DatabaseError("it holds something else")

    def recalled(self, question: Arrays, answer: Callable[[], Arrays]) -> Arrays:
        key, run = hashlib.sha256(_packed(question)).digest(), self._database.execute
        if known := run(f"SELECT answer FROM {_TABLE} WHERE question = ?", [key]).fetchone():
            return _unpacked(known[0])
        outer, self._within = self._within, key
        try:
            packed = _packed(answer())
        finally:
            self._within = outer
        run(f"INSERT INTO {_TABLE} VALUES (?, ?, ?)", [key, outer, packed])
        run(f"DELETE FROM {_TABLE} WHERE within = ?", [key])
        if time.monotonic() > self._written + _SECONDS_BETWEEN_WRITES:
            self._database.commit()
            self._written = time.monotonic()
        return _unpacked(packed)

    def claim(self, identity: Callable[[], Arrays]) -> None:
        mine = np.concatenate([np.ravel(each) for each in identity()])
        (theirs,) = self.recalled([], lambda: [mine])
        if mine.shape != theirs.shape or not np.allclose(mine, theirs, 1e-11, 0, equal_nan=True):
            raise SojournError(
                f"The checkpoint {self._path} is of a fit with another model, data, method, prior "
                "or seed. Delete it, or give another path."
            )


@contextmanager
def opened(path: Any) -> Iterator[Checkpoint]:
    """The checkpoint at `path`, which is made if it is absent, or none for None."""
    if path is None:
        yield NOWHERE
        return
    if not isinstance(path, str | os.PathLike):
        raise SojournError(f"`checkpoint` must be the path of a file, not {path!r:.40}.")
    try:
        with closing(sqlite3.connect(os.path.abspath(path))) as database:
            try:
                yield _InFile(database, os.fspath(path))
            finally:
                database.commit()
    except sqlite3.Error as error:
        raise SojournError(
            f"Cannot keep a checkpoint in {os.fspath(path)}: {error}. Give another path."
        ) from error


def _packed(arrays: Arrays) -> bytes:
    stream = io.BytesIO()
    for array in arrays:
        np.save(stream, np.array(array, order="C"), allow_pickle=False)
    return stream.getvalue()


def _unpacked(packed: bytes) -> Arrays:
    stream, arrays = io.BytesIO(packed), []
    while stream.tell() < len(packed):
        arrays.append(np.load(stream, allow_pickle=False))
    return arrays
