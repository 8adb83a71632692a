"""What each picture draws. All data is simulated."""

from io import StringIO

import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import dates, pyplot
from matplotlib.colors import to_rgba_array
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import sojourn as sj
from sojourn.plot.style import PALETTE

CHAIN = {"initial": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.2, 0.8]]}
MODEL = sj.HMM(states=["low", "high"], **CHAIN, emissions=sj.Gaussian([0, 3], [1, 0.5]))
Y = MODEL.sample(200, seed=0).observations
COLOURS = to_rgba_array(PALETTE)


def words(texts):
    return [text.get_text() for text in texts]


def many(states):
    moves = 0.9 * np.eye(states) + 0.1 / states
    return sj.HMM(initial=moves[0], transitions=moves, emissions=sj.Gaussian(np.arange(states), 1))


@pytest.fixture(scope="module")
def fit():
    return sj.fit(MODEL, Y)


def test_series_colours_points_and_missing_rows_by_the_path():
    y = np.where(np.arange(200) % 7 == 0, np.nan, Y)
    ax = pyplot.subplot()
    assert sj.plot.series(MODEL, y, ax=ax) is ax
    (points, ribbon), path, seen = ax.collections, MODEL.viterbi(y).numbers, ~np.isnan(y)
    assert_array_equal(points.get_offsets(), np.c_[np.flatnonzero(seen), y[seen]])
    assert_array_equal(points.get_facecolors(), COLOURS[path[seen]])
    assert_array_equal(ribbon.get_array()[0], COLOURS[path])
    assert words(ax.get_legend().texts) == ["low", "high"]


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("step", [None, np.timedelta64(1, "D")])
def test_shuffled_rows_are_drawn_at_their_dates(library, step):
    days = np.datetime64("2020-01-01", "us") + np.array([5, 0, 1, 9, 2]) * np.timedelta64(1, "D")
    frame = library.DataFrame({"id": list("aaaba"), "day": days, "y": Y[:5]})
    data = sj.Sequences(frame, by="id", time="day", step=step)
    ax = sj.plot.series(MODEL, data, sequence="a")
    expected = np.c_[dates.date2num(days), Y[:5]][[1, 2, 4, 0]]
    assert_allclose(ax.collections[0].get_offsets(), expected, rtol=1e-12)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("day", "y")
    assert words(sj.plot.series(MODEL, data).get_xticklabels()) == ["a", "b"]
    drawn = sj.plot.residuals(MODEL, data, kind="time").collections[0].get_offsets()
    assert_allclose(drawn[:, 1], np.asarray(MODEL.residuals(data))[[1, 2, 4, 0, 3]])


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020", periods=3, freq="MS", tz="Asia/Tokyo"),
        pd.period_range("2020-01", periods=3, freq="M"),
    ],
)
def test_an_index_of_dates_is_the_axis(index):
    x = sj.plot.series(MODEL, pd.Series(Y[:3], index)).collections[0].get_offsets()[:, 0]
    assert_array_equal(x, dates.date2num(np.datetime64("2020-01-01")) + np.array([0, 31, 60]))


def test_a_million_rows_draw_little_and_keep_an_outlier():
    y = MODEL.sample(1_000_000, seed=0).observations
    y[654_321] = 9
    points = sj.plot.series(MODEL, y).collections[0].get_offsets()
    assert len(points) < 50_000 and [654_321, 9] in points.tolist()
    assert len(sj.plot.probabilities(MODEL, y).collections[0].get_paths()[0]) < 3000
    ranked = sj.plot.residuals(MODEL, y).lines[0].get_ydata()
    assert len(ranked) <= 500 and ranked.max() > 8
    assert "far out" in sj.plot.densities(MODEL, y).get_xlabel()


@pytest.mark.parametrize("filtered", [False, True])
def test_probabilities_are_stacked_and_found_from_all_rows(filtered):
    ax = sj.plot.probabilities(MODEL, Y, filtered=filtered, rows=slice(50, 90))
    low, first = ax.collections[0].get_paths()[0], (MODEL.filter if filtered else MODEL.smooth)(Y)
    for row in range(50, 90):
        assert low.contains_point((row, first[row, 0] - 1e-9)) or first[row, 0] < 1e-9
        assert not low.contains_point((row, first[row, 0] + 1e-9))


