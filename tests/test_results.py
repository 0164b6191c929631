"""Comparisons, and results as text, frames and plots."""

import copy
import dataclasses
import io
import pickle
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from matplotlib import pyplot as plt
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy import stats
from study_support import AWKWARD_NAMES, UNIFORM, Alternate, assert_same

import manyarms as ma

POLICIES = {"air": ma.UCBAIR(), "five": ma.UCBV(arms=5), "mine": Alternate()}


@pytest.fixture(scope="module")
def results():
    return ma.compare(POLICIES, UNIFORM, 300, replications=12, rng=4, keep_arms=True)


def axes():
    return Figure().subplots()


def test_a_comparison_is_each_simulation_with_one_seed():
    options = {"replications": 3, "checkpoints": [7, 50], "keep_arms": True}
    results = ma.compare(POLICIES, UNIFORM, 200, rng=np.random.default_rng(1), **options)
    for name, policy in POLICIES.items():
        assert_same(results[name], ma.simulate(policy, UNIFORM, 200, rng=results.seed, **options))


@pytest.mark.parametrize("metric", ["regret", "simple_regret"])
def test_differences_are_paired_t_intervals(results, metric):
    ours = results.difference("mine", "five", metric=metric)
    mine, five = (getattr(results[name], metric)[:, -1] for name in ("mine", "five"))
    theirs = stats.ttest_rel(mine, five).confidence_interval()
    assert (ours.low[-1], ours.high[-1]) == pytest.approx(tuple(theirs), rel=1e-4)
    assert (results.difference("five").mean == -results.difference("air", "five").mean).all()


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        ([ma.UCBAIR()], "must map names"),
        ({1: ma.UCBAIR()}, "must map names"),
        ({}, "at least one"),
        ({"a": ma.UCBAIR(), "b": "ucb"}, "must be a Policy"),
        ({"a": ma.UCBAIR(), "b": ma.UCBV(arms=4e9)}, "GB of memory"),
    ],
)
def test_every_policy_is_checked_before_any_runs(policies, message, monkeypatch):
    monkeypatch.setattr("manyarms._util.memory.available", lambda: 10**9)
    shares = []
    with pytest.raises((TypeError, ValueError, MemoryError), match=message):
        ma.compare(policies, UNIFORM, 1e9, progress=shares.append)
    assert not shares


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rng": 2}, "seed 1 there, 2 here"),
        ({"replications": 2}, "replications 1 there, 2 here"),
        ({"checkpoints": 3}, "checkpoints"),
        ({"reservoir": ma.PowerReservoir(2)}, "reservoir: beta 1.0 there, 2.0 here"),
    ],
)
def test_unpaired_results_make_no_comparison(change, words):
    base = {"policy": ma.UCBAIR(), "reservoir": UNIFORM, "horizon": 50, "rng": 1}
    with pytest.raises(ValueError, match=f"'b' cannot be paired with 'a' .{words}"):
        ma.Comparison({"a": ma.simulate(**base), "b": ma.simulate(**base | change)})


def test_the_table_shows_means_intervals_arms_and_seed():
    table = ma.TableReservoir.from_counts({"no": [9, 5, 0], "yes": [1, 5, 0]}, {"no": 1, "yes": 3})
    result = ma.simulate(ma.UCBV(arms=2), table, 2000, replications=3, checkpoints=1, rng=2**100)
    result = dataclasses.replace(
        result,
        regret=np.array([[1000.0], [2000.0], [3000.0]]),
        simple_regret=np.full((3, 1), 0.25),
        stopped=np.array([10, 0, 20]),
    )
    assert str(result).splitlines() == [
        "policy     UCBV(arms=2)",
        "reservoir  table, 2 rows, 1 left out, rewards 1 to 3, best mean 2 from 10 observations",
        f"run        3 replications of 2,000 rounds, seed {2**100}",
        "",
        "round   mean regret      95% interval   simple regret   arms",
        "2,000         2,000   -484.1 to 4,484            0.25      2",  # 4.303 * 1000 / sqrt(3)
        "",
        "In 2 of 3 replications the policy stopped, on average after round 15.",
    ]


def test_one_replication_has_no_interval():
    results = ma.compare(POLICIES, UNIFORM, 1, rng=1)
    for text in (str(results), str(results["air"])):
        assert "1 replication of 1 round," in text
        assert "interval" not in text
        assert "nan" not in text
    assert not results.plot(axes()).collections


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL, None])
def test_results_survive_pickle_and_deepcopy(results, protocol):
    twin = (
        copy.deepcopy(results)
        if protocol is None
        else pickle.loads(pickle.dumps(results, protocol))
    )
    assert_same(twin, results)
    assert str(twin) == str(results)


