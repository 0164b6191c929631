"""The metrics that follow from a result's arrays, in every place that takes one."""

import csv
import dataclasses
import json
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import manyarms as ma
from manyarms.cli import main
from manyarms.results.intervals import share_interval

THREE = ma.FiniteReservoir([0.1, 0.7, 0.8])


@pytest.fixture(scope="module")
def result():
    """Four runs, with checkpoints at rounds 10 and 100."""
    return dataclasses.replace(
        ma.simulate(ma.UCB1(), THREE, 100, replications=4, checkpoints=[10], rng=1),
        regret=np.array([[1.0, 5], [2, 5], [3, 5], [6, 5]]),
        simple_regret=0.8 - np.array([[0.1, 0.8], [0.1, 0.7], [0.7, 0.8], [0.8, 0.8]]),
        stopped=np.array([4, 0, 10, 30]),
    )


@pytest.mark.parametrize(
    ("metric", "tolerance", "means"),
    [
        ("regret_per_round", None, [0.3, 0.05]),
        ("correct", None, [0.25, 0.75]),
        ("correct", 0.0999, [0.25, 0.75]),
        ("correct", 0.1, [0.5, 1]),
    ],
)
def test_each_mean_is_estimated_compared_and_drawn(result, metric, tolerance, means):
    options = {"metric": metric, "tolerance": tolerance}
    assert result.estimate(**options).mean == pytest.approx(means)
    assert result.plot(Figure().subplots(), **options).lines[0].get_ydata() == pytest.approx(means)
    other = ma.simulate(ma.UCBV(), THREE, 100, replications=4, checkpoints=[10], rng=1)
    gap = ma.Comparison({"other": other, "ours": result}).difference("ours", **options)
    assert gap.mean == pytest.approx(means - other.estimate(**options).mean)


def test_a_share_has_its_binomial_interval_on_a_linear_axis(result):
    # With two runs added on each side, 4 of 4 become 6 of 8.
    _, low, high = result.estimate("correct", tolerance=0.1)
    assert (low[-1], high[-1]) == pytest.approx((0.75 - 1.96 * (3 / 128) ** 0.5, 1), abs=1e-4)
    ax = result.plot(Figure().subplots(), metric="correct", tolerance=0.1)
    assert (ax.get_yscale(), ax.get_ylabel()) == ("linear", "share correct to within 0.1")
    assert ax.collections[0].get_paths()[0].vertices[:, 1].min() == low[0]
    _, low, high = ma.Comparison({"a": result, "b": result}).difference("b", metric="correct")
    assert high[-1] == -low[-1] == pytest.approx(1.96 * 2**0.5 / 6, abs=1e-4)


@pytest.mark.parametrize("size", [10, 30, 100])
def test_binomial_intervals_hold_at_every_chance(size):
    chances, wins = np.linspace(0, 1, 201)[:, None], np.arange(size + 1)
    _, low, high = share_interval((np.arange(size)[:, None] < wins).astype(float))
    held = (stats.binom.pmf(wins, size, chances) * ((low <= chances) & (chances <= high))).sum(1)
    assert 0.92 < held.min() < 0.95 < held.mean() < 0.975
    for lose, win in ((0.01, 0.03), (0.1, 0.4), (0, 0.5)):
        gaps = np.random.default_rng(1).choice(3, (size, 4000), p=[lose, 1 - lose - win, win]) - 1
        _, low, high = share_interval(gaps, paired=True)
        assert np.mean((low <= win - lose) & (win - lose <= high)) > 0.92


@pytest.mark.parametrize(
    ("stops", "means"),
    [([4, 2, 10, 8], [6, 6]), ([4, 100, 10, 30], [np.nan, 36]), ([4, 0, 10, 30], [np.nan] * 2)],
)
def test_the_mean_stopping_time_is_unknown_until_every_run_has_stopped(result, stops, means):
    result = dataclasses.replace(result, stopped=np.array(stops))
    mean, low, high = result.estimate("stopped")
    np.testing.assert_array_equal(mean, means)
    np.testing.assert_array_equal(np.isnan(low + high), np.isnan(means))
    ax = result.plot(Figure().subplots(), metric="stopped")
    ax.figure.draw_without_rendering()
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), means)
    assert 1 < ax.get_xlim()[0] <= 10 < 100 <= ax.get_xlim()[1]


