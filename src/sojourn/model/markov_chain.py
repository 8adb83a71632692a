"""The chain with nothing hidden."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sojourn.emissions import Categorical
from sojourn.errors import whole_number
from sojourn.model.base import Model
from sojourn.transitions.matrix import MOST_STATES
from sojourn.transitions.parsing import as_kind, parse_dynamics, state_labels


class MarkovChain(Model):
    """A Markov chain whose data is its states. `sj.fit` counts the moves.

    Parameters
    ----------
    states, initial, transitions
        As for `HMM`. A fit takes the states from the data if they are left out.

    Examples
    --------
    >>> import sojourn as sj
    >>> chain = sj.fit(sj.MarkovChain(), "aaabba").model
    >>> chain.states, chain.transitions.round(2).tolist()
    (('a', 'b'), [[0.67, 0.33], [0.5, 0.5]])
    """

    __slots__ = ()

    def __init__(self, states: Any = None, initial: Any = None, transitions: Any = None) -> None:
        transitions = as_kind(transitions)
        labels = state_labels(states, transitions, initial)
        if labels is None:
            self._emissions = Categorical()
            self._wait(initial=initial, transitions=transitions)
        else:
            itself = _each_itself(labels)
            self._assemble(labels, parse_dynamics(labels, initial, transitions, None), itself)

    def arguments(self) -> dict[str, Any]:
        if self._states is None:
            return self._waiting
        chain = self._dynamics.arguments()
        del chain["end"]
        return {"states": self._states, **chain}


def _each_itself(labels: tuple[Any, ...]) -> Categorical:
    """Each state emits its label. The identity matrix is a view, which takes no memory."""
    states = whole_number("the number of a MarkovChain's states", len(labels), 1, MOST_STATES)
    identity = sliding_window_view(np.eye(1, 2 * states - 1, states - 1)[0], states)[::-1]
    family, held = Categorical(symbols=labels), np.broadcast_to(True, identity.shape)
    return family.holding([family.own[0]._replace(values=identity, fixed=held)]).for_states(labels)