def test_many_states_become_heat_maps():
    model = many(12)
    assert_allclose(sj.plot.probabilities(model, Y).collections[0].get_array(), model.smooth(Y).T)
    assert_allclose(sj.plot.transitions(model).images[0].get_array(), model.transitions)
    huge = sj.MarkovChain(transitions=sparse.eye_array(3000, format="csr"))
    assert_array_equal(sj.plot.transitions(huge).images[0].get_array().filled(0), np.eye(150))


def test_densities_are_marginal_and_weighted_by_share():
    family = sj.Gaussian([[0, 1], [3, -2]], cov=[[[1, 0.5], [0.5, 4]]] * 2)
    model = sj.HMM(**CHAIN, emissions=family)
    data = model.sample(300, seed=0).observations
    ax = sj.plot.densities(model, data, column=1)
    curves, shares = ax.collections[0].get_segments(), model.smooth(data).mean(axis=0)
    for curve, share, mean in zip(curves, shares, [1, -2], strict=True):
        assert_allclose(curve[:, 1], share * stats.norm.pdf(curve[:, 0], mean, 2))
    heights, edges, _ = ax.patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1)


def test_weights_count_in_the_histogram():
    model = sj.HMM(**CHAIN, emissions=sj.Categorical([[0.9, 0.1], [0.2, 0.8]], "ab"))
    ax = sj.plot.densities(model, sj.Sequences(["aa", "bb"], weights=[3, 1]))
    assert [bar.get_height() for bar in ax.patches] == [0.75, 0.25]


def test_the_diagram_has_the_end_and_no_arrow_for_a_zero():
    moves = [[0.5, 0.4], [0, 0.9995]]
    model = sj.HMM(transitions=moves, end=[0.1, 0.0005], emissions=sj.Poisson())
    shown = words(sj.plot.transitions(model).texts)
    assert shown == ["0", "1", "(end)", "0.5", "0.4", "0.1", "0.9995", "0.0005"]


def test_the_trellis_has_the_path_of_all_the_data():
    ax = sj.plot.trellis(MODEL, Y, rows=slice(30, 45))
    assert_array_equal(ax.lines[0].get_ydata(), MODEL.viterbi(Y).numbers[30:45])
    rings, discs = ax.collections[-2:]
    assert_allclose(discs.get_sizes() / rings.get_sizes(), MODEL.smooth(Y)[30:45].ravel())


def test_convergence_and_selection(fit):
    assert_array_equal(sj.plot.convergence(fit).lines[0].get_ydata(), fit.history)
    chosen = sj.select(sj.HMM(emissions=sj.Gaussian()), Y, [1, 2], restarts=1)
    bic, _, _, best = sj.plot.selection(chosen).lines
    assert_array_equal(bic.get_ydata(), chosen.table["bic"])
    assert best.get_xydata().tolist() == [[2, chosen.best.bic]]


def test_residuals_are_ranked_and_paired_within_sequences():
    data = sj.Sequences(Y, lengths=[2] * 100)
    found = MODEL.residuals(data)
    assert_array_equal(sj.plot.residuals(MODEL, data).lines[0].get_ydata(), np.sort(found))
    (bar,), centred = sj.plot.residuals(MODEL, data, kind="acf").containers[0], found - found.mean()
    assert bar.get_height() == pytest.approx((centred[::2] * centred[1::2]).mean() / found.var())


def test_the_fan_follows_the_last_row():
    ax, future = sj.plot.forecast(MODEL, Y, 4, history=10), MODEL.forecast(Y, 4)
    assert_array_equal(ax.collections[0].get_offsets(), np.c_[190:200, Y[-10:]])
    assert_allclose(ax.lines[0].get_xydata(), np.c_[200:204, future.mean])
    high, _, low = ax.patches[0].get_data()
    assert_allclose(np.c_[low, high], future.quantiles([0.025, 0.975]))


def test_in_continuous_time_the_fan_is_in_the_rates_unit():
    rates = sj.ContinuousTime([[-1, 1], [1, -1]], unit="week")
    model = sj.HMM(initial=[1, 0], transitions=rates, emissions=MODEL.emissions)
    days = np.datetime64("2020-01-01") + np.array([0, 1, 5, 6, 30])
    data, x = sj.Sequences(Y[:3], time=days[:3]), dates.date2num(days)
    assert_allclose(sj.plot.forecast(model, data, 2).lines[0].get_xdata() - x[2], [7, 14])
    assert_array_equal(sj.plot.forecast(model, data, 2, times=days[3:]).lines[0].get_xdata(), x[3:])


