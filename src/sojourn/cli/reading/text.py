"""A file as text."""

import re
import sys
from pathlib import Path

import charset_normalizer

from sojourn.errors import SojournError

# Judged as prose, a table in good UTF-8 often loses to some code page. So the choice is kept to
# encodings that the bytes themselves tell apart, and the sample that is judged is one byte long.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path) -> tuple[str, str]:
    """What to call the file, and its text with every line ended by a line feed."""
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    try:
        content = sys.stdin.buffer.read() if piped else path.read_bytes()
    except OSError as error:
        raise SojournError(f"Cannot read {name}: {error.strerror}.") from error
    decoded = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise SojournError(f"{name} is not text in a known encoding. Save it as CSV in UTF-8.")
    # The old end-of-file mark still follows the last line in files from some instruments.
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    return name, re.sub(r"\r\r?\n|\r", "\n", text)
