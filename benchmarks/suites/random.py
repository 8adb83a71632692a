"""A grid of random shapes, which shows whether the speed is tuned to the main grid alone."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks import chains, comparison, emissions
from benchmarks.workloads import Recipe

FEWEST_STATES, MOST_STATES = 2, 300


def add_options(parser: ArgumentParser) -> None:
    comparison.add_options(parser)
    parser.add_argument("--seed", type=int, default=0, help="draws the shapes and the data")
    parser.add_argument("--shapes", type=int, default=8, help="how many (default: 8)")


def run(options: Namespace) -> list[dict]:
    rng = np.random.default_rng(options.seed)
    # One shape from each band, so that every seed covers the whole range of states.
    edges = np.geomspace(FEWEST_STATES, MOST_STATES, options.shapes + 1)
    counts = np.rint(rng.uniform(edges[:-1], edges[1:])).astype(int).tolist()
    recipes = [draw_recipe(rng, number, states) for number, states in enumerate(counts, 1)]
    return comparison.run(recipes, options)


def draw_recipe(rng: Generator, number: int, states: int) -> Recipe:
    family, make = draw_family(rng, states)
    # Fewer rows for more states keep the peers' time level, down to what EM needs to stay sound.
    rows = int(np.clip(2e8 / states**2, 20_000, 600_000) * rng.uniform(1, 1.3))
    shape, lengths = draw_lengths(rng, rows)
    return Recipe(
        f"{number}. {states} states, {family}, {shape}",
        states,
        make,
        lengths,
        chain=partial(chains.dense, stay=rng.uniform(0.1, 0.95 if states <= 32 else 0.8)),
        seed=int(rng.integers(2**32)),
    )


def draw_family(rng: Generator, states: int) -> tuple[str, Callable]:
    columns = int(rng.integers(1, 12 if states <= 32 else 6))
    symbols = int(2 ** rng.uniform(1.6, 11))
    families = [
        (f"Gaussian × {columns}", partial(emissions.gaussian, columns=columns)),
        (f"Poisson × {columns}", partial(emissions.poisson, columns=columns)),
        (f"{symbols} symbols", partial(emissions.categorical, symbols=symbols)),
    ]
    if states <= 32 and columns > 1:
        full = partial(emissions.full_gaussian, columns=columns)
        families.append((f"full Gaussian × {columns}", full))
    return families[rng.integers(len(families))]


def draw_lengths(rng: Generator, rows: int) -> tuple[str, np.ndarray]:
    """One sequence, a few long ones, many of one length, or many of very uneven lengths."""
    many = max(2, rows // int(rng.integers(20, 400)))
    shares = [
        np.ones(1),
        rng.uniform(0.2, 1, rng.integers(2, 5)),
        np.ones(many),
        rng.lognormal(sigma=2, size=many),
    ][rng.integers(4)]
    lengths = np.ceil(rows * shares / shares.sum()).astype(int)
    span = " to ".join(f"{n:,}" for n in sorted({lengths.min(), lengths.max()}))
    return f"{len(lengths):,} × {span} rows", lengths