def test_an_effect_holds_the_others_and_has_intervals():
    frame = pd.DataFrame({"y": Y, "dose": np.arange(200) % 5, "site": list("abbb") * 50})
    start = sj.HMM(transitions=sj.Logit("~ dose + site"), emissions={"y": MODEL.emissions})
    fit = sj.fit(start, frame, restarts=1)
    ax, grid = sj.plot.effect(fit, frame), {"dose": np.arange(5), "site": "b"}
    assert ax.get_xlabel() == "dose (at site = b)"
    assert_allclose(ax.lines[1].get_ydata(), fit.model.stationary(grid)[:, 1])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    ends = fit.derived(lambda model: model.stationary(grid)[:, 0])
    assert_allclose([band.min(), band.max()], [ends["lower"].min(), ends["upper"].max()])

    ax = sj.plot.effect(fit.model, frame, "site", leaving=1, at={"dose": 4})
    moves = fit.model.transition_matrix({"dose": 4, "site": ["a", "b"]})
    assert_allclose(ax.lines[0].get_ydata(), moves[:, 1, 0])
    assert words(ax.get_xticklabels()) == ["a", "b"] and not ax.collections


@pytest.mark.parametrize("picture", ["series", "densities", "trellis", "transitions"])
def test_names_stay_text(picture):
    names = [r"$\nosuch$", "_hidden"]
    family = sj.Categorical([[0.9, 0.1], [0.2, 0.8]], names)
    model = sj.HMM(states=names, **CHAIN, emissions={"$x^$": family})
    data = [] if picture == "transitions" else [pd.DataFrame({"$x^$": names})]
    with mpl.rc_context({"svg.fonttype": "none"}):
        getattr(sj.plot, picture)(model, *data).figure.savefig(svg := StringIO(), format="svg")
    assert all(f">{name}</text>" in svg.getvalue() for name in names)


@pytest.mark.parametrize(
    ("draw", "remedy"),
    [
        (lambda: sj.plot.series(Y, MODEL), "model or a fit first"),
        (lambda: sj.plot.series(sj.HMM(states=2, emissions=sj.Poisson()), Y), "sj.fit"),
        (lambda: sj.plot.series(MODEL, Y, "z"), "`column`"),
        (lambda: sj.plot.series(MODEL, Y, sequence=1), "`sequence`"),
        (lambda: sj.plot.series(MODEL, Y, rows=5), "slice"),
        (lambda: sj.plot.series(MODEL, Y, rows=slice(300, 400)), "200 rows"),
        (lambda: sj.plot.series(MODEL, Y, ax=[1]), "`ax`"),
        (lambda: sj.plot.trellis(MODEL, np.tile(Y, 2), rows=slice(None)), "fewer `rows`"),
        (lambda: sj.plot.densities(MODEL, Y * np.nan), "missing"),
        (lambda: sj.plot.residuals(MODEL, Y, kind="pp"), "`kind`"),
        (lambda: sj.plot.effect(MODEL, Y), "Logit"),
        (lambda: sj.plot.convergence(MODEL), "sj.fit"),
        (lambda: sj.plot.selection(MODEL), "sj.select"),
    ],
)
def test_a_refusal_names_the_remedy_and_leaves_no_figure(draw, remedy):
    with pytest.raises(sj.SojournError, match=remedy):
        draw()
    assert not pyplot.get_fignums()


def test_densities_of_few_counts_are_marked_at_whole_numbers():
    model = sj.HMM(**CHAIN, emissions=sj.Bernoulli([0.2, 0.9]))
    y = [0, 0, 1, 1, 1]
    ax, shares = sj.plot.densities(model, y), model.smooth(y).mean(axis=0)
    heights = np.array([[0.8, 0.2], [0.1, 0.9]]) * shares[:, None]
    assert_allclose(ax.collections[-1].get_offsets(), np.c_[[0, 1, 0, 1], heights.ravel()])
    assert not (ax.get_xticks() % 1).any()
