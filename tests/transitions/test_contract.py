"""Every kind of transition with every verb, against a sum over all paths."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from sojourn.fitting.objective import Objective
from sojourn.fitting.preparation import prepared
from sojourn.fitting.space import Space
from tests.transitions.kinds import KINDS, every_path, frame, model, posterior, sequences

pytestmark = pytest.mark.filterwarnings("ignore::sojourn.SojournWarning")
each_kind = pytest.mark.parametrize("kind", KINDS)
open_ended = pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "per row"])
SEVERAL, ONE = frame([4, 1, 2]), frame([7], seed=1)
PARTS = [rows for _, rows in SEVERAL.groupby("id")]


@each_kind
def test_likelihood_smoothing_and_the_best_path(kind):
    hmm, data = model(kind), sequences(SEVERAL.sample(frac=1, random_state=0))
    data = sequences(SEVERAL) if kind == "per row" else data
    joints = [every_path(kind, rows) for rows in PARTS]
    assert_allclose(hmm.log_likelihood(data), sum(np.log(joint.sum()) for _, joint in joints))
    smoothed = np.vstack([posterior(kind, rows) for rows in PARTS])
    assert_allclose(hmm.smooth(data).sort_index(), smoothed, atol=1e-12)
    assert_allclose(hmm.explain(sequences(SEVERAL)).smoothed, smoothed, atol=1e-12)
    path = hmm.viterbi(data)
    assert list(path.states.sort_index()) == [s for p, joint in joints for s in p[joint.argmax()]]
    assert_allclose(path.log_probability, sum(np.log(joint.max()) for _, joint in joints))
    assert_allclose(hmm.log_joint(data, path), path.log_probability)


@each_kind
def test_filtering_and_expected_moves(kind):
    hmm, data, (paths, joint) = model(kind), sequences(ONE), every_path(kind, ONE)
    filtered = [posterior(kind, ONE[: t + 1])[-1] for t in range(len(ONE))]
    assert_allclose(hmm.filter(data), filtered, atol=1e-12)
    assert_allclose(hmm.explain(data).filtered, filtered, atol=1e-12)
    moves = np.zeros((3, 3))
    np.add.at(moves, (paths[:, :-1], paths[:, 1:]), joint[:, None] / joint.sum())
    assert_allclose(hmm.transition_counts(data) + np.zeros((3, 3)), moves, atol=1e-12)


@each_kind
def test_the_best_paths_of_several_sequences(kind):
    totals = np.ones(1)
    for rows in PARTS:
        totals = np.outer(totals, every_path(kind, rows)[1]).ravel()
    hmm, data = model(kind), sequences(SEVERAL)
    found = hmm.best_paths(data, 3000)
    scores = [path.log_probability for path in found]
    assert_allclose(scores, np.log(np.sort(totals[totals > 0])[::-1]))
    assert len({tuple(path.states) for path in found}) == len(found)
    assert_allclose([hmm.log_joint(data, path) for path in found[::97]], scores[::97])


@each_kind
def test_sampled_paths_follow_the_posterior(kind):
    count, (_, joint) = 40_000, every_path(kind, PARTS[0])
    drawn = model(kind).sample_paths(sequences(SEVERAL), count, seed=0)
    shares = np.bincount(drawn[:, :4] @ 3 ** np.arange(4)[::-1], minlength=81) / count
    assert not shares[joint == 0].any()
    assert_allclose(shares, joint / joint.sum(), atol=5 * 0.5 / count**0.5)
    last = np.bincount(drawn[:, -1], minlength=3) / count
    assert_allclose(last, posterior(kind, PARTS[2])[-1], atol=5 * 0.5 / count**0.5)


@open_ended
@pytest.mark.parametrize("cuts", [[1, 2, 3, 4, 5, 6], [], [2, 3]], ids=["rows", "block", "mixed"])
def test_streams(kind, cuts, tmp_path):
    hmm, first = model(kind), ONE.iloc[0].to_dict()
    belief, smoother, decoder = hmm.belief(first), hmm.stream(2, first), hmm.decoder(first)
    surprises, lagged, decoded = [], [], []
    for rows in np.split(np.arange(len(ONE)), cuts):
        block = ONE.iloc[rows[0]].to_dict() if len(rows) == 1 else ONE.iloc[rows]
        belief.save(tmp_path / "belief.json")
        resumed = hmm.load_belief(tmp_path / "belief.json").update(block, block["t"])
        belief = belief.update(block, block["t"])
        assert resumed.probabilities.tolist() == belief.probabilities.tolist()
        assert_allclose(belief.probabilities, posterior(kind, ONE[: rows[-1] + 1])[-1], atol=1e-12)
        surprises += np.ravel(belief.surprise).tolist()
        lagged += list(smoother.update(block, block["t"]))
        decoded += list(decoder.update(block, block["t"]))
    paths, joint = every_path(kind, ONE)
    assert belief.step == 6
    assert_allclose([sum(surprises), belief.log_likelihood], np.log(joint.sum()))
    wanted = [posterior(kind, ONE[: t + 3])[t] for t in range(len(ONE))]
    assert_allclose([*lagged, *smoother.pending()], wanted, atol=1e-12)
    assert [*decoded, *decoder.pending()] == list(paths[joint.argmax()])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("per row", "exact death")])
def test_samples_follow_the_chain(kind):
    rows, count, rng = PARTS[0][:3], 1500, np.random.default_rng(0)
    hmm, paths = model(kind), every_path(kind, rows)[0]
    wanted = np.array(list(map(KINDS[kind][1](rows), paths.tolist())))
    given = {"covariates": {"dose": rows["dose"].to_numpy()}, "times": rows["t"].to_numpy()}
    drawn = np.array([hmm.sample(3, rng, **given).states for _ in range(count)])
    shares = np.bincount(drawn @ [9, 3, 1], minlength=27) / count
    assert (abs(shares - wanted) <= 5 * np.sqrt(wanted / count)).all()


@each_kind
def test_saving_pickling_and_reordering(kind, tmp_path):
    data = sequences(SEVERAL)
    for hmm in (model(kind), sj.fit(model(kind), data, max_iter=2).model):
        hmm.save(tmp_path / "model.json")
        rebuilt = sj.HMM(initial=hmm.initial, transitions=hmm.transitions, emissions=hmm.emissions)
        for copy in (sj.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(hmm))):
            assert copy == hmm
        for copy in (sj.load(tmp_path / "model.json"), rebuilt):
            assert copy.log_likelihood(data) == hmm.log_likelihood(data)
        turned = pickle.loads(pickle.dumps(hmm.rename("abc").reorder("cab")))
        assert_allclose(turned.smooth(data)[list("abc")], hmm.smooth(data), atol=1e-12)


@each_kind
def test_the_gradient_is_that_of_the_likelihood_alone_or_stacked(kind):
    rows = SEVERAL if kind == "per row" else frame([9, 1, 6, 4])
    hmm, given = prepared(model(kind), sequences(rows, weights=np.arange(1, rows["id"].max() + 2)))
    objective = Objective(space := Space(*hmm.parts, 1), given)
    point, size = space.points(*hmm.parts), 1e-6
    directions = np.random.default_rng(0).normal(size=(20, point.size))
    ahead, behind = (space.moved(point.repeat(20, 0), s * directions)[0] for s in (size, -size))
    differences = (objective(ahead).scores - objective(behind).scores) / (2 * size)
    gradient = objective(point).slope().gradient[0]
    assert_allclose(differences, directions @ gradient, atol=1e-6)
    assert_allclose(objective(point.repeat(20, 0)).slope().gradient[-1], gradient, atol=1e-10)


@open_ended
def test_long_and_many_sequences_agree_with_a_belief_fed_in_blocks(kind):
    rows, hmm = frame([6000, *[5] * 200]), model(kind)
    steps = np.asarray(hmm.log_likelihood(sequences(rows), per="step"))
    for start, stop in ((0, 6000), (6995, 7000)):
        belief = hmm.belief(rows.iloc[start].to_dict())
        for low in range(start, stop, 61):
            block = rows[low : min(low + 61, stop)]
            belief = belief.update(block, block["t"])
            assert_allclose(belief.surprise, steps[block.index], atol=1e-9)
    counts = hmm.transition_counts(sequences(rows)) + np.zeros((3, 3))
    smoothed = hmm.smooth(sequences(rows))
    assert_allclose(counts.sum(axis=0), smoothed[rows["id"].duplicated()].sum(), atol=1e-8)
    path = hmm.viterbi(sequences(rows))
    assert_allclose(hmm.best_paths(sequences(rows), 1)[0].log_probability, path.log_probability)
    assert_allclose(hmm.log_joint(sequences(rows), path), path.log_probability)


BLANK = {
    "logit": {"transitions": sj.Logit("~ dose")},
    "logit start": {"initial": sj.Logit("~ dose")},
    "table of stays": {"transitions": sj.SemiMarkov(longest=3)},
    "Poisson stays": {"transitions": sj.SemiMarkov(sj.Poisson())},
    "negative binomial stays": {"transitions": sj.SemiMarkov()},
    "rates": {"transitions": sj.ContinuousTime()},
    "rates with covariates": {"transitions": sj.ContinuousTime(formula="~ dose")},
    "sparse": KINDS["sparse"][0],
}


@pytest.mark.parametrize("kind", BLANK)
def test_a_default_fit_does_as_well_as_one_from_the_truth(kind):
    rng, truth, parts = np.random.default_rng(0), model(kind), []
    for _, rows in frame([12] * 80).groupby("id"):
        states = truth.sample(len(rows), rng, covariates=rows, times=rows["t"]).states
        parts.append(rows.assign(y=rng.normal(3.0 * states, 0.7)))
    data = sequences(pd.concat(parts))
    start = sj.HMM(
        **{"initial": truth.initial} | KINDS[kind][0], emissions={"y": sj.Gaussian([0, 3, 6], 0.7)}
    )
    wanted = sj.fit(start, data)
    fit = sj.fit(sj.HMM(states=3, emissions={"y": sj.Gaussian()}, **BLANK[kind]), data)
    assert fit.converged and fit.log_likelihood > wanted.log_likelihood - 0.01
    # Twice the gain over the truth is chi-squared.
    assert 0 < wanted.log_likelihood - start.log_likelihood(data) < wanted.n_parameters + 5
    assert_allclose(fit.model.log_likelihood(data), fit.log_likelihood)


LONG = frame([2600], seed=2)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("per row", "exact death")])
def test_a_long_block_leaves_the_belief_that_two_short_ones_do(kind):
    hmm = model(kind)
    whole = halves = hmm.belief({"dose": LONG.dose[0]} if kind == "logit start" else None)
    whole = whole.update(sj.Sequences(LONG[["t", "dose", "y"]], time="t"))
    for half in (LONG[:1300], LONG[1300:]):
        halves = halves.update(sj.Sequences(half[["t", "dose", "y"]], time="t"))
    assert_allclose(whole.log_probabilities, halves.log_probabilities, atol=1e-10)
    assert_allclose(whole.log_likelihood, halves.log_likelihood, rtol=1e-12)
    assert_allclose(whole.surprise[1300:], halves.surprise, atol=1e-10)
