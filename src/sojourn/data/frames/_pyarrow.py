"""PyArrow's tables and chunked arrays."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sojourn.arrays import Floats, Ints
from sojourn.data import passes
from sojourn.data.frames.base import Frame, objects, transposed
from sojourn.data.table import Coded, Declared, coded
from sojourn.errors import SojournError

#: The types of text, with those of the bounds between their strings.
_BOUNDS = {pa.string().id: np.int32, pa.large_string().id: np.int64}


def tabled(data: Any) -> Any:
    """A table of whatever has named columns. Anything else is left as it is."""
    if isinstance(data, pa.RecordBatchReader):
        raise SojournError("A RecordBatchReader can be read only once. Give its read_all().")
    if isinstance(data, pa.RecordBatch):
        return pa.Table.from_batches([data])
    if isinstance(data, pa.Array | pa.ChunkedArray) and pa.types.is_struct(data.type):
        return pa.table(data.flatten(), names=data.type.names)
    return data


def wrap(data: Any) -> Frame | None:
    if isinstance(data := tabled(data), pa.Table):
        return Arrow(data, data.column_names)
    return Arrow(data) if isinstance(data, pa.ChunkedArray) else None


class Arrow(Frame):
    def _get(self, name: Any) -> Any:
        return Arrow(self.data.column(name))

    def column(self) -> Any:
        kind = self.data.type
        if pa.types.is_run_end_encoded(kind):
            return Arrow(pc.run_end_decode(self.data)).column()
        if pa.types.is_string_view(kind):  # These can be neither taken nor compared.
            return Text(self.data.cast(pa.large_string()))
        if pa.types.is_dictionary(kind):
            return Text(_with_one_dictionary(self.data))
        if kind.num_fields or isinstance(kind, pa.BaseExtensionType) or kind == pa.binary_view():
            return objects(self.data.to_pylist())
        flags = pa.types.is_boolean(kind) and not self.data.null_count
        numeric = flags or pa.types.is_floating(kind) or pa.types.is_integer(kind)
        return self.data.to_numpy() if numeric else Text(self.data)

    def times(self) -> Any:
        periods = getattr(self.data.type, "extension_name", None) == "pandas.period"
        return self.data.to_pandas().to_numpy() if periods else super().times()

    def frame(self, results: Floats, columns: Sequence[Any]) -> Any:
        return pa.table(list(transposed(results)), names=list(map(str, columns)))

    def series(self, results: Any, name: str) -> Any:
        return pa.chunked_array([results.astype(str) if results.dtype == object else results])


def _with_one_dictionary(array: Any) -> Any:
    """Each chunk has its own, which may hold repeats and nulls, and have narrow indices."""
    merged = pa.concat_arrays([chunk.dictionary for chunk in array.chunks]).dictionary_encode()
    starts = accumulate((len(chunk.dictionary) for chunk in array.chunks), initial=0)
    indices = pa.concat_arrays(
        [
            merged.indices[at:].take(chunk.indices)
            for at, chunk in zip(starts, array.chunks, strict=False)
        ]
    )
    whole = pa.DictionaryArray.from_arrays(
        indices, merged.dictionary, ordered=array.type.ordered, safe=False
    )
    return pa.chunked_array([whole])


class Text(NamedTuple):
    array: Any

    def only(self, rows: Ints) -> Text:
        return Text(self.array.take(rows))

    def first_missing(self) -> int | None:
        return int(self.array.is_null().to_numpy().argmax()) if self.array.null_count else None

    def differences(self, rows: slice, others: slice) -> Ints:
        return np.flatnonzero(pc.not_equal(self.array[rows], self.array[others]).to_numpy())

    def coded(self) -> Coded:
        array = self.array
        if array.type.id in _BOUNDS:
            return _coded_strings(array)
        if not pa.types.is_dictionary(array.type):
            return _coded_objects(array)
        whole = array.combine_chunks()
        levels = whole.dictionary.to_pylist()
        used, codes = coded(whole.indices.cast(pa.int64()).fill_null(len(levels)).to_numpy())
        values = [levels[place] if place < len(levels) else None for place in used]
        if len(set(values)) < len(values):  # Arrow tells −0.0 from 0.0.
            values, codes = _coded_objects(array)
        return Coded(Declared(values, levels) if array.type.ordered else values, codes)


def _coded_objects(array: Any) -> Coded:
    return coded(objects(array.to_pylist()))


def _coded_strings(array: Any) -> Coded:
    if (words := _words(array)) is not None:
        codes, firsts, _ = passes.numbered(words)
        few = len(firsts) < 16
        values = [array[row].as_py() for row in firsts] if few else array.take(firsts).to_pylist()
        return Coded(values, codes)
    whole = array.dictionary_encode("encode").combine_chunks()
    return Coded(whole.dictionary.to_pylist(), whole.indices.to_numpy().astype(np.int64))


def _words(array: Any) -> Ints | None:
    """Short strings as numbers, with 0 for a null. Those are far quicker to tell apart."""
    words, start = np.empty(len(array), np.int64), 0
    for chunk in filter(len, array.chunks):
        _, ends, text = chunk.buffers()
        bounds = np.frombuffer(ends, _BOUNDS[array.type.id], chunk.offset + len(chunk) + 1)
        if not passes.packed(bounds[chunk.offset :], text or b"", words[start:][: len(chunk)]):
            return None
        start += len(chunk)
    if array.null_count:
        words[array.is_null().to_numpy()] = 0
    return words
