"""The `sojourn` command.

Commands import NumPy, Polars and the models only when they run, so that `--help` is quick.
"""

import atexit
import gc
from collections.abc import Sequence
from typing import Annotated

import typer

from sojourn._version import __version__
from sojourn.cli.commands import (
    decode,
    example,
    explain,
    fit,
    forecast,
    probabilities,
    report,
    sample,
    score,
    select,
    show,
)
from sojourn.cli.options import Command, Group, with_choices
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError

app = typer.Typer(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    fit.fit,
    select.select,
    decode.decode,
    probabilities.filter,
    probabilities.smooth,
    score.score,
    forecast.forecast,
    sample.sample,
    explain.explain,
    show.show,
    report.report,
    example.example,
):
    app.command(cls=Command)(with_choices(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sojourn {__version__}")
        raise typer.Exit


@app.callback()
def _shared(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fit hidden Markov models to data files, and find the states behind their rows."""


def _collect_less() -> None:
    """Numba's and SciPy's objects are never garbage, and searching them all takes half a second.

    Young objects are still collected as usual, and with them anything that held a block.
    """
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit: with 1 for input that cannot be used, and 2 for wrong usage."""
    if arguments is None:  # The process is the command's own.
        _collect_less()
    try:
        app(arguments, prog_name="sojourn")
    except SojournError as error:
        tell(f"Error: {error}")
        raise SystemExit(1) from None
    except MemoryError:
        tell("Error: There is not enough memory. Try fewer states or fewer rows.")
        raise SystemExit(1) from None
