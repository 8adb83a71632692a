"""The chain with nothing hidden."""

from typing import Any

import numpy as np

from sojourn.emissions import Categorical
from sojourn.model.base import Model
from sojourn.parameters import fixed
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
            itself = Categorical(fixed(np.eye(len(labels))), labels).for_states(labels)
            self._assemble(labels, parse_dynamics(labels, initial, transitions, None), itself)

    def arguments(self) -> dict[str, Any]:
        if self._states is None:
            return self._waiting
        chain = self._dynamics.arguments()
        del chain["end"]
        return {"states": self._states, **chain}
