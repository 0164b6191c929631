"""The bound, the fitted rate and the tail estimate, each against a plain or known answer."""

import dataclasses
import math
import runpy
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import optimize, stats
from study_support import EXAMPLES, UNIFORM

import manyarms as ma
from manyarms.cli import main


def table_of(means, **options):
    """An arm for each mean, which always pays that."""
    return ma.TableReservoir.from_log(
        {"arm": range(len(means)), "x": means}, "arm", "x", totals=False, **options
    )


def proof_on_table(means, n):
    """The proof in exact fractions, at every κ and every δ′ where its value jumps."""
    best = max(means)
    gaps = [best - mean for mean in means]
    values = [0]
    for kappa in range(1, n):
        for far in {best, *gaps, *(gap * n / kappa for gap in gaps)}:
            near = kappa * far / n
            good, bad = sum(gap < near for gap in gaps), sum(gap >= far for gap in gaps)
            if 0 < far <= best:
                values.append(far * kappa * Fraction(bad, good + bad) ** kappa)
    return max(values)


def proof_on_power(beta, best, n):
    """The proof as it is written, with SciPy's search over δ′ at every κ."""

    def loss(far, kappa):
        good, bad = (kappa * far / n / best) ** beta, 1 - (far / best) ** beta
        return -far * kappa * (1 - good / (good + bad)) ** kappa

    options = {"bounds": (0, best), "method": "bounded", "options": {"xatol": 1e-10}}
    return max(-optimize.minimize_scalar(loss, args=(k,), **options).fun for k in range(1, n))


@pytest.mark.parametrize(
    ("beta", "best", "expected"), [(1, 1, 214.5), (1, 0.5, 107.2), (2, 1, 3614)]
)
def test_the_bound_matches_the_reference_figures(beta, best, expected):
    assert ma.lower_bound(ma.PowerReservoir(beta, best), 1e6) == pytest.approx(expected, rel=5e-4)


def test_the_bound_tends_to_its_limit_on_uniform_arms():
    assert ma.lower_bound(UNIFORM, 1e15) == pytest.approx(math.sqrt(1e15 / 8 / math.e), rel=1e-6)


@pytest.mark.parametrize(("beta", "best"), [(0.25, 1), (0.5, 0.7), (1, 1), (3, 0.01)])
@pytest.mark.parametrize("n", [2, 3, 10, 150])
def test_the_bound_is_the_proof_on_a_power_tail(beta, best, n):
    ratio = ma.lower_bound(ma.PowerReservoir(beta, best), n) / proof_on_power(beta, best, n)
    assert 1 - 1e-5 < ratio <= 1 + 1e-12


@settings(max_examples=80, derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=12), st.integers(1, 30))
def test_the_bound_is_the_proof_on_a_table_and_never_more(points, n):
    exact = proof_on_table([Fraction(point) for point in points], n)
    rewards = table_of(points, reward_range=(0, 50))
    losses = table_of([90 - point for point in points], reward_range=(-10, 90), maximize=False)
    for table in (rewards, losses):
        assert exact * (1 - 1e-6) <= ma.lower_bound(table, n) <= exact


@pytest.mark.parametrize("n", [1000, 10**5, 10**9])
def test_the_search_finds_the_best_step_of_a_large_table(n):
    means = np.random.default_rng(n).beta(2, 5, 700)
    gaps = np.sort(means.max() - means)[1:]
    near, far, good = gaps[:, None], gaps, np.arange(1, 700)
    miss = good[::-1] / (good[:, None] + good[::-1])
    peak = np.floor(np.minimum(n * near / far, -1 / np.log(miss)))
    best = max((np.minimum(k * far, n * near) * miss**k).max() for k in (peak, peak + 1))
    assert best * (1 - 1e-4) < ma.lower_bound(table_of(means, reward_range=(0, 1)), n) <= best


