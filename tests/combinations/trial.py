"""A choice of features, and a model and data that have them."""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import sojourn as sj
from sojourn.parameters import Marked
from tests.combinations import reference
from tests.combinations.models import CHAINS, FAMILIES, STARTS, WORDS, pool
from tests.combinations.reference import Rows, Sum
from tests.emissions.catalogue import rebuilt

ARRAYS = ("array", "list", "list of arrays")
CONTAINERS = (*ARRAYS, "pandas", "polars", "arrow", "shuffled", "step", "blocks")
FIXED = ("nothing", "one state", "chain", "all but one")
#: The row of the first sequence that is missing, or with `step` absent.
GAP = 2


class Case(NamedTuple):
    verb: str
    family: str = "gaussian"
    chain: str = "matrix"
    start: str = "given"
    container: str = "pandas"
    fixed: str = "nothing"
    missing: bool = False
    labels: bool = False
    weights: bool = False
    named: bool = False
    saved: bool = False


def one_direction(name, values):
    """A change to a parameter's first value that keeps it valid."""
    direction = np.zeros(np.shape(values))
    direction.flat[0] = 1
    if name in ("probabilities", "weights"):
        direction.flat[1] = -1
    return direction


class Trial:
    """`rows` hold the sequences one after another. `shown` are their numbers as the user has them.

    `order` is that in which the sequences first appear.
    """

    def __init__(self, case, lengths, seed, folder):
        if case.verb == "sample":  # It takes no data.
            case = case._replace(container="pandas", missing=False, labels=False)
        self.case, self.folder = case, folder
        self.rng = rng = np.random.default_rng(seed)
        count, self.ids = sum(lengths), np.repeat(np.arange(len(lengths)), lengths)
        self.states = ["c", "a", "b"] if case.named else [0, 1, 2]
        self.weights = (
            rng.choice([0.5, 1, 3], len(lengths)) if case.weights else np.ones(len(lengths))
        )
        self.shown = np.arange(count)
        if case.container == "step":
            self.shown = np.delete(self.shown, GAP)
        elif case.container == "shuffled":
            self.shown = rng.permutation(count)
        self.order = pd.unique(self.ids[self.shown])
        self.rows = self.new_rows(count)
        self.parts = np.split(np.arange(count), np.cumsum(lengths)[:-1])
        self.model = self.built()
        if case.missing:
            self._lose_values()
        if case.labels:
            self._label()
        if case.container == "step":
            self.rows.y[GAP], self.rows.label[GAP] = np.nan, -1

    def new_rows(self, count):
        rng, timed = self.rng, self.case.chain.startswith("rates")
        steps = (
            rng.exponential(1, count) if timed and self.case.container != "step" else [1] * count
        )
        y, matrices = (
            rng.choice(pool(self.case.family), count, False),
            rng.dirichlet([2] * 3, (count, 3)),
        )
        return Rows(y, rng.normal(size=count), np.cumsum(steps), np.full(count, -1), matrices)

    def _lose_values(self):
        y, whole = self.rows.y, isinstance(FAMILIES[self.case.family], sj.Likelihoods)
        lost = (self.rng.random((len(y), 1)) < 0.1) | (self.rng.random(y.shape) < 0.1 * (not whole))
        lost[self.ids == 0] = False
        lost[GAP] = whole or np.arange(y.shape[1]) != 2
        y[lost] = np.nan

    def _label(self):
        for part in self.parts:
            paths = reference.every_path(3, len(part))
            possible = reference.chain(self.model, self.rows.take(part), paths)[:, -1] > -np.inf
            known = (self.rng.random(len(part)) < 0.3) | (part == 1)
            self.rows.label[part] = np.where(known, self.rng.choice(paths[possible]), -1)

    # The model

    def _family(self):
        family, fixed, seen = FAMILIES[self.case.family], self.case.fixed, []

        def marked(name, mark):
            if mark.values is None:
                return mark
            seen.append(name)
            if seen[1:]:
                return sj.fixed(mark) if fixed == "all but one" else mark
            if fixed == "one state":
                values = mark.values if np.ndim(mark.values) else [mark.values] * 3
                return replace(mark, values=values, fixed=[True, False, False])
            return replace(mark, fixed=one_direction(name, mark.values) == 0)

        family = rebuilt(family, marked) if fixed in ("one state", "all but one") else family
        if self.case.family != "dict" or self.case.container in ARRAYS:
            return family
        return sj.emissions.ByColumn(
            {tuple(f"y{i}" for i in np.ravel(key)): part for key, part in family.items()}
        )

    def built(self, from_scratch=False, **changes):
        def mark(values, needed=None):
            if self.case.fixed in ("chain", "all but one"):
                return sj.fixed(values)
            return needed if from_scratch else values

        family = self._family()
        if from_scratch:
            family = rebuilt(family, lambda _, m: m if np.any(m.fixed) else Marked(ties=m.ties))
        arguments = {
            "states": self.states,
            "initial": STARTS[self.case.start](mark),
            "transitions": self.rows.matrix[self.shown],
            "emissions": family,
        }
        arguments |= CHAINS[self.case.chain](mark)
        if getattr(moves := arguments["transitions"], "exact", None):
            dead = {"exact": [self.states[2]]}
            arguments["transitions"] = sj.ContinuousTime(**moves.arguments() | dead)
        return self.kept(sj.HMM(**arguments | changes))

    def kept(self, model):
        if not self.case.saved:
            return model
        model.save(self.folder / "model.json")
        return sj.load(self.folder / "model.json")

    # The data

    def values(self, y):
        """As the user has them."""
        if self.case.family != "words":
            return y
        return np.array([[WORDS[int(v)] if v == v else None] for v in y[:, 0]], object)

    @property
    def has_dose(self):
        """An array can hold only a regression's covariates."""
        reader = self.model.emissions if self.case.container in ARRAYS else self.model
        return bool(reader.covariates)

    def named(self, numbers):
        return [None if number < 0 else self.states[number] for number in numbers]

    def data(self, shown=None):
        """All of it, or some rows."""
        case, shown = self.case, self.shown if shown is None else shown
        rows, ids = self.rows.take(shown), self.ids[shown]
        columns = {f"y{i}": y for i, y in enumerate(self.values(rows.y).T)}
        columns |= {"dose": rows.dose} if self.has_dose else {}
        roles = {"labels": self.named(rows.label)} if case.labels else {}
        if case.chain.startswith("rates") or case.container in ("shuffled", "step"):
            roles["time"] = rows.time
        if case.container in ARRAYS:
            table, lengths = np.column_stack(list(columns.values())), np.bincount(ids)
            roles |= {"weights": self.weights} if case.weights else {}
            if case.container == "list of arrays":
                table = np.split(table, lengths.cumsum()[:-1])
            else:
                roles |= {"lengths": lengths} if ids.any() else {}
                table = table[:, 0] if len(columns) == 1 else table
            table = table.tolist() if case.container == "list" else table
            return sj.Sequences(table, **roles) if roles else table
        roles |= {"by": ids} if ids.any() else {}
        roles |= {"weights": self.weights[ids]} if case.weights else {}
        frame = self._frame(pd.DataFrame(columns | roles, index=shown + 10))
        step = 1 if case.container == "step" else None
        return sj.Sequences(frame, step=step, **{role: role for role in roles}) if roles else frame

    def _frame(self, frame):
        if self.case.container == "blocks":
            parts = np.array_split(np.arange(len(frame)), min(2, len(frame)))
            return sj.Blocks([partial(frame.take, part) for part in parts])
        if self.case.container == "arrow":
            return pa.Table.from_pandas(frame, preserve_index=False)
        return pl.from_pandas(frame) if self.case.container == "polars" else frame

    # The truth

    def summed(self, model):
        return [Sum(model, self.rows.take(part)) for part in self.parts]

    @cached_property
    def sums(self):
        return self.summed(self.model)

    def log_likelihood(self, model):
        return self.weights @ [each.total for each in self.summed(model)]

    def by_row(self, answer):
        """One for each of the user's rows."""
        return np.concatenate([answer(each) for each in self.sums])[self.shown]

    def numbered(self, states):
        """From a state for each of the user's rows: each sequence's numbers, or -1 if absent."""
        found = np.full(len(self.ids), -1)
        found[self.shown] = [self.states.index(state) for state in np.asarray(states).tolist()]
        return [found[part] for part in self.parts]
