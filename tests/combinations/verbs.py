"""For each verb, a check of its answer against the sum over every path."""

import warnings
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

import sojourn as sj
from tests.combinations import reference
from tests.combinations.models import as_numbers
from tests.combinations.reference import Rows, Sum
from tests.combinations.trial import GAP, one_direction
from tests.emissions.catalogue import marks, rebuilt
from tests.reference import log_sum

ONE, FEW, MANY = [5], [5, 1, 3], [5, 4, 1, 4, 4, 2, 4, 4, 4, 4, 4, 4]
#: For each verb, its check and the lengths of its sequences.
VERBS = {}


def verb(name, lengths=FEW, **options):
    def register(check):
        VERBS[name] = partial(check, **options), lengths
        return check

    return register


def close(found, expected, within=1e-9):
    found = found.toarray() if sparse.issparse(found) else found
    assert_allclose(
        np.asarray(found), expected, rtol=within, atol=within, strict=np.ndim(expected) > 0
    )


def between(low, found, high):
    assert_array_equal(np.isnan(found), np.isnan(high))
    assert not ((found < low - 1e-8) | (found > high + 1e-8)).any(), (low, found, high)


# Whole sequences


@verb("log_likelihood")
def _(t):
    data, totals = t.data(), np.array([each.total for each in t.sums])
    close(t.model.log_likelihood(data), t.weights @ totals)
    close(t.model.log_likelihood(data, "sequence"), totals[t.order])
    running = t.by_row(lambda s: np.append(s.so_far()[:-1], s.total))
    steps = np.empty(len(running))
    for sequence in range(len(totals)):
        rows = np.flatnonzero(t.ids[t.shown] == sequence)
        rows = rows[t.shown[rows].argsort()]
        steps[rows] = np.diff(running[rows], prepend=0)
    close(t.model.log_likelihood(data, "step"), steps)


@verb("filter")
def _(t):
    close(t.model.filter(t.data()), t.by_row(lambda s: s.shares(s.after)))


@verb("smooth")
def _(t):
    close(t.model.smooth(t.data()), t.by_row(lambda s: s.shares(s.joint)))


def _joints(t, states, combine):
    """For each sequence, of the paths that have these states in the user's rows."""
    pairs = zip(t.sums, t.numbered(states), strict=True)
    return np.array([combine(each.joint[each.through(own)]) for each, own in pairs])


@verb("viterbi")
def _(t):
    path, best = t.model.viterbi(t.data()), np.array([each.joint.max() for each in t.sums])
    close(path.log_probability, t.weights @ best)
    close(_joints(t, path.states, np.max), best)


@verb("log_joint")
def _(t):
    states = t.named(t.by_row(lambda s: t.rng.choice(s.paths[s.joint > -np.inf])))
    close(t.model.log_joint(t.data(), states), t.weights @ _joints(t, states, log_sum))


@verb("explain")
def _(t):
    found = t.model.explain(t.data())
    predicted = t.by_row(lambda s: s.shares(s.before))
    close(found.predicted / found.predicted.sum(axis=1, keepdims=True), predicted)
    close((found.predicted * found.likelihood).sum(axis=1), found.normaliser)
    close(found.filtered, t.by_row(lambda s: s.shares(s.after)))
    close(found.smoothed, smoothed := t.by_row(lambda s: s.shares(s.joint)))
    totals = t.by_row(lambda s: np.full((len(s.rows.y), 1), s.total))
    close(np.exp(found.log_alpha - t.by_row(Sum.so_far)[:, None]), found.filtered)
    close(np.nan_to_num(np.exp(found.log_alpha + found.log_beta - totals)), smoothed)


@verb("best_paths")
def _(t):
    found = t.model.best_paths(t.data(), 4)
    tops = [weight * np.sort(s.joint)[-4:] for weight, s in zip(t.weights, t.sums, strict=True)]
    best = np.sort(reduce(np.add.outer, tops), axis=None)[::-1][:4]
    close([path.log_probability for path in found], best[best > -np.inf])
    for path in found:
        numbers = np.empty(len(t.ids), int)
        numbers[np.concatenate([t.parts[sequence] for sequence in t.order])] = path.numbers
        pairs = zip(t.sums, t.parts, strict=True)
        joints = [each.joint[each.through(numbers[part])][0] for each, part in pairs]
        close(t.weights @ joints, path.log_probability)
        assert np.asarray(path.states).tolist() == t.named(numbers[t.shown])


@verb("sample_paths")
def _(t):
    drawn = t.model.sample_paths(t.data(), count := 2000, t.rng)
    counts = (drawn[..., None] == np.array(t.states)).sum(axis=0)
    low, high = stats.binom.interval(
        1 - 1e-9, count, t.by_row(lambda s: s.shares(s.joint)).clip(0, 1)
    )
    between(low, counts, high)
    assert all(_joints(t, path, np.max).min() > -np.inf for path in drawn[:5])


