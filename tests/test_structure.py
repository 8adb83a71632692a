"""Imports run one way, and the reference is whole."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import sojourn

ROOT = Path(sojourn.__file__).parent
LAYERS = ["engine", "parameters", "data", "covariates", "emissions", "transitions", "distributed"]
LAYERS += ["display", "model", "fitting", "analysis", "learning", "plot", "sklearn", "cli"]


def named(node):
    """The full names of what a statement imports."""
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def imported(node):
    """The packages of sojourn that a statement names."""
    return {name.split(".")[1] for name in named(node) if name.startswith("sojourn.")}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(layer):
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    for path in (ROOT / layer).rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        assert not later & set().union(*map(imported, ast.walk(tree))), path


def test_modules_import_in_no_circle_even_when_called():
    paths = {module_at(path): path for path in ROOT.rglob("*.py")}

    def holder(name):
        return name if name in paths else name.rpartition(".")[0]

    needs = {}
    for module, path in paths.items():
        tree = ast.parse(path.read_text(encoding="utf-8"))
        names = {holder(name) for node in ast.walk(tree) for name in named(node)}
        needs[module] = names & paths.keys() - {module}
    assert set(TopologicalSorter(needs).static_order()) == paths.keys()


def module_at(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


def test_the_reference_has_every_public_name():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"auto(?:class|function|exception):: (\w+)", page))
    assert listed == set(sojourn.__all__) - {"domains"}


WITHOUT_EXTRAS = """
import inspect, pydoc, sys
import pytest
sys.modules["matplotlib"] = sys.modules["sklearn"] = None
import sojourn as sj

assert "HMM" in dict(inspect.getmembers(sj)) and "HMM" in pydoc.render_doc(sj)
for name, package in [("plot", "matplotlib"), ("sklearn", "scikit-learn")]:
    assert not hasattr(sj, name)
    with pytest.raises(AttributeError, match=f"pip install {package}"):
        getattr(sj, name)
    with pytest.raises(ModuleNotFoundError, match=f"pip install {package}"):
        exec(f"from sojourn import {name}")
del sys.modules["matplotlib"], sys.modules["sklearn"]
assert sj.plot.series and sj.sklearn.GaussianHMM
"""


def test_an_absent_extra_is_missed_only_where_it_is_used():
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
