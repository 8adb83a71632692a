"""A response whose mean depends on covariates, in a way that depends on the state."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from sojourn.arrays import Flags, Floats, Ints
from sojourn.covariates import Design
from sojourn.data import Expected, Table
from sojourn.emissions.base import Emissions, Past, as_family, column_names
from sojourn.emissions.extremes import finite_draws
from sojourn.emissions.families.binomial import Bernoulli
from sojourn.emissions.families.gamma import Gamma
from sojourn.emissions.families.poisson import Poisson
from sojourn.emissions.gaussian import Gaussian
from sojourn.emissions.linear.base import Linear
from sojourn.emissions.linear.links import SHAPE, LogGamma, Logistic, LogPoisson
from sojourn.emissions.linear.noise import Noise
from sojourn.emissions.linear.normal import Normal
from sojourn.emissions.linear.steps import side_by_side
from sojourn.emissions.linear.unjoined import Unjoined
from sojourn.errors import SojournError
from sojourn.labels import distinct, listed
from sojourn.parameters import REAL, Parameter
from sojourn.parameters.marks import marked
from sojourn.parameters.parsing import as_marked, parse, parse_factors, sized

_NOISES: dict[type, type[Noise]] = {
    Gaussian: Normal,
    Poisson: LogPoisson,
    Bernoulli: Logistic,
    Gamma: LogGamma,
}


class Regression(Linear):
    """A generalised linear model in each state.

    Parameters
    ----------
    formula : str
        Such as "y ~ x + log(z)". With nothing left of the ~, the response is the family's key in a
        dict, or else the one column that is not a covariate. An array holds the response and then
        the covariates, in the formula's order.
    family : Gaussian, Poisson, Bernoulli or Gamma, optional
        With the identity, log, logit and log link. The default is Gaussian, whose `sd` may be
        given, fixed or tied.
    coefficients : (states, terms) array_like, optional
        In the order of `names`. `sj.tied` shares them all.
    shared : str or list of str, optional
        The terms, or single coefficients, that are the same in every state.
    shape : (states,) array_like, optional
        For Gamma, whose sd is its mean / √shape.
    encoding : dict, optional
        The levels and transforms' state that a fit learnt.

    Examples
    --------
    >>> import numpy as np, sojourn as sj
    >>> x = np.arange(20.0)
    >>> y = np.where(x < 10, 1 + 2 * x, 90 - x) + 0.01 * np.sin(x * x)
    >>> fit = sj.fit(sj.HMM(states=2, emissions=sj.Regression("y ~ x")), np.column_stack([y, x]))
    >>> fit.model.emissions.coefficients.round(1)
    array([[ 1.,  2.],
           [90., -1.]])
    """

    #: Where each of the design's columns is among the coefficients, once some are set apart.
    _order: Ints | None = None

    def __init__(
        self,
        formula: str,
        family: Any = None,
        coefficients: Any = None,
        *,
        shared: Any = None,
        shape: Any = None,
        encoding: Any = None,
        columns: Any = None,
    ) -> None:
        family = Gaussian() if family is None else as_family(family, "A regression's `family`")
        if type(family) not in _NOISES:
            raise SojournError(
                f"A regression's `family` must be Gaussian, Poisson, Bernoulli or Gamma, "
                f"not {type(family).__name__}."
            )
        self._family, self._noise_kind = type(family), _NOISES[type(family)]
        self.design = Design(formula, encoding)
        self.columns = self._response(column_names(columns))
        given = [shared] if isinstance(shared, str) else shared
        self.shared = None if given in (None, [], ()) else distinct("shared", given)
        self.own = (
            parse_factors("coefficients", REAL, coefficients, (2,)),
            *_spread_of(family, shape),
        )

    def _response(self, columns: Sequence[Any] | None) -> tuple[Any, ...] | None:
        response = self.design.response or (None if columns is None else tuple(columns))
        if response and len(response) > 1:
            raise SojournError(
                f"A regression has one response, not {listed(response)}. "
                "Use a dict with a Regression for each column."
            )
        if columns is not None and tuple(columns) != response:
            raise SojournError(
                f"The formula {self.formula!r} is given for the column {listed(columns)}. "
                "Make the two agree, or put nothing left of the ~."
            )
        if response and response[0] in self.covariates:
            raise SojournError(
                f"{response[0]!r} is both the response and a covariate in {self.formula!r}. "
                "For its own past, use sj.AutoRegressive or a lagged column."
            )
        return response

    def with_columns(self, names: Sequence[Any] | None) -> Self:
        return self.but(columns=self._response(names))

    def arguments(self) -> dict[str, Any]:
        spread = {parameter.name: as_marked(parameter) for parameter in self._spread}
        shape = spread.pop("shape", None)
        return {
            "formula": self.formula,
            "family": self._family(**spread),
            "coefficients": as_marked(self._whole),
            "shared": self.shared,
            "shape": shape,
            "encoding": self.design.encoding,
            "columns": None if self.design.response else self.columns,
        }

    @property
    def formula(self) -> str:
        return self.design.formula

    @property
    def family(self) -> Any:
        return self.arguments()["family"]

    @property
    def names(self) -> tuple[str, ...] | None:
        """Those of the coefficients, or None until data has settled them."""
        return self.design.names

    @property
    def coefficients(self) -> Any:
        """(states, terms), including those that are shared."""
        return self._whole.values

    @property
    def covariates(self) -> tuple[Any, ...]:
        return self.design.variables

    # Parameters

    @property
    def _whole(self) -> Parameter:
        """The coefficients as one parameter, as they are given."""
        first, parts = self.own[0], self._coefficients
        if self._order is None:
            return first
        if first.values is None:
            return first._replace(axes=None)
        values = side_by_side([p.values for p in parts])[:, self._order]
        held = side_by_side([p.held for p in parts])[:, self._order]
        return first._replace(values=values, fixed=held if held.any() else None, axes=None)

    @property
    def _places(self) -> Ints:
        if self._order is not None:
            return self._order[None]
        return np.arange(len(self.names or self.own[0].values[0]))[None]

    @property
    def _intercept(self) -> Parameter | None:
        if (self.names or ("",))[0] != "Intercept":
            return None
        return self.own[1 if self._places[0, 0] else 0]

    @property
    def width(self) -> int:
        return 1

    @property
    def expected(self) -> Expected:
        return Expected(1 + len(self.covariates))

    def for_states(self, labels: Sequence[Any]) -> Self:
        return self.but(_states=len(labels))._sized()

    def for_table(self, table: Table) -> Self:
        design = self.design.settled(table, np.isnan(table.only([0]).numbers()[:, 0]))
        named = self if self.columns or table.name(0) == _UNNAMED else self._named(table.only([0]))
        return named.but(design=design)._sized()

    def _sized(self) -> Self:
        """With the shared coefficients as a parameter of their own, once it is known which."""
        states, names, whole = self._states or 0, self.names, self._whole
        spread = tuple(sized(parameter, (states,)) for parameter in self._spread)
        if names is None:
            size = np.shape(whole.values)[1:]
            return self.but(own=(sized(whole, (states, *size)), *spread))
        self._check_size(len(names))
        whole, shared = sized(whole, (states, len(names))), self._shared_among(names)

        def part(chosen: Flags, **changes: Any) -> Parameter:
            labels = tuple(name for name, taken in zip(names, chosen, strict=True) if taken)
            taken = whole.mapped(lambda values: values[:, chosen])._replace(**changes)
            held = taken.fixed if np.any(taken.fixed) else None
            return sized(taken._replace(axes=(labels,), fixed=held), (states, len(labels)))

        if shared.all() or not shared.any():
            ties = True if shared.all() else whole.ties
            return self.but(own=(part(shared | True, ties=ties), *spread))
        own = part(~shared), part(shared, name="shared_coefficients", ties=True), *spread
        return self.but(own=own, _order=shared.argsort(kind="stable").argsort())

    def _shared_among(self, names: Sequence[str]) -> Flags:
        terms = [(name, re.sub(r"\[[^\[\]]*\](?=:|$)", "", name)) for name in names]
        wanted = dict.fromkeys(self.shared or ())
        known = {name for term in terms for name in term}
        if strangers := [name for name in wanted if name not in known]:
            raise SojournError(
                f"`shared` names {listed(strangers)}, but the coefficients of {self.formula!r} "
                f"are {listed(names, 30)}."
            )
        return np.array([any(name in wanted for name in term) for term in terms])

    def _check_size(self, size: int) -> None:
        if (values := self.coefficients) is not None and values.shape[1] != size:
            names = f" ({listed(self.names, 30)})" if self.names else ", with any intercept"
            raise SojournError(
                f"`coefficients` has {values.shape[1]} for each state, "
                f"but {self.formula!r} needs {size}{names}."
            )

    # Data

    def select(self, table: Table) -> Table:
        """The response, and then the covariates."""
        response, covariates = self.columns, self.covariates
        if response is None and table.names is not None:
            response = tuple(name for name in table.names if name not in covariates)
            if len(response) != 1:
                raise SojournError(
                    f"The response of {self.formula!r} must be the one column that is not a "
                    f"covariate, but the data has {listed(table.names)}. Name it left of the ~."
                )
        names = (*(response or [_UNNAMED]), *covariates)
        return table.matched(names, len(names)).renamed(names)

    def read(self, table: Table) -> Unjoined:
        y = table.only([0]).numbers()
        terms = self._terms(table, gaps := np.isnan(y[:, 0]))
        if terms and gaps.any():  # The terms are then copies.
            terms[0][gaps, 0] = np.nan
        return Unjoined([*terms, y])

    def _terms(self, table: Table, gaps: Flags | None = None) -> list[Floats]:
        terms = [term for term in self.design.terms(table, gaps) if term.shape[1]]
        self._check_size(sum(term.shape[1] for term in terms))
        return terms

    def encode(self, x: Any) -> Floats:
        return super().encode(np.asarray(x))

    def check(self, x: Floats, table: Table) -> None:
        self._noise_kind.support.check(x[:, -1:], table, self._family.__name__)

    def unseen(self, covariates: Table) -> Floats:
        return np.asarray(Unjoined([*self._terms(covariates), super().unseen(covariates)]))

    def sample(self, states: Ints, rng: np.random.Generator) -> Any:
        return self.sample_given(states, rng)

    @finite_draws
    def sample_given(
        self,
        states: Ints,
        rng: np.random.Generator,
        table: Table | None = None,
        past: Past | None = None,
    ) -> Any:
        if self.covariates and (table is None or table.rows < len(states)):
            raise SojournError(
                f"To sample from {self.formula!r}, give `covariates`: {len(states)} rows of "
                f"{listed(self.covariates)}."
            )
        if table is None or not self.covariates:
            table = Table([], len(states))
        predictors = self.unseen(table)[: len(states), :-1]
        linear = (predictors * self._weights[states, 0]).sum(axis=1, keepdims=True)
        return self._noise.draw(linear, states, rng)[:, 0]


#: What messages call the first column of an array, if the formula does not name it.
_UNNAMED = "(response)"


def _spread_of(family: Emissions, shape: Any) -> tuple[Parameter, ...]:
    """The one parameter of a family that the formula leaves open, if there is one."""
    name, (mean, *spread) = type(family).__name__, family.own
    if mean.values is not None or mean.ties is not None:
        raise SojournError(
            f"In a regression the formula gives the {name}'s `{mean.name}`. "
            "Leave it out, and give `coefficients` or `shared`."
        )
    if not isinstance(family, Gamma):
        if shape is not None:
            raise SojournError(f"`shape` is for a Gamma regression, not a {name} one.")
        return tuple(spread)
    if spread[0].values is not None:
        raise SojournError(
            "In a regression a Gamma's `sd` grows with its mean. "
            "Give the Regression a `shape`, which is (mean / sd)²."
        )
    if spread[0].ties is not None:
        shape = replace(marked(shape), ties=spread[0].ties)
    return (parse("shape", SHAPE, shape, (0, 1)),)
