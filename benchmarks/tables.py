"""Markdown tables on standard output, and progress on standard error."""

import statistics
import sys
from collections.abc import Callable


def progress(message: str) -> None:
    print(f"... {message}", file=sys.stderr, flush=True)


def text(value: object) -> str:
    """A value as a table shows it: about three significant digits, and a dash for nothing."""
    if value is None:
        return "-"
    if isinstance(value, float) and abs(value) < 100:
        return f"{value:.3g}"
    return f"{value:,.0f}" if isinstance(value, int | float) else str(value)


def print_table(title: str, rows: list[dict]) -> None:
    """Print a column for each key, with words to the left and numbers to the right."""
    if not rows:
        return
    columns = []
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key) for row in rows]
        width = max(3, len(key), *(len(text(value)) for value in values))
        words = any(isinstance(value, str) for value in values)
        pad, rule = (str.ljust, "-" * width) if words else (str.rjust, "-" * (width - 1) + ":")
        columns.append([pad(key, width), rule, *(pad(text(value), width) for value in values)])
    print(f"\n### {title}\n")
    for line in zip(*columns, strict=True):
        print(f"| {' | '.join(line)} |", flush=True)


def print_ratios(title: str, ratios: dict[tuple[str, str], float], worst: Callable = min) -> None:
    """Print ratios keyed by (workload, verb), then their geometric mean and the worst cell."""
    if not ratios:
        return
    rows: dict[str, dict] = {}
    for (workload, verb), ratio in ratios.items():
        rows.setdefault(workload, {"workload": workload})[verb] = ratio
    print_table(title, list(rows.values()))
    cell = worst(ratios, key=ratios.get)
    print(
        f"\nGeometric mean **{text(statistics.geometric_mean(ratios.values()))}**; "
        f"worst cell **{text(ratios[cell])}** ({', '.join(cell)})."
    )
