"""sojourn, through its public calls: validation and conversion are part of every timing."""

import numpy as np

import sojourn as sj
from benchmarks import machine
from benchmarks.emissions import TRIALS, Emissions
from benchmarks.libraries import EM_STEPS, Library
from benchmarks.workloads import Workload

sj.set_threads(machine.threads())


def family(emissions: Emissions) -> object:
    parts = [family(part) for part in emissions.parts]
    parameters = {name: _squeezed(values) for name, values in emissions.parameters.items()}
    match emissions.family:
        case "Columns":
            return {f"column{i}": part for i, part in enumerate(parts)}
        case "Mixture":
            return sj.Mixture(parts, **parameters)
        case "Binomial":
            return sj.Binomial(trials=TRIALS, **parameters)
        case name:
            return getattr(sj, name)(*parts, **parameters)


def _squeezed(table: np.ndarray) -> np.ndarray:
    return table[:, 0] if table.shape[1:] == (1,) else table


class Sojourn(Library):
    compiles = True

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self.rows = _squeezed(workload.rows)
        self.model = sj.HMM(
            initial=workload.initial,
            transitions=workload.transitions,
            emissions=family(workload.emissions),
        )

    def data(self) -> object:
        lengths = self.workload.lengths
        return self.rows if len(lengths) == 1 else sj.Sequences(self.rows, lengths=lengths)

    def score(self):
        return self.model.log_likelihood(self.data())

    def filter(self):
        return self.model.filter(self.data())

    def viterbi(self):
        return self.model.viterbi(self.data()).states

    def smooth(self):
        return self.model.smooth(self.data())

    def em(self):
        fit = sj.fit(self.model, self.data(), method="em", max_iter=EM_STEPS, tol=0)
        return fit.history[EM_STEPS - 1]
