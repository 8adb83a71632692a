"""Load damaged files under limits on memory and time, and list the faults.

    python -m tests.model.fuzz CASES [FIRST]

Each case follows from its number alone, so `1 N` repeats case N. It needs Linux.
"""

import faulthandler
import json
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

import sojourn as sj
from tests.emissions import catalogue
from tests.model import mutations
from tests.transitions import kinds

#: What a case may take: bytes beyond those in use at the start, and seconds of the processor.
MEMORY, SECONDS = 1_500_000_000, 5
#: The seconds by the clock, with any compiling, after which a case ends the run.
PATIENCE = 200
#: A model with more values than this is only loaded, since using it takes time in any case.
SMALL = 100_000
ROWS = 7
FRAME = kinds.frame([ROWS]).assign(site=list("abcabca"))


def models():
    yield from map(sj.load, sorted((Path(__file__).parent / "saved").iterdir()))
    yield from (catalogue.hmm(case.family) for case in catalogue.CASES.values())
    for kind, (arguments, _) in kinds.KINDS.items():
        yield kinds.model(kind)
        yield sj.MarkovChain(**{"initial": kinds.INITIAL} | arguments)
    yield sj.HMM(initial="stationary", transitions=kinds.MATRIX, emissions=sj.Poisson([1, 2, 3]))
    knots = {"lower_bound": -3, "upper_bound": 3, "knots": [-3, -3, 0, 3, 3]}
    learnt = {
        "levels": {"site": ["a", "b", "c"]},
        "transforms": {
            "scale(t)": {"ddof": 1, "center": 4, "scale": 2},
            "poly(t, 2)": {"alpha": {"0": 4, "1": 5}, "norms2": {"0": 7, "1": 50, "2": 300}},
            "bs(dose, df=2, degree=1)": knots,
            "cr(dose, df=3)": knots | {"knots": [-3, 0, 3]},
        },
    }
    everything = " + ".join(["y ~ site", *learnt["transforms"]])
    slopes, lags = [[0.1, 0.5], [1, -0.5]], np.full((2, 1, 3, 3), 0.1)
    for family in (
        sj.Regression(everything, sj.Gaussian(sd=1), np.ones((2, 11)), encoding=learnt),
        sj.Regression("y ~ dose", sj.Poisson(), slopes),
        sj.Regression("y ~ dose", sj.Bernoulli(), slopes, encoding={}),
        sj.Regression(
            "y ~ dose", sj.Gamma(), [[0, 1], [2, 1]], shared="dose", shape=2, encoding={}
        ),
        sj.AutoRegressive(2, [0, 1], slopes, [1, 2]),
        sj.AutoRegressive(1, catalogue.MEANS, lags, cov=catalogue.COVS),
        sj.MeanAdjustedAR(2, [0, 1], slopes, [1, 2]),
    ):
        yield catalogue.hmm(family)


def rows_for(model):
    """Simulated if the model allows it."""
    with suppress(sj.SojournError):
        drawn = model.sample(ROWS, seed=0, covariates=FRAME).observations
        if not model.covariates and model.parts[1].steady:
            return drawn
    return FRAME


def use_model(model, path):
    if (
        model.states
        and sum(np.size(each.values) for each in model.parameters) + len(model.states) > SMALL
    ):
        return
    model.save(path)
    assert sj.load(path) == model, "It does not come back equal."
    for show in (str, repr):
        show(model)
    if not model.lacking:
        rows = rows_for(model)
        with suppress(sj.SojournError):
            data = sj.Sequences(rows, time="t") if rows is FRAME else rows
            assert model.log_likelihood(data) < np.inf, "The score is NaN or infinite."
            if isinstance(model, sj.HMM):
                assert np.allclose(np.asarray(model.smooth(data)).sum(axis=1), 1), "Bad posteriors."
                model.viterbi(data)


def advanced(belief):
    rows = rows_for(belief.model)
    times = FRAME["t"].to_numpy() + (belief.time or 0)
    return belief.update(rows, times if belief.model.parts[1].transitions.timed else None)


def use_belief(belief, path):
    belief.save(path)
    assert belief.model.load_belief(path) == belief, "It does not come back equal."
    repr(belief)
    assert np.isclose(belief.probabilities.sum(), 1), "Its probabilities do not sum to 1."
    for step in (advanced, lambda belief: belief.elapse(2, {"dose": 1})):
        with suppress(sj.SojournError):
            assert np.isclose(step(belief).probabilities.sum(), 1), "It goes wrong later."


def seeds(path):
    """Each saved document, with what loads it and what uses the result."""
    for model in models():
        model.save(path)
        yield json.loads(path.read_bytes()), sj.load, use_model
        if isinstance(model, sj.HMM):
            with suppress(sj.SojournError):
                advanced(model.belief({"dose": 1})).save(path)
                yield json.loads(path.read_bytes()), model.load_belief, use_belief


class TooSlow(BaseException):
    """Not an `Exception`, so that the product cannot catch it."""


@contextmanager
def time_limit():
    def interrupt(*_):
        if not global_compiler_lock.is_locked():
            raise TooSlow
        signal.setitimer(signal.ITIMER_PROF, SECONDS)

    # A signal cannot interrupt compiled code.
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()


def outcome(load, use, path):
    try:
        loaded = load(path)
    except sj.SojournError:
        return "refused"
    use(loaded, path)
    return "loaded"


def main(cases, first=0):
    faulthandler.enable()
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder:
        originals = list(seeds(path := Path(folder, "case.json")))
        donors, tally = defaultdict(list), Counter()
        for document, *_ in originals:
            for holder, key in mutations.places(document):
                donors[key].append(holder[key])
        odds = [
            1 if use is use_belief else 20 if "formula" in str(document) else 5
            for document, _, use in originals
        ]
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY,) * 2)
        print(f"If the run dies, the file that killed it is {path}.", flush=True)
        for case in range(first, first + cases):
            rng = random.Random(case)
            ((document, load, use),) = rng.choices(originals, odds)
            path.write_bytes(content := mutations.mutated(rng, document, donors))
            try:
                with time_limit():
                    tally[outcome(load, use, path)] += 1
            except (Exception, TooSlow) as error:
                tally["faults"] += 1
                frames = traceback.extract_tb(error.__traceback__)
                place = [frame for frame in frames if "sojourn" in frame.filename] or frames
                where = f"{Path(place[-1].filename).name}:{place[-1].lineno}"
                print(f"case {case}\t{where}\t{error!r:.200}\t{content!r:.1000}", flush=True)
    print(json.dumps(tally))
    return tally["faults"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
