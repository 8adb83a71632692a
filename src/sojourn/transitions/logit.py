"""Probabilities that depend on covariates, through a multinomial logit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from sojourn import engine
from sojourn.arrays import Bundle, Flags, Floats, Ints
from sojourn.data import Arranged
from sojourn.errors import SojournError
from sojourn.parameters import Parameter, Slope
from sojourn.parameters.parsing import as_marked, check_implied, numbers
from sojourn.transitions import effects
from sojourn.transitions.varying import Varying, first_rows


class Logit(Varying):
    """Transitions, or an initial distribution, that depend on covariates.

    P(next state j | state i) is proportional to exp(`coefficients[i, j]` · x), where x holds the
    formula's terms in the row that is moved into. Staying is the reference, with coefficients of
    zero. For `initial`, x is that of a sequence's first row, and the first state is the reference.

    Parameters
    ----------
    formula : str
        Such as "~ dose + C(site)".
    coefficients : (states, states, terms) array_like, optional
        For `initial`, (states, terms). They read back relative to the reference.
    allowed : (states, states) array_like of bool, optional
        False for the moves that cannot happen.

    Attributes
    ----------
    terms : tuple of str
        The names along the last axis of `coefficients`.

    Examples
    --------
    >>> import pandas as pd, sojourn as sj
    >>> moves = sj.Logit("~ dose", [[[0, 0], [-2, 2]], [[0, 0], [0, 0]]])
    >>> chain = sj.MarkovChain(["ill", "well"], [1, 0], moves)
    >>> chain.transition_matrix(pd.DataFrame({"dose": [0, 1]}))[:, 0].round(2)
    array([[0.88, 0.12],
           [0.5 , 0.5 ]])
    """

    #: Whether it gives the initial distribution, and so has one origin.
    initial = False

    def __init__(
        self, formula: str, coefficients: Any = None, allowed: Any = None, *, encoding: Any = None
    ) -> None:
        self.design = effects.parse_design(formula, encoding)
        self.own = (effects.parse_coefficients("coefficients", coefficients, (2, 3)),)
        self.allowed = None if allowed is None else numbers("allowed", allowed) != 0
        given: Any = self.own[0].values if allowed is None else self.allowed
        self.states = len(given) if np.ndim(given) else None
        self._origins: Any = None

    @property
    def formula(self) -> str:
        return self.design.formula

    @property
    def terms(self) -> Any:
        return self.design.names

    @property
    def covariates(self) -> tuple[Any, ...]:  # type: ignore[override]
        return self.design.variables

    def _as_given(self) -> Parameter:
        """Without the marks that the reference and `allowed` imply."""
        own = self.own[0]
        if self._origins is not None and own.fixed is not None:
            held = own.fixed & self.free_moves[..., None]
            own = own._replace(fixed=held if held.any() else None)
        return own.mapped(lambda values: values[0]) if self.initial else own

    @property
    def coefficients(self) -> Any:
        return self._as_given().values

    def arguments(self) -> dict[str, Any]:
        return {
            "formula": self.formula,
            "coefficients": replace(as_marked(self._as_given()), learnt=False),
            "allowed": self.allowed,
            "encoding": self.design.encoding,
        }

    def for_states(self, labels: Sequence[Any], initial: bool = False) -> Self:
        states, own = len(labels) if initial else self._counted(labels), self._as_given()
        shape = (states,) if initial else (states, states)
        for name, values in (("coefficients", own.values), ("allowed", self.allowed)):
            if values is not None and values.shape[: -1 if values is own.values else None] != shape:
                raise SojournError(
                    f"`{name}` has shape {values.shape}, but the model's states need {shape}"
                    f"{', and then an axis for the terms' * (values is own.values)}."
                )
        if self.allowed is not None and not self.allowed.any(axis=-1).all():
            raise SojournError("`allowed` must allow some move from every state.")
        name = "initial coefficients" if initial else "transition coefficients"
        own = own.mapped(lambda values: values[None] if initial else values)._replace(name=name)
        logit = self.but(states=states, initial=initial, _origins=1 if initial else states)
        return logit._with(own)

    def _with(self, own: Parameter) -> Self:
        """With one model's coefficients, made relative to the reference."""
        own = own._replace(axes=("states", self.terms))
        if own.values is None and self.terms is None:
            return self.holding([own])
        size = len(self.terms) if own.values is None else own.values.shape[-1]
        free = self.free_moves
        if own.values is None:
            check_implied("coefficients", (*free.shape, size))
        held = np.broadcast_to(~free[..., None], (*free.shape, size))
        if own.values is not None:
            if self.terms is not None:
                effects.check_width("coefficients", own.values, len(self.terms), self.design)
            reference = own.values[np.arange(self._origins), self._references, None]
            own, held = own.holding(np.where(held, 0.0, own.values - reference)), held | own.held
        return self.holding([own._replace(fixed=held)])

    @property
    def possible(self) -> Flags:
        shape = self._origins, self.states
        return np.ones(shape, bool) if self.allowed is None else self.allowed.reshape(shape)

    @property
    def _references(self) -> Ints:
        return (self.possible * (1 + np.eye(self._origins, self.states))).argmax(axis=1)

    @property
    def free_moves(self) -> Flags:
        return self.possible & (np.arange(self.states) != self._references[:, None])

    def for_data(self, arranged: Arranged) -> Self:
        design = arranged.layout.locating(self.design.settled, arranged.table)
        return self.but(design=design)._with(self.own[0])

    def reordered(self, order: Ints) -> Self:
        def take(values: Any) -> Any:
            return values[order] if self.initial else values[order][:, order]

        allowed = None if self.allowed is None else take(self.allowed)
        own = self._as_given().mapped(take).mapped(lambda v: v[None] if self.initial else v)
        return self.but(allowed=allowed)._with(own)

    def drivers(self, arranged: Arranged, observed: Flags | None = None) -> Floats:
        """For `initial`, those of each sequence."""
        layout = arranged.layout
        if self.initial:
            x = layout.locating(self.design.matrix_of, arranged.table, layout.offsets[:-1])
        else:
            x = effects.design_matrix(self.design, arranged, first_rows(arranged))
        effects.check_width("coefficients", self.own[0].values, x.shape[1], self.design)
        return x

    def _by_pair(self, by_edge: Floats) -> Floats:
        """From (models, edges, ...) to (models, origins, states, ...)."""
        whole = np.zeros((len(by_edge), self._origins, self.states, *by_edge.shape[2:]))
        whole[:, *self.edges] = by_edge
        return whole

    def moves(self, drivers: Floats, models: int) -> engine.LogitMoves:
        if "by edge" not in self.cache:
            by_pair = self.own[0].values.reshape(-1, self._origins, self.states, drivers.shape[1])
            firsts = self.edges.origins.searchsorted(np.arange(self._origins + 1))
            self.cache["by edge"] = by_pair[:, *self.edges], firsts
        coefficients, firsts = self.cache["by edge"]
        return engine.LogitMoves(drivers, coefficients, firsts, self._statistics)

    def _statistics(self, *sums: Floats) -> Bundle:
        *by_edge, moments = sums
        return Bundle([*map(self._by_pair, by_edge), moments[:, :, None]])

    def can_stack(self, rows: int, models: int) -> bool:
        """Its moves are never held in a table."""
        return True

    def started(self, counts: Floats) -> Self:
        """Covariates begin with no effect."""
        own, origins = self.own[0], np.arange(len(counts))
        logs, guess = np.log(counts), np.zeros((*counts.shape, len(self.terms)))
        if "Intercept" in self.terms:
            references = logs[origins, self._references[origins % self._origins], None]
            free = self.free_moves[origins % self._origins]
            guess[..., self.terms.index("Intercept")] = (logs - references) * free
        return self.holding([own.started(guess)])

    def maximised(self, statistics: Bundle) -> list[Floats]:
        own, (counts, gradient, information, moments) = self.own[0], statistics
        moments = moments / np.maximum(counts.sum(axis=2), 1e-200)[..., None, None, None]
        free = ~own.held.reshape(gradient.shape)
        steps = effects.newton_steps(gradient, information, moments, free)
        return [own.values + steps.reshape(own.values.shape)]

    def slopes(self, statistics: Bundle) -> list[Slope]:
        own, information = self.own[0], np.einsum("...ii->...i", statistics[2])
        return [
            own.slope(*(each.reshape(own.values.shape) for each in (statistics[1], information)))
        ]

    def about_centre(self, statistics: Bundle) -> tuple[Ints, Floats, Floats] | None:
        """Each coefficient's place; a centre, if it is far from 0; and its information there."""
        if self.terms[0] != "Intercept":
            return None
        own, moments = self.own[0], statistics[2][0]
        plain = np.einsum("...ii->...i", moments)
        means = moments[..., 0] / np.maximum(plain[..., :1], 1e-200)
        centred = plain - means * moments[..., 0]
        # What is left of a constant term is only rounding.
        far = (centred < 1e-4 * plain) & (centred > 1e-14 * plain) & ~own.held[..., :1]
        places = np.arange(plain.size).reshape(plain.shape)
        return places, means * far, np.where(far, centred, plain)
