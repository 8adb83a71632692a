"""`sojourn example`"""

from importlib.resources import files

from sojourn.cli import options
from sojourn.cli.destination import check_destination, opened
from sojourn.cli.terminal import tell
from sojourn.errors import SojournError


def example(output: options.Output = None) -> None:
    """Write a small file to try: a simulated year of daily calls to a help desk."""
    content = files("sojourn.cli").joinpath("example.csv").read_bytes()
    check_destination(output)
    # Someone who is trying the command out may well have data of their own by this name.
    if output and output.is_file() and output.read_bytes() not in (content, b""):
        raise SojournError(f"{output} already holds something else. Give -o another name.")
    with opened(output) as stream:
        stream.write(content)
    tell("The data is simulated: 4 calls a day on average when quiet, and 12 when busy.")
