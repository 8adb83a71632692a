"""Every refusal that sojourn makes."""


class SojournError(ValueError):
    """Input that cannot be used. The message names the place and the remedy."""


class ImpossibleSequenceError(SojournError):
    """Data to which the model gives probability zero.

    Attributes
    ----------
    sequence, row : int
        The first impossible row, counted from 0 within its sequence.
    """

    def __init__(self, message: str, sequence: int = 0, row: int = 0) -> None:
        super().__init__(message)
        self.sequence, self.row = sequence, row
