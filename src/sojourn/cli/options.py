"""The arguments and options that commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from sojourn.cli.families import Family
from sojourn.cli.reading.choices import Choices

DataFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="CSV, Parquet, Excel, NumPy, text or FASTA; - for standard input."
    ),
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model saved by sojourn fit or from Python.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
]
ModelOutput = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
]
Json = Annotated[bool, typer.Option("--json", help="Give the result as JSON.")]
Families = Annotated[
    list[Family] | None,
    typer.Option(
        "--family",
        "-f",
        case_sensitive=False,
        metavar="FAMILY",
        help=f"What each state emits: {', '.join(Family)}. Give one, or one for each --column. "
        "By default it is chosen from the values.",
    ),
]
Start = Annotated[
    Path | None,
    typer.Option("--model", "-m", metavar="MODEL", help="Start from this file, not a --family."),
]
Given = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A row for each new step, with its covariates and time."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on the Dask cluster that has this scheduler."),
]
Restarts = Annotated[int | None, typer.Option(min=1, metavar="N", help="The number of starts.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="For the random numbers.")]


class _BareFlags:
    """Typer's help shows `<bool>` beside a flag, as if that took a value."""

    def get_params(self, ctx: Any) -> Any:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class Command(_BareFlags, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.BadParameter as error:
            if faults := getattr(error.__cause__, "errors", None):
                error.message = _reworded(faults()[0]) or error.message
            raise


def _reworded(fault: dict[str, Any]) -> str | None:
    """A fault that Pydantic found for Typer, in the words of the other messages."""
    match fault:
        case {"type": "greater_than_equal", "ctx": {"ge": least}, "input": given}:
            return f"give {least} or more, not {given}."
        case {"type": "int_parsing", "input": given}:
            return f"give a whole number, not {given!r}."
        case {"type": "float_parsing", "input": given}:
            return f"give a number, not {given!r}."
        case {"type": "value_error", "ctx": {"error": reason}}:
            return str(reason)
    return None


class Group(_BareFlags, TyperGroup):
    pass


def with_choices(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer an option for each field of `Choices`, in place of the parameter `choices`."""
    if "choices" not in signature(command).parameters:
        return command
    parameters: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        parameters += signature(Choices).parameters.values() if name == "choices" else [parameter]

    @wraps(command)
    def gathering(**given: Any) -> None:
        choices = Choices(*map(given.pop, Choices._fields))
        command(choices=choices, **given)

    by_keyword = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters])
    annotations = {each.name: each.annotation for each in parameters}
    gathering.__signature__, gathering.__annotations__ = by_keyword, annotations  # type: ignore[attr-defined]
    return gathering
