"""A result that comes block by block."""

from typing import Any, NamedTuple


class Block(NamedTuple):
    """What a verb says about some consecutive rows, given all the data.

    Attributes
    ----------
    rows : range
        Their numbers in the data.
    result : array, frame or Path
        As the verb gives it. The `log_probability` of the blocks' paths adds up to that of all.
    data : frame, series or None
        Those rows of the columns that were read, unless the data is an array.
    continues : bool
        Whether its first sequence began in an earlier block.
    """

    rows: range
    result: Any
    data: Any
    continues: bool
