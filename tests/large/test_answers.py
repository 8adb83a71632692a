"""Every kind of model gives the same answers in blocks as in memory."""

import numpy as np
import pandas as pd
import pytest

import sojourn as sj
from tests import reference
from tests.emissions import catalogue
from tests.large.same import ONE_WAY, STICKY, close, same_answers, same_steps, signal
from tests.models import normal_densities
from tests.transitions import kinds

PERIODIC = sj.HMM(
    initial=[0.4, 0.6], transitions=[[0, 1], [1, 0]], emissions=sj.Gaussian([0.0, 0.1], 1.0)
)
SLOW = sj.HMM(
    initial=[0.5, 0.5],
    transitions=[[0.999, 0.001], [0.002, 0.998]],
    emissions=sj.Gaussian([0.0, 0.4], 1.0),
)
WIDE = sj.HMM(
    initial=np.full(40, 1 / 40),
    transitions=0.6 * np.eye(40) + 0.4 * np.roll(np.eye(40), 1, axis=1),
    emissions=sj.Gaussian(np.arange(40.0), 1.0),
)
CHAINS = {"sticky": STICKY, "one way": ONE_WAY, "periodic": PERIODIC, "slow": SLOW, "wide": WIDE}

# Their M-steps take finite differences, which magnify the rounding in any order of summing.
BY_DIFFERENCES = dict.fromkeys(
    [
        "negative-binomial",
        "zero-negative-binomial",
        "negative binomial stays",
        "student",
        "student-columns",
        "user",
        "user-columns",
        "dict",
    ],
    1e-6,
)

