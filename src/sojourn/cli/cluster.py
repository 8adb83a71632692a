"""`--scheduler`: a connection to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from sojourn._version import __version__
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError

SECONDS_TO_CONNECT = 10


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """The current client, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import get_address_host_port
    except ImportError:
        raise SojournError(
            '--scheduler needs Dask. Install it with: pip install "dask[dataframe,distributed]"'
        ) from None
    try:
        get_address_host_port(address)  # A client that is given a malformed one hangs at exit.
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise SojournError(
            f"Cannot reach a Dask scheduler at {address!r}: {str(error).rstrip('.'):.200}. Check "
            "that it is running, and give the address that it printed, such as tcp://HOST:8786."
        ) from error
    with client, client.as_current():
        _check_workers(client, address)
        try:
            yield client
        except (CancelledError, KilledWorker) as error:
            raise SojournError(
                f"The cluster at {address} did not finish the work: {error!s:.200} "
                "Check its logs, and that its workers have memory for the data."
            ) from error


def _check_workers(client: Any, address: str) -> None:
    if not client.nthreads():
        tell(f"The scheduler has no workers yet. Waiting for one: dask worker {address}")
        client.wait_for_workers(1)
    # A lambda is sent as code, so it runs even where there is no sojourn to import it from.
    versions = client.run(lambda: __import__("sojourn").__version__, on_error="return")
    if others := [worker for worker, version in versions.items() if version != __version__]:
        raise SojournError(f"The worker {others[0]} lacks sojourn {__version__}. Install it there.")