def test_frames_and_datasets_put_each_value_under_its_labels(results):
    frame, dataset = results.to_frame(), results.to_xarray()
    assert len(frame) == 3 * 12 * 10
    assert dataset.attrs["seed"] == frame.attrs["seed"] == "4"
    for metric in ("regret", "simple_regret", "arms"):
        expected = getattr(results["five"], metric)[7, 6]
        row = frame.query("policy == 'five' and replication == 7 and time == 64")
        assert row[metric].item() == expected
        assert dataset[metric].sel(policy="five", replication=7, time=64) == expected
        assert results["five"].to_xarray()[metric].sel(replication=7, time=64) == expected


@pytest.mark.parametrize("metric", ["regret", "simple_regret", "arms"])
def test_a_plot_has_the_means_and_bands_on_log_axes(results, metric):
    ax = axes()
    assert results.plot(ax, metric=metric) is ax
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    for line, band, result in zip(ax.lines, ax.collections, results.values(), strict=True):
        np.testing.assert_allclose(line.get_ydata(), getattr(result, metric).mean(axis=0))
        assert band.get_paths()[0].vertices[:, 1].max() == result.estimate(metric).high.max()


def test_curves_differ_without_colour_even_across_calls(results):
    ax = axes()
    for label in "abcd":
        results.plot(ax, label=label)
    styles = [(line.get_linestyle(), line.get_marker()) for line in ax.lines]
    assert all(first != second for first, second in combinations(styles, 2))
    assert ax.get_legend().get_texts()[4].get_text() == "five, b"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wins", [[5], [1, 9]])
def test_a_regret_of_zero_stays_in_view(wins):
    table = ma.TableReservoir.from_rates({"s": wins, "n": [10] * len(wins)}, "s", "n")
    result = ma.simulate(ma.UCBV(arms=20), table, 10_000, replications=8, rng=1)
    assert not result.simple_regret[:, -1].any()
    ax = result.plot(axes(), metric="simple_regret")
    ax.figure.savefig(io.BytesIO())
    assert ax.get_ylim()[0] <= 0 < ax.get_ylim()[1]


def test_names_stay_text_in_tables_and_plots():
    results = ma.compare(dict.fromkeys(AWKWARD_NAMES, ma.UCBAIR()), UNIFORM, 10, rng=1)
    ax = results.plot(axes())
    ax.legend()
    picture = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    for shown in ("=1+1", "$x$", r"$\nonsense$", "_x", "[red]", r"a\x1b[2J\nb"):
        assert f"{shown}</text>" in picture.getvalue()
        assert f"\n{shown} " in str(results)


@pytest.mark.parametrize(
    ("method", "module", "extra"),
    [
        ("plot", "matplotlib.pyplot", "plot"),
        ("to_frame", "xarray", "frames"),
        ("to_xarray", "xarray", "frames"),
    ],
)
def test_a_missing_extra_is_named(results, monkeypatch, method, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"manyarms\[{extra}\]"):
        getattr(results, method)()


def test_importing_the_package_leaves_heavy_modules_alone():
    code = "import sys, manyarms; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "manyarms.results.plots" in loaded
    heavy = {
        "rich",
        "cyclopts",
        "matplotlib",
        "pandas",
        "xarray",
        "scipy",
        "distributed",
        "tomllib",
    }
    assert not heavy & set(loaded)


def test_a_long_legend_lies_beside_the_curves():
    policies = {f"{arms} arms": ma.UCBV(arms=arms) for arms in range(1, 26)}
    ax = ma.compare(policies, UNIFORM, 10, rng=1).plot()
    ax.figure.draw_without_rendering()
    plt.close(ax.figure)
    legend, curves = ax.get_legend().get_window_extent(), ax.get_window_extent()
    assert legend.x0 >= curves.x1
    assert legend.y0 >= 0
    assert curves.width > curves.height


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e150, 1e-200])
def test_intervals_hold_in_vast_and_tiny_units(unit):
    def estimate(top):
        table = ma.TableReservoir.from_log({"a": [1, 2], "x": [0, top]}, "a", "x")
        return ma.simulate(ma.UCBV(arms=1), table, 1e6, replications=9, rng=1).estimate()

    np.testing.assert_allclose(np.array(estimate(unit)) / unit, estimate(1), rtol=1e-9)
