"""The main grid, beside the peers."""

from argparse import Namespace

from benchmarks import comparison, grids

add_options = comparison.add_options


def run(options: Namespace) -> list[dict]:
    return comparison.run(grids.MAIN, options)
