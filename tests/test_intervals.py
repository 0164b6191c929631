"""Intervals against their definitions, their coverage, and what tables and plots claim."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from study_support import UNIFORM

import manyarms as ma
from manyarms.results.intervals import mean_interval

POLICIES = {"air": ma.UCBAIR(), "two": ma.UCBV(arms=2)}


@pytest.mark.parametrize("metric", ["regret", "simple_regret"])
def test_the_ends_solve_halls_equation(metric):
    results = ma.compare(POLICIES, UNIFORM, 300, replications=12, rng=4)
    air, two = (getattr(result, metric)[:, -1] for result in results.values())
    for samples, (_, low, high) in (
        (two, results["two"].estimate(metric)),
        (two - air, results.difference("two", metric=metric)),
        (air - two, results.difference("air", "two", metric=metric)),
    ):
        t = (samples.mean() - np.array([high[-1], low[-1]])) / samples.std(ddof=1)
        skew = stats.skew(samples)
        transformed = 12**0.5 * (t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / (6 * 12))
        assert transformed == pytest.approx(stats.t.ppf([0.025, 0.975], 11), rel=1e-4)


@pytest.mark.filterwarnings("error")
def test_with_no_skew_it_is_students_interval():
    assert mean_interval(np.array([1, 2, 3]))[1:] == pytest.approx((-0.48414, 4.48414), abs=1e-5)
    assert mean_interval(np.full(5, 7)) == (7, 7, 7)


def test_the_interval_holds_where_a_policy_rarely_fails_badly():
    two = ma.FiniteReservoir([0.9, 0.5])
    regret = ma.simulate(ma.Greedy(), two, 1000, replications=100_000, checkpoints=1, rng=1).regret
    batches, truth = regret.reshape(100, -1), regret.mean()
    _, low, high = mean_interval(batches)
    assert 0.94 < np.mean((low <= truth) & (truth <= high)) < 0.99
    assert np.mean(abs(batches.mean(axis=0) - truth) <= 1.984 * stats.sem(batches)) < 0.92


def test_tables_and_legends_claim_coverage_only_from_100_replications():
    few, enough = (ma.compare(POLICIES, UNIFORM, 50, replications=n, rng=1) for n in (99, 100))
    assert (str(few).count("standard error"), str(few).count("95%")) == (2, 0)
    assert (str(enough).count("standard error"), str(enough).count("95% interval")) == (0, 2)
    _, low, high = enough.difference("two")
    assert f"{low[-1]:.4g} to {high[-1]:.4g}" in str(enough)
    ax = enough.plot(few.plot(Figure().subplots()))
    assert ax.get_legend().get_title().get_text().splitlines() == [
        "bands: ± 1 standard error of 99 runs",
        "bands: 95% interval of 100 runs",
    ]
    top = ax.collections[-1].get_paths()[0].vertices[:, 1].max()
    assert top == enough["two"].estimate().high.max()
