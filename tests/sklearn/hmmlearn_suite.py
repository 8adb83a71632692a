"""Runs hmmlearn's installed tests on our estimators: ``python -m tests.sklearn.hmmlearn_suite``.

A case counts if it is about the five estimators, hmmlearn expects it to pass, and it names no
private attribute. Further arguments go to pytest. The exit code is 1 if under 90% pass.
"""

import ast
import inspect
import re
import sys
import tempfile
import textwrap
from collections import Counter

import pytest
from hmmlearn import hmm

import sojourn.sklearn

ESTIMATOR_TESTS = re.compile(r"test_(categorical|gaussian|gmm|multinomial|poisson)_hmm")


def uses_private_names(function):
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    return any(isinstance(n, ast.Attribute) and n.attr.startswith("_") for n in ast.walk(tree))


def reason_to_skip(item):
    if not ESTIMATOR_TESTS.match(item.path.name):
        return "not about the five estimators"
    if item.get_closest_marker("xfail"):
        return "expected to fail in hmmlearn"
    return "uses private names" if uses_private_names(item.function) else None


class Tally:
    def __init__(self):
        self.counts = Counter()

    def pytest_collection_modifyitems(self, items):
        reasons = [reason_to_skip(item) for item in items]
        self.counts.update(filter(None, reasons))
        items[:] = [item for item, reason in zip(items, reasons, strict=True) if not reason]

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or report.failed:
            self.counts[report.outcome] += 1


def main(arguments):
    for name in hmm.__all__:
        setattr(hmm, name, getattr(sojourn.sklearn, name))
    tally = Tally()
    with tempfile.NamedTemporaryFile(suffix=".ini") as no_settings:
        options = ["-c", no_settings.name, "-p", "no:cacheprovider", "-q", "--tb=line"]
        pytest.main([*options, "--pyargs", "hmmlearn.tests", *arguments], plugins=[tally])
    for outcome, count in tally.counts.items():
        print(f"{count:4} {outcome}")
    passed, failed = tally.counts["passed"], tally.counts["failed"]
    return 0 if passed and passed >= 0.9 * (passed + failed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
