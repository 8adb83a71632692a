"""Several components within each state."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Floats, Ints, log
from sojourn.data import Table
from sojourn.emissions.base import Emissions, as_family
from sojourn.emissions.by_column import ByColumn
from sojourn.emissions.computed import Likelihoods
from sojourn.emissions.groups import Groups
from sojourn.emissions.linear.base import Linear
from sojourn.emissions.wrapper import Wrapper, mixed
from sojourn.errors import SojournError, whole_number
from sojourn.parameters import DISTRIBUTION, Slope, distributions
from sojourn.parameters.parsing import as_marked, parse, sized

MOST_COMPONENTS, MOST_PARAMETERS = 1000, 20_000


class Mixture(Wrapper):
    """Each row comes from one of its state's components, chosen afresh.

    Parameters
    ----------
    base : family, or a list with a family for each component
        Give a list to give the components' values. They must all be of one kind.
    components : int, optional
        Reads back as a tuple of families.
    weights : (states, components) array_like, optional

    Examples
    --------
    >>> import sojourn as sj
    >>> model = sj.HMM(states=1, emissions=sj.Mixture(sj.Poisson(), components=2))
    >>> sj.fit(model, [1, 1, 50, 1]).model.emissions.weights.round(2)
    array([[0.75, 0.25]])
    """

    def __init__(self, base: Any, components: Any = None, weights: Any = None) -> None:
        shares = parse("weights", DISTRIBUTION, weights, (2,))
        listed = isinstance(base, list | tuple)
        given = [
            ByColumn(each) if isinstance(each, Mapping) else as_family(each, "A mixture's base")
            for each in (base if listed else [base])
        ]
        if isinstance(components, list | tuple):
            components = len(components)
        if components is None:
            components = len(given) if listed else (*np.shape(shares.values), None, None)[1]
        if components is None:
            raise SojournError("Say how many components there are: Mixture(base, components=2).")
        count = whole_number("components", components, 1, MOST_COMPONENTS)
        if (size := len(given[0].parameters) * count if given else 0) > MOST_PARAMETERS:
            raise SojournError(
                f"The components would have {size:,} parameters in all, and the limit is "
                f"{MOST_PARAMETERS:,}. Use fewer, or give one family several columns."
            )
        if any(isinstance(each, Likelihoods) for each in given):
            raise SojournError("Evidence that you computed cannot be mixed. Mix it yourself first.")
        if any(map(_is_linear, given)):
            raise SojournError(
                "Regressions and autoregressions cannot be mixed. Use more states instead."
            )
        if listed and count != len(given):
            raise SojournError(f"There are {len(given)} families for {count} components.")
        if not listed and count > 1 and all(p.values is not None for p in given[0].parameters):
            raise SojournError(
                "Components with the same values would never part. Give a list with a family "
                "for each component, or leave the values out."
            )
        self.own, self.parts = (shares,), tuple(given if listed else given * count)
        self._check_widths()

    def _check_widths(self) -> None:
        parts = {id(part): part for part in self.parts}.values()
        if len({part.width for part in parts} - {None}) > 1 or len(set(map(_reading, parts))) > 1:
            raise SojournError("A mixture's components must be of one kind, on the same columns.")

    @property
    def components(self) -> tuple[Emissions, ...]:
        return self.parts

    base = components
    hides_more = True

    def arguments(self) -> dict[str, Any]:
        return {"base": list(self.parts), "weights": as_marked(self.own[0])}

    def for_states(self, labels: Sequence[Any]) -> Self:
        weights = sized(self.own[0], (len(labels), len(self.parts)))
        return super().for_states(labels).but(own=(weights,))

    def for_rows(self, x: Any) -> Self:
        return self.with_parts(part.for_rows(x) for part in self.parts)

    def check(self, x: Any, table: Table) -> None:
        self.parts[0].check(x, table)

    def encode(self, x: Any) -> Any:
        return self.parts[0].encode(x)

    def block(self, encoded: Any) -> engine.Block:
        blocks = [part.block(encoded) for part in self.parts]
        terms, term = [block.term for block in blocks], self.cache.get("term")
        if term is None or term.children != terms:
            term = engine.Term("mixture", log(self.weights.T), 0, len(terms), terms)
            self.cache["term"] = term

        def statistics(sums: Floats) -> Bundle:
            counts, *shares = term.split(sums)
            pairs = zip(blocks, shares, strict=True)
            return Bundle([counts.T, *(block.statistics(share) for block, share in pairs)])

        return engine.Block(term, blocks[0].values, statistics)

    @property
    def is_continuous(self) -> bool:
        return all(part.is_continuous for part in self.parts)

    def at_most(self, x: Any, y: Floats) -> Floats:
        return np.einsum("km,mnkd->nkd", self.weights, [part.at_most(x, y) for part in self.parts])

    def mean_and_variance(self, x: Any) -> tuple[Any, Floats]:
        pairs = zip(*(part.mean_and_variance(x) for part in self.parts), strict=True)
        return mixed(self.weights.T[:, None, :, None], *map(np.array, pairs))

    def sample(self, states: Ints, rng: np.random.Generator) -> Any:
        chosen = engine.draw(self.weights, rng.random(len(states)), states)
        drawn = [part.sample(states, rng) for part in self.parts]
        alike = np.array([each.reshape(drawn[0].shape) for each in drawn])
        return alike[chosen, np.arange(len(states))]

    def started(self, x: Any, groups: Groups, rng: np.random.Generator) -> Self:
        """Cut each group at random ranks: along a random direction, or from its middle out."""
        points, count = self.embed(x, rng), len(self.parts)
        gaps = groups.gaps(points)[2]
        gaps /= np.sqrt((gaps**2).mean(axis=1, keepdims=True)) + 1e-300
        keys = (gaps @ rng.standard_normal((len(gaps), points.shape[1], 1)))[..., 0]
        keys[2::3] = (gaps[2::3] ** 2).sum(axis=2)
        widths = rng.dirichlet(np.full(count, 4.0), groups.count + 1)
        chosen = (groups.ranks(keys)[..., None] > widths.cumsum(axis=1)[groups.flat, :-1]).sum(2)
        parts = (p.started(x, groups.only(chosen == m), rng) for m, p in enumerate(self.parts))
        return self.with_parts(parts).but(own=(distributions.started(self.own[0], widths[:-1]),))

    def maximised(self, statistics: Bundle) -> list[Floats]:
        weights = distributions.most_likely(self.own[0], statistics[0])
        return [weights, *super().maximised(statistics)]

    def slopes(self, statistics: Bundle) -> list[Slope]:
        return [distributions.slope(self.own[0], statistics[0]), *super().slopes(statistics)]

    def with_counts(self, statistics: Bundle, counts: Any, states: int) -> tuple[Bundle, Any]:
        added, prior = super().with_counts(statistics, counts, states)
        if isinstance(counts, Mapping) or np.ndim(counts):
            return added, prior
        shape = (1, len(self.parts))
        counts = distributions.pseudo_counts("emissions", counts, shape, len(added[0]))
        prior = prior + distributions.log_probability(self.own[0], counts)
        return Bundle([added[0] + counts, *added[1:]]), prior

    def positions(self) -> Floats:
        return np.einsum("km,mk->k", self.weights, [part.positions() for part in self.parts])

    def in_canonical_order(self, given: Emissions) -> Self:
        """Each state's components by position, if nothing that was given tells them apart."""
        alike = given.own[0].values is None and all(p == given.parts[0] for p in given.parts)
        if not alike or any(parameter.ties is not None for parameter in self.parameters):
            return self
        order = np.argsort([part.positions() for part in self.parts], axis=0, kind="stable")
        states, first = np.arange(order.shape[1]), self.parts[0].parameters
        stacks = [
            np.array([part.parameters[index].values for part in self.parts])
            for index in range(len(first))
        ]
        parameters = [self.own[0].holding(self.weights[states, order].T)]
        for chosen in order:
            parameters += [p.holding(v[chosen, states]) for p, v in zip(first, stacks, strict=True)]
        return self.holding(parameters)


def _reading(family: Emissions) -> Any:
    """All that decides how a family reads data."""
    settings = [getattr(family, name) for name in family.settings]
    settings += list(family) if isinstance(family, ByColumn) else []
    return type(family), family.columns, *settings, *map(_reading, family.parts)


def _is_linear(family: Emissions) -> bool:
    return isinstance(family, Linear) or any(map(_is_linear, family.parts))
