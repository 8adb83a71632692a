"""Every refusal and warning that sojourn gives."""

from numbers import Integral
from typing import Any


class SojournError(ValueError):
    """Input that cannot be used. The message names the place and the remedy."""


class SojournWarning(UserWarning):
    """A fit that is valid but deserves a look. The same words are in `Fit.notes`."""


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


def whole_number(name: str, value: Any, least: int = 0, most: float = float("inf")) -> int:
    """A checked count."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        limits = f"of at least {least}" if most == float("inf") else f"from {least} to {most:,}"
        raise SojournError(f"`{name}` must be a whole number {limits}, not {value!r:.60}.")
    return int(value)


def not_installed(package: str, user: str) -> ModuleNotFoundError:
    """What importing `user` raises without the extra that it needs."""
    return ModuleNotFoundError(f"{user} needs {package}. Install it with: pip install {package}")
