"""The options that narrow a suite to some workloads and verbs."""

from argparse import ArgumentParser

from benchmarks.libraries import VERBS


def add_options(parser: ArgumentParser, verbs: tuple[str, ...] = VERBS) -> None:
    parser.add_argument(
        "--workloads", nargs="+", metavar="NAME", help="those whose names start so (default: all)"
    )
    if verbs:
        parser.add_argument("--verbs", nargs="+", choices=verbs, default=verbs, help="default: all")


def chosen(candidates: list, prefixes: list[str] | None) -> list:
    """The candidates whose `name` starts with one of the prefixes; all of them, given none."""
    names = [candidate.name for candidate in candidates]
    for prefix in prefixes or ():
        if not any(name.startswith(prefix) for name in names):
            raise SystemExit(f"No workload starts with {prefix!r}. Choose from: {'; '.join(names)}")
    return [each for each in candidates if each.name.startswith(tuple(prefixes or [""]))]
