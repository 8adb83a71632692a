"""Imports run one way, and the reference is whole."""

import ast
import re
from pathlib import Path

import pytest

import sojourn

ROOT = Path(sojourn.__file__).parent
LAYERS = ["engine", "parameters", "data", "covariates", "emissions", "transitions", "model"]
LAYERS += ["fitting", "distributed", "analysis", "display", "plot", "sklearn", "cli"]


def imported(node):
    """The packages of sojourn that a statement names."""
    if isinstance(node, ast.ImportFrom):
        names = [f"{node.module}.{alias.name}" for alias in node.names]
    else:
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
    return {name.split(".")[1] for name in names if name.startswith("sojourn.")}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(layer):
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    for path in (ROOT / layer).rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        assert not later & set().union(*map(imported, tree.body)), path
        # Results offer these as methods, which import them when they are called. Dask is an extra.
        on_use = {"analysis", "display"} | ({"distributed"} if layer == "data" else set())
        assert later & set().union(*map(imported, ast.walk(tree))) <= on_use, path


def test_the_reference_has_every_public_name():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"auto(?:class|function|exception):: (\w+)", page))
    assert listed == set(sojourn.__all__) - {"domains"}
