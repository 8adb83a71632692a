"""Refusing a result that cannot fit in memory, before any work is done for it."""

from contextlib import suppress
from pathlib import Path

lazy import psutil

from sojourn.errors import SojournError

# Asking the system takes longer than a small call does.
_ALWAYS_FITS = 100_000_000
_GROUP_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def available() -> float:
    """The bytes that this process could still take, as far as the system says."""
    limits = [psutil.virtual_memory().available]
    for path in _GROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text(encoding="ascii")))
    with suppress(ImportError):
        import resource

        limits += [resource.getrlimit(k)[0] for k in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def fits(numbers: int) -> bool:
    """Whether there is room for this many 64-bit numbers."""
    return 8 * numbers <= _ALWAYS_FITS or 8 * numbers <= available()


def require_room(numbers: int, verb: str, remedy: str | None = None) -> None:
    """By default, the remedy is the verb's `out`."""
    if 8 * numbers > _ALWAYS_FITS and not fits(numbers):
        remedy = remedy or (
            f'Write it into a file: model.{verb}(..., out="result.npy") or out="result.parquet".'
        )
        raise SojournError(
            f"The result of `{verb}` would take {8 * numbers / 1e9:,.1f} GB, but only "
            f"{available() / 1e9:,.1f} GB of memory is available. {remedy}"
        )
