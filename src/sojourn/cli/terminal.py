"""Text for a person to read."""

import sys
from functools import cache


def printable(text: object) -> str:
    """With control characters spelled out, so that a file's text cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def tell(message: str) -> None:
    """Give a message, apart from the data on standard output."""
    print(printable(message), file=sys.stderr)


#: For a message that each batch of a stream would repeat.
tell_once = cache(tell)
