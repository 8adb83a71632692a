"""The forms in which a kernel is given a chain. The type of its `links` names the form.

Usually each lane runs a piece of the data, or a model, and there is a vector for each state. But a
chain that cannot be cut into pieces is run *across*: one piece at a time, with a state in each
lane. The sweeps are the same, since they leave to this module what differs.
"""

from typing import Any

from numba import types
from numba.extending import models, register_model

from sojourn.engine.compiler import chosen_by_type, inlined
from sojourn.engine.simd.across import lane_max, lane_numbers, lane_total
from sojourn.engine.simd.memory import Integers, Lanes
from sojourn.engine.simd.vectors import (
    LANES,
    Vector,
    any_lane,
    larger,
    mask_of,
    plain,
    splat,
    where,
)

DENSE, EDGES, VARYING, AGES = "dense", "edges", "varying", "ages"
DENSE_ACROSS, EDGES_ACROSS, AGES_ACROSS = "dense across", "edges across", "ages across"
PRUNED = "pruned"
ACROSS = DENSE_ACROSS, EDGES_ACROSS, AGES_ACROSS, PRUNED


class LinksType(types.CPointer):
    def __init__(self, form: str) -> None:
        super().__init__(types.int64)
        self.form, self.name = form, f"Links({form})"

    @property
    def key(self) -> str:
        return self.form


register_model(LinksType)(models.PointerModel)


def _if_across(across: Any, otherwise: Any) -> Any:
    return chosen_by_type(lambda value, links: across if links.form in ACROSS else otherwise)


#: From the ring's sum of some vectors to that of all their states.
whole_total = _if_across(lambda value, links: lane_total(value), lambda value, links: value)
#: From the largest of some vectors to the largest of all their states.
whole_max = _if_across(lambda value, links: lane_max(value), lambda value, links: value)
#: From a mask that marks some states to one that marks every lane of their belief.
whole_any = _if_across(
    lambda value, links: mask_of(-1 if any_lane(value) else 0), lambda value, links: value
)
_state_numbers = _if_across(
    lambda value, links: lane_numbers() + value * LANES, lambda value, links: splat(value)
)


@inlined
def all_reach(weights: Lanes, vectors: int, states: int, least: float) -> bool:
    """Across, whether each state has this much weight. The spare lanes after them have none."""
    last = vectors - 1
    short = (weights[last] < least) & (lane_numbers() < states - last * LANES)
    for i in range(last):
        short = short | (weights[i] < least)
    return not any_lane(short)


@inlined
def first_equal(weights: Lanes, states: int, top: Vector, links: Integers) -> Vector:
    """The lowest state whose weight is `top`."""
    negated = splat(0.0) - whole_max(_state_numbers(states - 1, links), links)
    for i in range(states):
        negated = larger(
            negated, where(weights[i] == top, -1.0 * _state_numbers(i, links), negated)
        )
    return splat(0.0) - whole_max(plain(negated), links)
