"""Streams at their edges. tests/transitions compares them with enumeration for every chain."""

import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sojourn as sj
from tests.models import LEVELS, WEATHER, hmm

FADING = hmm(sj.Gaussian([0, 5], 1), initial=[1, 0], transitions=[[0.9, 0.1], [0, 1]])
FADING_ROWS = np.repeat([0.0, 5, 0], [1, 80, 200])


def test_a_weight_below_the_range_of_a_float_survives_rows_and_files(tmp_path):
    belief, fleet = FADING.belief(), FADING.beliefs(2)
    for row, value in enumerate(FADING_ROWS):
        belief, fleet = belief.update(value), fleet.update([value, 0.0])
        if row == 80:
            assert belief.probabilities[0] == 0
            belief.save(tmp_path / "belief.json")
            belief = FADING.load_belief(tmp_path / "belief.json")
    blocks = FADING.belief().update(FADING_ROWS[:81]).update(FADING_ROWS[81:])
    scores = [belief.log_likelihood, fleet.log_likelihood[0], blocks.log_likelihood]
    assert_allclose(scores, -1287.7226718006, rtol=1e-12)


def test_every_draw_takes_the_path_that_underflowed():
    assert not FADING.sample_paths(FADING_ROWS, 20, seed=0)[:, :-1].any()


def test_a_belief_resumes_in_another_process(tmp_path):
    belief = LEVELS.belief().update([0.2, 2.7, None])
    LEVELS.save(tmp_path / "model.json")
    belief.save(tmp_path / "belief.json")
    script = (
        "import sojourn as sj\n"
        "belief = sj.load('model.json').load_belief('belief.json').update(1.5)\n"
        "print([belief.log_likelihood, *belief.probabilities.tolist()])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    belief = belief.update(1.5)
    assert json.loads(printed) == [belief.log_likelihood, *belief.probabilities]


def test_a_file_of_version_1_still_loads(request):
    belief = WEATHER.load_belief(request.path.parent / "belief-version-1.json")
    assert_allclose(belief.update("good").probabilities, WEATHER.filter(["good", "bad", "good"])[2])


def test_the_wrong_model_or_a_damaged_file_is_refused(tmp_path):
    LEVELS.belief().update(1).save(path := tmp_path / "belief.json")
    with pytest.raises(sj.SojournError, match="another model"):
        hmm(sj.Gaussian([0, 3.0001], 1)).load_belief(path)
    with pytest.raises(sj.SojournError, match="not a model file"):
        sj.load(path)
    saved = json.loads(path.read_text())
    for damage in ({"weights": [0]}, {"total": "much"}, {"step": -1}, {"more": 1}, {"weights": 3}):
        path.write_text(json.dumps(saved | damage))
        with pytest.raises(sj.SojournError, match="Cannot load a belief"):
            LEVELS.load_belief(path)


@pytest.mark.parametrize("make", ["stream", "decoder"])
def test_a_bad_row_leaves_a_stream_usable(make):
    model = hmm(sj.Categorical(np.eye(2)), transitions=[[0.5, 0.5], [0, 1]])
    stream, clean = getattr(model, make)(), getattr(model, make)()
    for each in (stream, clean):
        each.update([0, 1])
    with pytest.raises(sj.ImpossibleSequenceError, match=r"Row 3 \(row 1 of the block\)"):
        stream.update([1, 0])
    with pytest.raises(sj.SojournError, match="not one of the model's symbols"):
        stream.update(7)
    assert stream.update(1).tolist() == clean.update(1).tolist()


@pytest.mark.parametrize("lag", [0, 1, 5, 50])
def test_a_fixed_lag_in_blocks_of_any_size(lag):
    x, stream = LEVELS.sample(40, seed=0).observations, LEVELS.stream(lag)
    answers = [stream.update(block) for block in np.split(x, [1, 2, 9, 12, 30])]
    assert sum(map(len, answers)) == max(0, 40 - lag)
    wanted = [LEVELS.smooth(x[: t + lag + 1])[t] for t in range(40)]
    assert_allclose(np.vstack([*answers, stream.pending()]), wanted)


def test_online_viterbi_answers_as_soon_as_the_survivors_agree():
    x, decoder, given = LEVELS.sample(60, seed=0).observations, LEVELS.decoder(), []
    for t, value in enumerate(x):
        given += list(decoder.update(value))
        a, b = (
            LEVELS.viterbi(sj.Sequences(x[: t + 1], labels=[None] * t + [last])).states
            for last in (0, 1)
        )
        assert given == list(a[: np.argmax(a != b)])
    assert [*given, *decoder.pending()] == list(LEVELS.viterbi(x).states)


def test_many_streams_are_each_a_filter():
    x, fleet = np.random.default_rng(0).normal(1.5, 2, (30_001, 4)), LEVELS.beliefs(30_001)
    x[::7, 2] = np.nan
    for rows in x.T:
        fleet = fleet.update(rows)
    data = sj.Sequences(x.ravel(), lengths=[4] * len(x))
    assert_allclose(fleet.probabilities, LEVELS.filter(data)[3::4])
    assert_allclose(fleet.log_likelihood, LEVELS.log_likelihood(data, per="sequence"))
    some = fleet.update([0.5, 4.0], streams=[9, 2])
    assert_allclose(some.probabilities[2], fleet[2].update(4.0).probabilities)
    assert some.step[[2, 3, 9]].tolist() == [4, 3, 4]


def test_many_streams_name_the_one_with_a_bad_row():
    fleet = hmm(sj.Categorical(np.eye(2)), transitions=np.eye(2)).beliefs(3).update([0, 1, 0])
    with pytest.raises(sj.ImpossibleSequenceError, match="stream 2"):
        fleet.update([1], streams=[2])
    with pytest.raises(sj.SojournError, match="2 rows for 3 streams"):
        fleet.update([0, 1])
    with pytest.raises(sj.SojournError, match="different numbers"):
        fleet.update([0, 0], streams=[0, 0])


def test_the_most_probable_states_may_be_no_path():
    moves = [[0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]]
    model = sj.HMM(initial=[0.4, 0.3, 0.3, 0], transitions=moves, emissions=sj.Poisson(1))
    with pytest.warns(sj.SojournWarning, match="not a possible path.*row 1"):
        path = model.most_probable_states([1, 1])
    assert path.states.tolist() == [0, 3] and path.log_probability == -np.inf
    path = LEVELS.most_probable_states([0, 3])
    assert_allclose(path.log_probability, LEVELS.log_joint([0, 3], [0, 1]))


def test_a_path_through_further_states_has_no_confidence():
    x, even = [6, 0, 3], np.full((3, 3), 1 / 3)
    larger = sj.HMM(initial=even[0], transitions=even, emissions=sj.Gaussian([0, 3, 6], 1))
    with pytest.raises(sj.SojournError, match="3 states, but the model has 2"):
        LEVELS.segment_confidence(x, larger.viterbi(x))


def test_a_segment_s_confidence_is_its_mean_posterior():
    x = [0, 1, 3, 4, 2]
    smoothed = LEVELS.smooth(x)
    assert_allclose(LEVELS.segment_confidence(x), [smoothed[:2, 0].mean(), smoothed[2:, 1].mean()])
