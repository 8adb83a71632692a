"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

from sojourn.cli.reading.choices import DateOrder, DecimalMark, EmptyLines

_AMBIGUOUS = "For a file that can be read in two ways"

DataFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV file with a header, or - for standard input.")
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model saved by sojourn fit or from Python.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", "-c", metavar="NAME", help="An observed column. Repeat for several."),
]
By = Annotated[
    list[str] | None,
    typer.Option(
        "--by", metavar="NAME", help="Rows that agree in this column are one sequence. Repeatable."
    ),
]
Time = Annotated[
    str | None,
    typer.Option("--time", metavar="NAME", help="Order the rows by these numbers or dates."),
]
Decimal = Annotated[
    DecimalMark | None, typer.Option(help="The decimal mark in 1,234.", rich_help_panel=_AMBIGUOUS)
]
Dates = Annotated[
    DateOrder | None, typer.Option(help="The order in 01/02/2024.", rich_help_panel=_AMBIGUOUS)
]
Empty = Annotated[
    EmptyLines | None,
    typer.Option(help="What an empty line between rows means.", rich_help_panel=_AMBIGUOUS),
]