@verb("transition_counts")
def _(t):
    moves = np.tensordot(t.weights, [each.moves() for each in t.sums], 1)
    close(t.model.transition_counts(t.data()), moves)


@verb("residuals")
def _(t):
    found = special.ndtr(np.asarray(t.model.residuals(t.data()), float))
    ranges = t.by_row(lambda s: np.stack(Sum(t.model, s.rows, dated=0).rank_ranges(), axis=1))
    low, high = ranges.swapaxes(0, 1)
    between(low, found.reshape(high.shape), high)


# One sequence, as it arrives


def _arrivals(t):
    """The arguments of each `update`. One holds all of a gap, and the rows after it."""
    case = t.case
    lagged = case.missing and t.model.emissions.memory
    cuts = [1] + [cut for cut in range(2, 5) if t.rng.random() < 0.6 and not (lagged and cut > GAP)]
    if case.container == "step":
        cuts = []
    for rows in np.split(np.arange(5), cuts):
        if len(rows) > 1 or case.labels or case.container not in ("list", "pandas"):
            yield rows[-1], (t.data(t.shown[np.isin(t.shown, rows)]),)
            continue
        row = {f"y{i}": y for i, y in enumerate(t.values(t.rows.y[rows])[0])}
        row |= {"dose": t.rows.dose[rows[0]]} if t.has_dose else {}
        time = t.rows.time[rows[0]] if case.chain.startswith("rates") else None
        yield rows[0], (row if case.container == "pandas" else tuple(row.values()), time)


def _opening(t):
    return {"dose": t.rows.dose[0]} if t.case.start == "logit" else None


@verb("belief", ONE)
def _(t):
    belief, (truth,) = t.model.belief(_opening(t)), t.sums
    for row, arguments in _arrivals(t):
        if t.case.saved:
            belief.save(t.folder / "belief.json")
            belief = t.model.load_belief(t.folder / "belief.json")
        belief = belief.update(*arguments)
        close(belief.probabilities, truth.shares(truth.after)[row])
        close(belief.log_likelihood, truth.so_far()[row])


def _streamed(t, stream):
    answers = [stream.update(*arguments) for _, arguments in _arrivals(t)]
    return np.concatenate([*answers, stream.pending()])


@verb("stream", ONE)
def _(t):
    truth, later = t.sums[0], np.minimum(np.arange(5) + 2, 4)
    close(_streamed(t, t.model.stream(2, _opening(t))), truth.shares(truth.after[:, later]))


@verb("decoder", ONE)
def _(t):
    truth, path = t.sums[0], _streamed(t, t.model.decoder(_opening(t))).tolist()
    scores = truth.after[truth.through(np.array([t.states.index(state) for state in path])), -1]
    close(scores[0], truth.after[:, -1].max())


@verb("forecast", ONE)
def _(t):
    ahead = t.new_rows(2)
    ahead = ahead._replace(time=t.rows.time[-1] + ahead.time)

    def forecast(steps):
        covariates = {"dose": ahead.dose[:steps]} if t.model.covariates else None
        times = ahead.time[:steps] if t.case.chain.startswith("rates") else None
        return t.model.forecast(t.data(), steps, covariates, times)

    def extended(y):
        later = ahead.take(slice(len(y)))._replace(y=y)
        return Sum(t.model, Rows(*map(np.concatenate, zip(t.rows, later, strict=True))), dated=5)

    found, blank = forecast(2), extended(ahead.y * np.nan)
    close(found.probabilities, blank.shares(blank.after)[5:])
    if isinstance(t.model.emissions, sj.Likelihoods):
        return
    found, density = forecast(1), np.exp(extended(ahead.y[:1]).so_far()[5] - blank.so_far()[5])
    close(found.density(tuple(t.values(ahead.y)[0])), [density])
    if t.case.family != "words":
        low, high = extended(found.quantiles(0.3).reshape(1, -1)).rank_ranges()
        error = 5 * np.sqrt(0.3 * 0.7 / 20_000) * found.simulated
        between(low[5] - error, np.full(len(low[5]), 0.3), high[5] + error)


@verb("sample", [60])
def _(t):
    times = t.rows.time if t.case.chain.startswith("rates") else None
    covariates = {"dose": t.rows.dose} if t.model.covariates else None
    states, drawn = t.model.sample(60, t.rng, covariates=covariates, times=times)
    assert len(states) == 60 or t.case.chain == "end"
    rows = t.rows.take(slice(len(states)))._replace(y=as_numbers(drawn))
    path = np.array([[t.states.index(state) for state in states.tolist()]])
    assert reference.chain(t.model, rows, path, dated=0)[0, -1] > -np.inf
    low, high = reference.rank_ranges(t.model.emissions, rows, path)
    for uniform in (low + t.rng.random(low.shape) * (high - low))[0].T:
        if len(uniform := uniform[uniform == uniform]):
            assert stats.ks_1samp(uniform, stats.uniform.cdf).pvalue > 1e-7