def test_a_distribution_has_the_bound_of_the_same_power_tail():
    ours = ma.lower_bound(ma.DistributionReservoir(stats.uniform(scale=0.5)), 1e6)
    assert ours == pytest.approx(ma.lower_bound(ma.PowerReservoir(1, 0.5), 1e6), rel=1e-6)


@pytest.mark.filterwarnings("error")
def test_the_bound_is_zero_where_nothing_can_be_lost_or_proved():
    for means in ([0.0], [0.0, 0.0], [0.3], [1.0, 1.0]):
        assert ma.lower_bound(table_of(means), 1e9) == 0
    assert ma.lower_bound(UNIFORM, 1) == 0
    for beta in (1e-300, 1e300):
        assert 0 <= ma.lower_bound(ma.PowerReservoir(beta), 1e15) < 1e15


def test_the_bound_rises_and_stays_below_a_near_optimal_policy():
    result = ma.simulate(ma.CBT(), UNIFORM, 1e4, replications=200, rng=1)
    bounds = ma.lower_bound(UNIFORM, result.times)
    assert (np.diff(bounds) > 0).all()
    assert (bounds < result.estimate().low).all()


@pytest.mark.parametrize("horizon", [0, 1.5, True, math.nan, "9", 1e16, [10, 0], None])
def test_the_bound_refuses_a_bad_horizon(horizon):
    with pytest.raises((TypeError, ValueError), match="horizon"):
        ma.lower_bound(UNIFORM, horizon)


@pytest.fixture(scope="module")
def result():
    return ma.simulate(ma.UCBAIR(), UNIFORM, 1e5, replications=10, rng=1)


def test_the_exponent_is_the_slope_of_the_late_checkpoints(result):
    late = result.times >= 1000
    slope, _ = np.polyfit(np.log(result.times[late]), np.log(result.regret.mean(0)[late]), 1)
    fit = ma.fit_rate(result)
    assert fit.exponent == pytest.approx(slope)
    assert fit.span == (1024, 100_000)
    assert fit.interval[0] < fit.exponent < fit.interval[1]
    assert ma.fit_rate(result, since=3).span == (4, 100_000)
    assert "Log factors lift" in str(fit)


def test_the_lift_is_what_the_log_factor_adds(result):
    regret = np.log(result.times) ** 2 * np.sqrt(result.times)
    fit = ma.fit_rate(dataclasses.replace(result, regret=regret[None]))
    assert fit.exponent - fit.log_lift == pytest.approx(0.5)
    assert np.isnan(fit.interval).all()


def test_the_interval_of_the_exponent_covers_with_few_replications(result):
    generator, covered = np.random.default_rng(1), 0
    for _ in range(120):
        walks = generator.normal(-(0.05**2) / 2, 0.05, (5, len(result.times))).cumsum(axis=1)
        runs = dataclasses.replace(result, regret=result.times**0.6 * np.exp(walks))
        low, high = ma.fit_rate(runs).interval
        covered += low < 0.6 < high
    assert 108 <= covered < 120


@pytest.mark.parametrize(
    ("reservoir", "expected"),
    [
        (ma.PowerReservoir(0.5, 1), (1 / 3, 1 / 3)),
        (ma.PowerReservoir(0.5, 0.9), (1 / 3, 1 / 2)),
        (ma.PowerReservoir(2, 0.9), (2 / 3, 2 / 3)),
        (table_of([5, 7, 9], beta=0.25, maximize=False), (0.2, 0.2)),
        (table_of([5, 7, 9], beta=0.25, maximize=False, reward_range=(0, 9)), (0.2, 0.5)),
        (ma.DistributionReservoir(stats.uniform()), (None, None)),
    ],
)
def test_a_loaded_result_has_the_same_fit_and_the_theorems(reservoir, expected, tmp_path):
    result = ma.simulate(ma.UCBV(arms=20), reservoir, 1000, replications=3, rng=1)
    result.save(tmp_path / "a.npz")
    fit = ma.fit_rate(ma.load(tmp_path / "a.npz"))
    assert fit == ma.fit_rate(result)
    assert (fit.theorem_3, fit.theorem_4) == expected


