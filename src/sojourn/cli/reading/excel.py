"""A workbook's sheet, which has titles, remarks and totals as a CSV file does."""

import csv
import warnings
from datetime import datetime, time
from io import BytesIO, StringIO
from typing import Any
from zipfile import BadZipFile

lazy import openpyxl

from sojourn.cli.reading.delimited import parse_table
from sojourn.cli.reading.sheet import Sheet, folded
from sojourn.cli.reading.source import Source
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError
from sojourn.labels import listed


def read_excel(source: Source) -> Sheet:
    text = StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    faults = BadZipFile, LookupError, OSError, SyntaxError, ValueError
    with source.read_as("an .xlsx workbook", *faults), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(BytesIO(source.content()), read_only=True, data_only=True)
        sheet = _chosen(book.worksheets, source)
        sheet.reset_dimensions()  # Some programs record a size that is too small.
        for row in sheet.iter_rows(values_only=True):
            writer.writerow(map(_written, row) if any(cell is not None for cell in row) else ())
    return parse_table(source, text.getvalue().encode(), separators="\t")


def _chosen(sheets: list[Any], source: Source) -> Any:
    titles, wanted = listed([sheet.title for sheet in sheets], 50), source.choices.sheet
    if wanted is None:
        if len(sheets) > 1:
            tell(f"Reading the first of the sheets {titles}. For another, give --sheet.")
        return sheets[0]
    for sheet in sheets:
        if folded(sheet.title) == folded(wanted):
            return sheet
    raise SojournError(f"{source.name} has no sheet {wanted!r}. Give --sheet one of {titles}.")


def _written(cell: Any) -> str:
    """On one line, so that a line's number is the row's."""
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return "" if cell is None else " ".join(str(cell).splitlines())