pytestmark = pytest.mark.filterwarnings("ignore::sojourn.SojournWarning")


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize(("rows", "numbers"), [(12, 3), (2000, 1500), (60_000, 70_000)])
def test_one_sequence(name, rows, numbers, window, mapped):
    model = CHAINS[name]
    x = signal(rows // 5 if name == "wide" else rows, model)
    window(numbers // 5 + 1 if name == "wide" else numbers)
    same_answers(model, mapped(x), x)
    same_steps(model, mapped(x), x)


def test_against_log_space_where_a_weight_underflows_across_a_seam(window, mapped):
    window(300)
    initial, moves = [0.5, 0.5], np.eye(2)
    x = np.append(np.zeros(400), np.full(500, 3.0))
    model = sj.HMM(initial=initial, transitions=moves, emissions=sj.Gaussian([0, 3], 1))
    expected = reference.in_log_space(initial, moves, normal_densities(x))
    close(model.log_likelihood(mapped(x)), expected.log_likelihood)
    close(model.smooth(mapped(x)), expected.smoothed)
    assert model.viterbi(mapped(x)).states.all()


def test_paths_that_tie_still_meet(window, mapped):
    window(400)
    moves = (1 - np.eye(3)) / 2
    model = sj.HMM(initial=[1 / 3] * 3, transitions=moves, emissions=sj.Gaussian([0, 0, 0], 1))
    x = signal(3001)
    path = model.viterbi(mapped(x))
    close(path.log_probability, model.viterbi(x).log_probability)
    close(model.log_joint(x, path), path.log_probability)


@pytest.mark.parametrize("model", [STICKY, ONE_WAY])
def test_sequences_with_gaps_labels_and_weights(model, window, mapped):
    window(1000)
    lengths = [1, 1, 700, 3, 2500, 295, 500, *[10] * 50]
    rng, sample = np.random.default_rng(0), [model.sample(n, seed=n) for n in lengths]
    states, x = map(np.concatenate, zip(*sample, strict=True))
    x[rng.random(len(x)) < 0.1] = np.nan
    labels = np.where(rng.random(len(x)) < 0.002, states, np.nan)
    weights = np.append([1, 2, 0.5, 1, 0, 3, 2], np.zeros(50))
    whole = sj.Sequences(x, lengths, labels=labels, weights=weights)
    blocks = sj.Sequences(mapped(x), mapped(lengths), labels=mapped(labels), weights=weights)
    same_answers(model, blocks, whole)
    same_steps(model, blocks, whole)


@catalogue.each()
def test_every_family(name, window, mapped):
    x = catalogue.simulated(name, gaps=True)
    window(x.size // 2 - 1)
    model = catalogue.hmm(catalogue.CASES[name].family)
    close(model.smooth(mapped(x)), model.smooth(x))
    same_steps(model, mapped(x), x, BY_DIFFERENCES.get(name, 1e-10))


@pytest.mark.parametrize("kind", [kind for kind in kinds.KINDS if "row" not in kind])
def test_every_kind_of_transition(kind, window, parquet):
    window(1200)
    model, rows = kinds.model(kind), kinds.frame([5, 1, 230, 2, 40, 22])
    if kind == "logit start":
        rows.loc[rows.id.duplicated(), "dose"] = np.nan
    blocks, whole = (sj.Sequences(data, by="id", time="t") for data in (parquet(rows), rows))
    same_answers(model, blocks, whole)
    same_steps(model, blocks, whole, BY_DIFFERENCES.get(kind, 1e-10))


@pytest.mark.parametrize(
    "family",
    [
        sj.AutoRegressive(
            3, [0.0, 1.0], [[0.3, 0.1, 0], [-0.2, 0, 0.2]], [1.0, 2.0], longest_gap=0
        ),
        sj.MeanAdjustedAR(2, [0.0, 1.0], [[0.3, 0.1], [0.3, 0.1]], [1.0, 2.0], longest_gap=0),
    ],
)
@pytest.mark.parametrize("numbers", [10, 1500])
def test_lags_reach_across_seams(family, numbers, window, mapped):
    window(numbers)
    lengths = [2, numbers * 2, 7, 30]
    model, x = catalogue.hmm(family), signal(sum(lengths))
    x[15] = np.nan
    blocks, whole = sj.Sequences(mapped(x), lengths), sj.Sequences(x, lengths)
    same_answers(model, blocks, whole)
    same_steps(model, blocks, whole)


def test_absent_steps_text_and_a_regression(window, parquet):
    window(1500)
    rng, rows = np.random.default_rng(0), kinds.frame([200, 3, 150])
    rows["t"] = rng.integers(1, 4, len(rows)).cumsum()
    rows["id"] = np.array(["z", "a", "m"])[rows.id]
    rows["word"] = rng.choice(np.array(["up", "down", None]), len(rows))
    words = sj.Categorical([[0.3, 0.7], [0.6, 0.4]], ["up", "down"])
    line = sj.Regression("y ~ dose", sj.Gaussian(sd=[1, 2]), coefficients=[[0, 1], [1, -1]])
    model = catalogue.hmm({"word": words, "y": line}).rename(["calm", "busy"])
    options = {"by": "id", "time": "t", "step": 1}
    blocks, whole = sj.Sequences(parquet(rows), **options), sj.Sequences(rows, **options)
    same_answers(model, blocks, whole)
    same_steps(model, blocks, whole)


def test_absent_steps_count_towards_the_next_row_if_the_chain_may_end(window, mapped):
    window(8)
    model = sj.HMM(initial=[1], transitions=[[0.5]], end=[0.5], emissions=sj.Bernoulli([1.0]))
    gaps = np.random.default_rng(0).integers(1, 4, 20)
    for x in (np.ones(21), mapped(np.ones(21))):
        data = sj.Sequences(x, time=np.append(0, gaps.cumsum()), step=1)
        close(model.log_likelihood(data, "step")[1:-1], gaps[:-1] * np.log(0.5))


def test_other_sources(window, mapped):
    window(300)
    x = signal(1200)
    cube, arrays = x.reshape(3, 400, 1), [x[:700], x[700:701], x[701:]]
    same_answers(STICKY, mapped(np.asfortranarray(cube)), cube)
    same_answers(STICKY, list(map(mapped, arrays)), arrays)
    keys = np.repeat([5, 2, 9], 400)
    same_answers(STICKY, sj.Sequences(mapped(x), by=mapped(keys)), sj.Sequences(x, by=keys))
    frame = pd.DataFrame({"y": x}, index=np.arange(1200)[::-1])
    blocks = sj.Blocks([lambda: frame[:500], lambda: frame[:0], lambda: frame[500:]])
    same_answers(STICKY, blocks, frame)
    assert STICKY.smooth(blocks).index.equals(frame.index)


def test_an_index_that_pandas_stored_is_read_only_in_a_role(window, tmp_path):
    window(300)
    frame = pd.DataFrame({"y": signal(500)}, index=pd.Index(np.arange(500) ** 2, name="t"))
    frame.to_parquet(path := tmp_path / "indexed.parquet")
    for data in (path, sj.Sequences(str(path), time="t")):
        close(STICKY.log_likelihood(data), STICKY.log_likelihood(frame))


def test_blocks_come_in_order_with_their_rows(window, parquet):
    window(400)
    rows = kinds.frame([300, 200])[["id", "y"]]
    blocks = list(STICKY.in_blocks("smooth", sj.Sequences(parquet(rows), by="id")))
    assert [row for block in blocks for row in block.rows] == list(range(500))
    close(np.vstack([b.result for b in blocks]), STICKY.smooth(sj.Sequences(rows, by="id")))
    close(np.vstack([block.data for block in blocks]), rows)
    assert [block.continues for block in blocks] == [b.rows[0] not in (0, 300) for b in blocks]
