"""The command: ``python -m benchmarks SUITE [options]``."""

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks import machine, results

SUITES = {
    "main": "seven workloads by four verbs, beside the fastest peer",
    "hard": "the same on workloads where the obvious tricks fail",
    "random": "the same on shapes drawn from a seed",
    "families": "other families, mixtures, missing values, float32 and strided input",
    "hardware": "the share of the dgemm rate, and two threads against one",
    "frames": "a frame with `by` and `time` against arrays",
    "estimators": "the scikit-learn estimators against the native calls",
    "command": "the command on a large file against a script that does the same",
    "startup": "a fresh process that imports, fits and decodes",
    "memory": "peak memory as the input grows",
    "large": "mapped files of up to a billion rows, and a local cluster",
    "fitting": "the cost and the reliability of the default fit",
    "regimes": "a fit with standard errors, beside statsmodels",
    "streams": "single updates, sparse chains and sampling",
    "durations": "semi-Markov and continuous-time chains",
    "everywhere": "every kind of model, container and verb, against the plain case",
    "chart": "draw a saved grid",
}


def common_options(suite: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m benchmarks {suite}",
        description=SUITES[suite],
        epilog="suites:\n" + "\n".join(f"  {name:12}{job}" for name, job in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("--threads", type=int, help="for every library (default: all cores)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the simulated rows")
    parser.add_argument("--save", type=Path, metavar="JSON", help="write the results here")
    return parser


def main(arguments: list[str]) -> int:
    name = arguments.pop(0) if arguments and arguments[0] in SUITES else "main"
    parser = common_options(name)

    # Thread pools take their size at import, so the limit comes before the suite.
    if threads := parser.parse_known_args(arguments)[0].threads:
        machine.limit_threads(threads)
    suite = importlib.import_module(f"benchmarks.suites.{name}")

    parser.add_argument("-h", "--help", action="help", help="show this message")
    if hasattr(suite, "add_options"):
        suite.add_options(parser)
    options = parser.parse_args(arguments)

    records = suite.run(options)
    if options.save:
        results.save(options, name, records)
    wrong = [message for record in records for message in record.get("wrong", ())]
    for message in wrong:
        print(f"Wrong answer: {message}", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
