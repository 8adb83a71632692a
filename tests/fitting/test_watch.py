"""Ctrl-C and the progress bar."""

import io
import sys

import pandas as pd
import pytest

import sojourn as sj
from sojourn.fitting import watch
from sojourn.fitting.runs import Run
from sojourn.fitting.stays import UnknownStays
from tests.models import blank, hmm

X = hmm(sj.Poisson([2, 6])).sample(300, seed=0).observations
BLANK = sj.HMM(states=3, emissions=sj.Poisson())


@pytest.fixture
def interrupted(monkeypatch):
    """A fit that gets Ctrl-C after some steps of those that `count`, and each step's top score."""
    look = watch.Watch.__call__

    def interrupted(model, data, steps, count=lambda _: True):
        scores = []

        def look_and_interrupt(self, runs):
            look(self, runs)
            if count(self):
                scores.append(runs.scores.max())
            if len(scores) > steps:
                raise KeyboardInterrupt

        monkeypatch.setattr(watch.Watch, "__call__", look_and_interrupt)
        with pytest.warns(sj.SojournWarning, match="Interrupted"):
            return sj.fit(model, data), scores

    return interrupted


@pytest.mark.parametrize("steps", [1, 4, 9])
@pytest.mark.parametrize("start", [BLANK, hmm(sj.Poisson([1, 1.5]))], ids=["blank", "given"])
def test_ctrl_c_returns_the_best_model_so_far(interrupted, start, steps):
    fit, scores = interrupted(start, X, steps)
    assert not fit.converged
    assert fit.model.log_likelihood(X) == pytest.approx(max(scores), abs=1e-8)
    assert fit.log_likelihood == pytest.approx(max(scores), abs=1e-8)


def test_after_ctrl_c_a_run_that_is_collapsing_does_not_displace_a_sound_fit(
    interrupted, shared_data
):
    x = pd.read_csv(shared_data / "old_faithful.csv").duration
    fits = [interrupted(blank(3), x, steps, lambda w: w.best is not None)[0] for steps in range(15)]
    assert [round(fit.log_likelihood, 1) for fit in fits] == [-195.2] * 15


@pytest.mark.parametrize(
    ("place", "progress", "long", "shown"),
    [
        ("terminal", None, True, True),
        ("terminal", None, False, False),
        ("terminal", False, True, False),
        ("log", None, True, False),
        ("log", True, False, True),
    ],
)
def test_when_the_bar_is_shown(monkeypatch, capsys, place, progress, long, shown):
    stream = io.StringIO()
    stream.isatty = lambda: place == "terminal"
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(watch, "_QUIET_SECONDS", 0 if long else float("inf"))
    sj.fit(BLANK, X, progress=progress)
    assert ("objective" in stream.getvalue()) == shown
    assert capsys.readouterr().out == ""


def test_ctrl_c_keeps_the_optimum_that_a_plain_chain_led_to(monkeypatch):
    def interrupted_after_a_poor_guess(self, search):
        search.watch.best = Run(self.points[0], [-1e9])
        raise KeyboardInterrupt

    monkeypatch.setattr(UnknownStays, "_tried", interrupted_after_a_poor_guess)
    model = sj.HMM(states=2, transitions=sj.SemiMarkov(), emissions=sj.Poisson())
    with pytest.warns(sj.SojournWarning, match="Interrupted"):
        fit = sj.fit(model, X)
    assert fit.log_likelihood > sj.fit(fit.model, X).log_likelihood - 0.1