def test_a_fit_that_cannot_be_made_says_why(result):
    with pytest.raises(TypeError, match="take one"):
        ma.fit_rate(ma.Comparison({"a": result}))
    with pytest.raises(ValueError, match="two checkpoints"):
        ma.fit_rate(result, since=1e5)
    for horizon in (1, 2):
        with pytest.raises(ValueError, match="two checkpoints"):
            ma.fit_rate(ma.simulate(ma.UCBAIR(), UNIFORM, horizon, rng=1))
    with pytest.raises(ValueError, match="regret is 0"):
        ma.fit_rate(dataclasses.replace(result, regret=result.regret * 0))
    rare = dataclasses.replace(result, regret=result.regret * np.eye(10)[:, :1])
    assert ma.fit_rate(rare).interval == (-math.inf, math.inf)


def power_means(beta, shape, seed=1):
    return 0.8 * (1 - np.random.default_rng(seed).random(shape) ** (1 / beta))


@pytest.mark.parametrize("best_mean", [0.8, None])
@pytest.mark.parametrize("arms", [20, 2000])
@pytest.mark.parametrize("beta", [0.3, 1, 4])
def test_the_interval_of_beta_has_its_coverage(beta, arms, best_mean):
    fits = [ma.estimate_beta(row, best_mean=best_mean) for row in power_means(beta, (500, arms))]
    assert 0.92 < np.mean([fit.interval[0] <= beta <= fit.interval[1] for fit in fits]) < 0.98
    assert 0.43 < np.mean([fit.beta > beta for fit in fits]) < 0.57


def test_with_a_known_best_mean_it_is_hills_estimate_with_its_gamma_interval():
    means = power_means(2, 5000)
    gaps = np.sort(0.8 - means)[:300]
    expected = stats.gamma(299).ppf([0.025, 0.5, 0.975]) / np.log(gaps[-1] / gaps).sum()
    fit = ma.estimate_beta(means, best_mean=0.8, tail=300)
    assert [fit.interval[0], fit.beta, fit.interval[1]] == pytest.approx(expected, rel=0.02)
    assert np.ptp(ma.estimate_beta(means, tail=300).interval) > np.ptp(fit.interval)


def test_beta_is_free_of_units_and_direction():
    means = power_means(1.5, 500)
    losses = 200 - 100 * means
    twice = {"arm": np.arange(500).repeat(2), "x": losses.repeat(2)}
    exact = ma.TableReservoir.from_log(twice, "arm", "x", maximize=False)
    for ours, theirs in ((None, None), (0.8, 120)):
        expected = ma.estimate_beta(means, best_mean=ours).interval
        table = ma.estimate_beta(exact, best_mean=theirs)
        assert table.interval == pytest.approx(expected)
        assert ma.estimate_beta(list(losses), maximize=False, best_mean=theirs) == table


@pytest.mark.parametrize("best_mean", [0.8, None])
def test_means_that_round_to_the_best_do_not_spoil_beta(best_mean):
    means = power_means(0.1, 2000)
    assert (means == 0.8).sum() > 20
    assert ma.estimate_beta(means, best_mean=best_mean).beta == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize("repeated", [0, 9])
def test_a_table_that_cannot_show_its_noise_is_refused(repeated):
    rewards = np.arange(1000) + np.random.default_rng(1).normal(0, 100, 1000)
    arms = np.r_[:1000, rewards.argsort()[::-1][:repeated]]
    table = ma.TableReservoir.from_log({"arm": arms, "x": rewards[arms]}, "arm", "x")
    with pytest.raises(ValueError, match=rf"100 rows have {100 + repeated} obs.*table\.means"):
        ma.estimate_beta(table)


def test_a_tail_with_no_end_has_no_finite_beta():
    assert ma.estimate_beta(np.random.default_rng(1).pareto(2, 2000)).beta == math.inf


