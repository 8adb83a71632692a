"""Single updates, very large sparse chains, and sampling."""

import tracemalloc
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np
from hmmlearn import hmm
from scipy import sparse

import sojourn as sj
from benchmarks import chains, duels
from benchmarks.duels import Duel
from benchmarks.tables import print_table
from benchmarks.timing import time_once

add_options = duels.add_options

RNG = np.random.default_rng(0)
STATES = 4
MEANS, MATRIX = 2.0 * np.arange(STATES), chains.dense(RNG, STATES)[1]


def gaussian_pair(matrix: object, means: np.ndarray) -> tuple[sj.HMM, hmm.GaussianHMM]:
    theirs = hmm.GaussianHMM(states := len(means), implementation="scaling")
    theirs.startprob_ = np.full(states, 1 / states)
    theirs.transmat_ = matrix.toarray() if sparse.issparse(matrix) else matrix
    theirs.means_, theirs.covars_, theirs.n_features = means[:, None], np.ones((states, 1)), 1
    ours = sj.HMM(initial=theirs.startprob_, transitions=matrix, emissions=sj.Gaussian(means, 1))
    return ours, theirs


def updates() -> Iterator[Duel]:
    """A belief that has seen nothing gives a row the same score as hmmlearn."""
    ours, theirs = gaussian_pair(MATRIX, MEANS)
    first, row, rows = ours.belief(), np.array([[0.5]]), RNG.normal(3, 2, 100_000)
    yield Duel(
        "one update",
        "hmmlearn, score",
        lambda: first.update(0.5).surprise,
        partial(theirs.score, row),
    )
    fleet, lengths = ours.beliefs(len(rows)), np.ones(len(rows), int)
    yield Duel(
        "100,000 streams, a row each",
        "hmmlearn, score",
        lambda: fleet.update(rows).surprise.sum(),
        partial(theirs.score, rows[:, None], lengths),
    )


def sparse_chain(states: int = 2000, edges: int = 5, rows: int = 400) -> Iterator[Duel]:
    ends = np.arange(states).repeat(edges), RNG.integers(states, size=states * edges)
    matrix = sparse.csr_array((RNG.dirichlet(np.ones(edges), states).ravel(), ends), (states,) * 2)
    ours, theirs = gaussian_pair(matrix, RNG.normal(0, 2, states))
    x = ours.sample(rows, seed=0).observations
    for form, model in (
        ("sparse", ours),
        ("dense", gaussian_pair(matrix.toarray(), ours.emissions.mean)[0]),
    ):
        name = f"2,000 states with 5 edges, {form}"
        yield Duel(
            f"{name}, score",
            "hmmlearn",
            partial(model.log_likelihood, x),
            partial(theirs.score, x[:, None]),
        )
        yield Duel(
            f"{name}, Viterbi",
            "hmmlearn",
            lambda model=model: model.viterbi(x).log_probability,
            lambda: theirs.decode(x[:, None])[0],
        )


def sampling(rows: int = 20_000) -> Iterator[Duel]:
    symbols = hmm.CategoricalHMM(STATES, n_features=10)
    symbols.startprob_, symbols.transmat_ = np.full(STATES, 1 / STATES), MATRIX
    symbols.emissionprob_ = RNG.dirichlet(np.ones(10), STATES)
    family = sj.Categorical(symbols.emissionprob_)
    categorical = sj.HMM(initial=symbols.startprob_, transitions=MATRIX, emissions=family)
    for name, (ours, theirs) in {
        "Gaussian": gaussian_pair(MATRIX, MEANS),
        "categorical": (categorical, symbols),
    }.items():
        yield Duel(
            f"sample, {name}",
            "hmmlearn",
            lambda ours=ours: ours.sample(rows, seed=0).observations,
            lambda theirs=theirs: theirs.sample(rows, random_state=0)[0],
            tolerance=0.1,
            digest=np.mean,
        )


def posterior_paths() -> Iterator[Duel]:
    import jax
    from dynamax.hidden_markov_model import hmm_posterior_sample

    jax.config.update("jax_enable_x64", True)
    ours = gaussian_pair(MATRIX, MEANS)[0]

    @jax.jit
    def theirs(keys: object, x: object) -> object:
        densities = jax.scipy.stats.norm.logpdf(x[:, None], MEANS)
        return jax.vmap(lambda key: hmm_posterior_sample(key, ours.initial, MATRIX, densities)[1])(
            keys
        )

    for count, rows in ((1, 100_000), (1000, 10_000)):
        x, keys = ours.sample(rows, seed=0).observations, jax.random.split(jax.random.key(0), count)
        yield Duel(
            f"sample_paths, {count:,} × {rows:,} rows",
            "dynamax",
            partial(ours.sample_paths, x, count, 0),
            lambda x=x, keys=keys: theirs(keys, x).block_until_ready(),
            tolerance=0.01,
            digest=np.mean,
        )


def memory(rows: int, block: int = 10_000) -> list[dict]:
    """The peak while streaming the first tenth of the rows, and while streaming the rest."""
    model, records = gaussian_pair(MATRIX, MEANS)[0], []
    x = model.sample(block, seed=0).observations
    for name, stream in (("stream(lag=10)", model.stream(10)), ("decoder()", model.decoder())):
        stream.update(x)
        seconds, peaks = time_once(partial(stream.update, x))[0], []
        tracemalloc.start()
        for share in (0.1, 0.9):
            tracemalloc.reset_peak()
            for _ in range(int(share * rows) // block):
                stream.update(x)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
        records.append(
            {
                "stream": name,
                "ns per row": 1e9 * seconds / block,
                "MB, first tenth": peaks[0],
                "MB, the rest": peaks[1],
            }
        )
    print_table(f"Streaming {rows:,} rows in blocks of {block:,}", records)
    return records


def run(options: Namespace) -> list[dict]:
    records = duels.run([*updates(), *sparse_chain(), *sampling(), *posterior_paths()], options)
    return records + (memory(int(10_000_000 * options.scale)) if options.only in "memory" else [])
