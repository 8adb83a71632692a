"""`sojourn report`"""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import check_suffix
from sojourn.cli.reading.choices import Choices
from sojourn.errors import SojournError


def report(
    model: options.ModelFile,
    file: options.DataFile,
    choices: Choices,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="By default, the name of the file.")
    ] = None,
    output: options.Output = None,
) -> None:
    """Write one self-contained HTML page on a model and a file."""
    if not find_spec("matplotlib"):
        raise SojournError('A report needs matplotlib. Install it: pip install "sojourn[plot]"')
    check_suffix(output, ".html")
    if not output and sys.stdout.isatty():
        raise typer.BadParameter("name the page, such as -o report.html.")

    from sojourn import plot
    from sojourn.cli.observations import observing
    from sojourn.cli.writing import write_text

    with observing(model, file, choices, output) as data:
        page = plot.report(data.model, data.sequences, title or Path(data.sheet.name).name)
    write_text(page, output)