@pytest.mark.parametrize(
    ("means", "options", "message"),
    [
        ([0.1, 0.2], {}, "at least 10 arms"),
        ([0.5] * 20, {}, "tied"),
        ([*range(20), math.nan], {}, r"means\[20\]"),
        (["1"] * 20, {}, "list of numbers"),
        (UNIFORM, {}, "list of numbers"),
        (range(20), {"best_mean": 3}, "beyond best_mean"),
        (range(20), {"tail": 21}, "tail"),
        (table_of(range(20)), {"maximize": False}, "contradicts"),
    ],
)
def test_bad_means_are_refused(means, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ma.estimate_beta(means, **options)


def test_a_plot_shows_the_bound_and_the_slope():
    reservoir = ma.PowerReservoir(0.5, 0.7)
    result = ma.simulate(ma.UCBAIR(), reservoir, 1e4, rng=1)
    ax = result.plot(Figure().subplots(), bound=True, slope=True)
    _, bound, slope = (line.get_xydata() for line in ax.lines)
    assert tuple(bound[-1]) == (1e4, ma.lower_bound(reservoir, 1e4))
    assert ax.get_ylim()[0] < bound[0, 1]
    run, rise = np.log(slope[1] / slope[0])
    assert rise / run == pytest.approx(0.5)
    with pytest.raises(ValueError, match="about regret"):
        result.plot(ax, metric="arms", bound=True)
    assert len(ax.lines) == 3


def test_the_commands_draw_the_theorems_or_say_why_not(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clicks = ["--table", str(EXAMPLES / "made-up-clicks.csv"), "--successes", "clicks"]
    run = ["run", *clicks, "--trials", "views", "--policy", "ucbv:arms=3", "--horizon", "100"]
    assert main([*run, "--out", "a.npz", "--plot", "a.svg", "--slope"]) == 1
    assert "slope needs a reservoir with a beta" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    assert main([*run, "--beta", "1", "--out", "a.npz", "--plot", "a.svg", "--bound"]) == 0
    assert "lower bound (Theorem 3)" in (tmp_path / "a.svg").read_text()
    assert main(["plot", "a.npz", "b.svg", "--slope"]) == 0
    assert "slope 0.5 (Theorem 4" in (tmp_path / "b.svg").read_text()
    assert main(["plot", "a.npz", "b.svg", "--bound"]) == 1
    assert "needs the table itself" in capsys.readouterr().err
    assert main(["run", "--bound"]) == 1
    assert "--bound needs --plot" in capsys.readouterr().err


def test_a_study_draws_the_theorems_on_regret_alone(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(
        'horizon = 100\nbound = true\nfigures = "svg"\nmetrics = ["regret", "arms"]\n'
        'policies = {policy = "ucbv", arms = 3}\nreservoirs = {distribution = "uniform"}'
    )
    with pytest.raises(ValueError, match=r"metrics: bound .*\n.*reservoirs\[0\]: slope needs"):
        ma.run_study(study, tmp_path / "out", slope=True, metrics="arms")
    ma.run_study(study, tmp_path / "out")
    figures = sorted((tmp_path / "out").glob("*.svg"))
    assert ["Theorem 3" in figure.read_text() for figure in figures] == [False, True]


def test_the_shipped_study_lies_between_the_theorems(tmp_path):
    found = ma.run_study(
        EXAMPLES / "theory.toml", tmp_path, horizon=1e6, replications=4, figures=[]
    )
    results = [comparison["UCBAIR"] for comparison in found.values()]
    axes = runpy.run_path(str(EXAMPLES / "theory.py"))["draw"](results).axes
    assert len(axes) == 6
    for above, below in zip(axes[:3], axes[3:], strict=True):
        for regret, bound in (above.lines[:2], above.lines[2:]):
            assert (regret.get_ydata() > bound.get_ydata()).all()
        assert [line.get_ydata().max() < 1 for line in below.lines] == [True, True]