# Learning


@contextmanager
def _little_data():
    """On so few rows and steps, these warnings are true."""
    with warnings.catch_warnings():
        findings = "Not converged|The fit has not converged|States? .* (empty|collapsed)"
        warnings.filterwarnings("ignore", findings, sj.SojournWarning)
        yield


def _check_fixed(t, learnt):
    if t.case.fixed in ("chain", "all but one"):
        paths, rows = reference.every_path(3, 5), t.rows.take(t.parts[0])
        close(*(reference.chain(model, rows, paths) for model in (learnt, t.model)), 1e-12)
        assert_array_equal(learnt.end, t.model.end)
    pairs = zip(marks(t.model.emissions), marks(learnt.emissions), strict=True)
    for (_, before), (_, after) in pairs:
        if np.any(before.fixed):
            held = np.broadcast_to(np.transpose(before.fixed), np.shape(before.values)[::-1]).T
            assert_array_equal(np.asarray(after.values)[held], np.asarray(before.values)[held])


def _check_fit(t, fit):
    close(fit.log_likelihood, t.log_likelihood(t.kept(fit.model)), 1e-7)
    assert (np.diff(fit.history) >= -1e-9 * (1 + abs(fit.history[1:]))).all(), fit.history
    _check_fixed(t, fit.model)


@verb("fit", MANY, method="auto")
@verb("fit by em", MANY, method="em")
@verb("fit directly", MANY, method="direct")
@verb("fit by viterbi", MANY, method="viterbi")
@verb("fit by variational", MANY, method="variational")
def _(t, method):
    with _little_data():
        fit = sj.fit(t.model, t.data(), method, max_iter=3)
    _check_fit(t, fit)
    if method not in ("viterbi", "variational"):
        close(fit.history[-1], fit.log_likelihood)


@verb("fit from scratch", MANY)
def _(t):
    with _little_data():
        _check_fit(t, sj.fit(t.built(True), t.data(), restarts=2, max_iter=3, seed=t.rng))


@verb("select", MANY)
def _(t):
    """Where nothing implies three states, one is tried too."""
    case, t.states = t.case, [0, 1, 2]
    implied = case.labels or case.fixed != "nothing" or case.chain not in ("matrix", "end", "logit")
    counts = [3] if implied or isinstance(t.model.emissions, sj.Likelihoods) else [1, 3]
    model, options = t.built(True, states=None), {"restarts": 2, "max_iter": 2}
    with _little_data():
        try:
            found = sj.select(model, t.data(), counts, **options)
        except sj.SojournError as error:
            if not str(error).startswith("Every fit has a state that collapsed"):
                raise
            fits = [sj.fit(model.with_states(count), t.data(), **options) for count in counts]
            assert all(fit.collapsed_states for fit in fits)
            return
    for count, fit in found.fits.items():
        _check_fit(t, fit)
        best = t.weights @ [each.joint.max() for each in t.summed(fit.model)]
        close(found.table["icl"][count], fit.n_parameters * np.log(fit.n_rows) - 2 * best, 1e-7)


@verb("summary", MANY)
def _(t):
    """With one free value, its error is that of the reference's curvature."""
    alone = t.case.fixed == "all but one" and marks(t.model.emissions)
    with _little_data():
        fit = sj.fit(t.model, t.data(), max_iter=None if alone else 2)
        table = fit.summary()
    assert (table["se"][table["status"] == "fixed"] == 0).all()
    free = table[table["status"] == "estimated"]
    assert (free["se"] > 0).all()
    between(free["lower"], free["estimate"], free["upper"])
    if alone and len(free):
        name, first = next(
            pair for pair in marks(fit.model.emissions) if pair[1].values is not None
        )
        size = 1e-3 * min(se := free["se"].iloc[0], abs(free["estimate"].iloc[0]) + 1e-2)

        def score(change):
            moved = iter(
                [replace(first, values=first.values + change * one_direction(name, first.values))]
            )
            family = rebuilt(
                fit.model.emissions, lambda _, m: m if m.values is None else next(moved, m)
            )
            return t.log_likelihood(sj.HMM(**fit.model.arguments() | {"emissions": family}))

        close(se**2 * (2 * score(0) - score(size) - score(-size)) / size**2, 1, 2e-3)


@verb("OnlineFit", ONE)
def _(t):
    """The starting values are worth ten rows for each state."""
    online, truth = sj.OnlineFit(t.model, covariates=_opening(t)), t.sums[0]
    learnt = online.update(t.data())
    close(online.belief.log_likelihood, truth.total)
    counts = 10 * t.model.transitions + truth.moves() * (t.case.fixed in ("nothing", "one state"))
    close(learnt.transitions, counts / counts.sum(axis=1, keepdims=True))
    _check_fixed(t, learnt)