def test_stops_are_unknown_for_the_shorter_of_separate_runs():
    result = ma.simulate(ma.UCBF(), ma.PowerReservoir(1), [10, 20], replications=3, rng=1)
    result = dataclasses.replace(result, stopped=np.array([1, 2, 6]))
    np.testing.assert_array_equal(result.estimate("stopped").mean, [np.nan, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": 0.1}, "tolerance is for the metric correct"),
        ({"metric": "correct", "tolerance": -1}, "tolerance must be"),
        ({"metric": "correct", "box": True}, "no box or quantiles"),
        ({"metric": "correct", "quantiles": (0.1, 0.9)}, "no box or quantiles"),
    ],
)
def test_options_that_do_not_fit_the_metric_are_refused(result, options, message):
    with pytest.raises(ValueError, match=message):
        result.plot(Figure().subplots(), **options)


def test_the_commands_print_a_metric_on_request(result, tmp_path, capsys):
    def printed(*words):
        assert main(words) == 0
        return capsys.readouterr().out

    result.save(path := str(tmp_path / "a.npz"))
    asked = ("--metric", "correct", "--tolerance", "0.1")
    assert printed("show", path, *asked).splitlines()[-2:] == [
        "policy   share correct to within 0.1   95% interval",
        "UCB1                               1    0.4499 to 1",
    ]
    rows = csv.DictReader(printed("show", path, "--csv", *asked).splitlines())
    assert [row["correct_mean"] for row in rows] == ["0.5", "1.0"]
    (entry,) = json.loads(printed("show", path, "--json", "--metric", "stopped"))["results"]
    assert (entry["stopped"], entry["metrics"]["stopped"]["mean"]) == (3, [None, None])
    assert "share correct to within 0.1" in printed("run", "--horizon", "9", *asked)


def test_a_study_draws_prints_and_lists_its_metrics(tmp_path):
    study = {
        "horizon": 50_000,
        "seed": 1,
        "policies": [ma.KLLUCB()],
        "reservoirs": {"three": THREE},
        "tolerance": 0.1,
        "box": True,
        "quantiles": [0.1, 0.9],
    }
    with pytest.raises(ValueError, match=r'metrics: tolerance .* must have "correct"'):
        ma.run_study(study, tmp_path)
    found = ma.run_study(
        study, tmp_path, metrics=["correct", "stopped", "regret-per-round"], figures="svg"
    )
    figures = sorted(path.name.split(".")[1] for path in tmp_path.glob("*.svg"))
    assert figures == [
        "correct",
        "regret_per_round",
        "regret_per_round-box",
        "stopped",
        "stopped-box",
    ]
    assert "share correct to within 0.1" in str(pickle.loads(pickle.dumps(found)))
    rows = list(csv.DictReader((tmp_path / "summary.csv").read_text().splitlines()))
    result = found["three"]["KLLUCB"]
    assert [float(row["correct_mean"]) for row in rows] == list(
        (result.simple_regret < 0.2).mean(0)
    )
    assert result.stopped.all()
    assert float(rows[-1]["stopped_mean"]) == result.stopped.mean()


def test_arms_that_tie_up_to_rounding_are_all_correct():
    log = {"arm": list("aaabbcc"), "reward": [0.1, 0.2, 0.3, 0, 0.4, 0.2, 0.2]}
    table = ma.TableReservoir.from_log(log, "arm", "reward")
    for arms in ma.FiniteReservoir([0.1 + 0.2, 0.3]), ma.FiniteReservoir(table):
        result = ma.simulate(ma.UCB1(), arms, 300, replications=50, rng=1)
        assert result.simple_regret.any()
        assert (result.estimate("correct").mean == 1).all()
