"""`sojourn report`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sojourn.cli import options
from sojourn.cli.destination import check_destination, check_suffix
from sojourn.cli.reading.choices import Choices
from sojourn.errors import SojournError
lazy from sojourn.cli.models import load_fitted
lazy from sojourn.cli.opening import held
lazy from sojourn.cli.writing import write_text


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
    try:
        from sojourn.plot import page
    except ModuleNotFoundError as error:
        raise SojournError(str(error)) from None
    check_suffix(output, ".html")
    if not output and sys.stdout.isatty():
        raise typer.BadParameter("name the page, such as -o report.html.")

    check_destination(output, model, file)
    data = held("sojourn report", file, choices, load_fitted(model), per_state=4)
    with data.naming_lines():
        text = page.report(data.model, data.sequences, title or Path(data.name).name)
    write_text(text, output)
