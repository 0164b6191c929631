"""The runs that papers have, against hand-written Numba loops, on one core."""

import numba_formulas
import numba_loops
import numpy as np
import pytest
from baselines import timed

import manyarms as ma

#: Each has its loop, its policy, whether its rewards are Gaussian, and about its cost in pulls of
#: UCB1.
POLICIES = {
    "UCB1": (numba_loops.ucb1, ma.UCB1(), False, 1),
    "Gaussian UCB1": (numba_loops.ucb1, ma.UCB1(), True, 1),
    "MOSS": (numba_loops.moss, ma.MOSS(weight=2), False, 1),
    "KL-UCB": (numba_loops.klucb, ma.KLUCB(), False, 4),
    "Thompson": (numba_loops.thompson, ma.Thompson(), False, 10),
    "Gaussian Thompson": (numba_loops.thompson, ma.Thompson(), True, 2),
}


def race(loop, policy, reservoir, horizon, runs):
    """The nanoseconds a pull of the loop and of `simulate`, each the best of five, in turns."""
    options = {"replications": runs, "rng": 3, "threads": 1}
    turns = [
        (
            timed(loop, np.random.default_rng(3)),
            timed(ma.simulate, policy, reservoir, horizon, **options),
        )
        for _ in range(5)
    ]
    (theirs, _), (result, _) = turns[0]
    ours = result.regret[:, -1]
    if runs > 1:
        assert abs(ours.mean() - theirs.mean()) < 4 * np.sqrt((ours.var() + theirs.var()) / runs)
    return (
        np.min([[seconds for _, seconds in turn] for turn in turns], axis=0) / runs / horizon * 1e9
    )


def race_on_a_pool(loop, policy, gaussian, arms, horizon, runs):
    """The arms have uniform means up to 0.5, and Gaussian rewards have a deviation of 1."""
    reservoir = ma.PowerReservoir(1, 0.5, ma.Gaussian(1) if gaussian else ma.Bernoulli())
    means = np.random.default_rng(4).uniform(0, 0.5, (runs, arms))
    pool = ma.FiniteReservoir(reservoir, size=arms)
    return race(lambda rng: loop(means, horizon, gaussian, rng), policy, pool, horizon, runs)


def describe(theirs, ours):
    return f"{theirs / ours:.2f} times Numba's speed ({ours:.3g} ns a pull against {theirs:.3g})"


@pytest.mark.parametrize(
    "sizes",
    [
        [(2, 10**3), (10, 10**3), (10, 10**4), (100, 10**4)],
        [(5, 3000), (30, 2000), (20, 10**5), (250, 30_000)],
    ],
    ids=["usual", "between and beyond"],
)
def test_the_policies_of_papers(report, sizes):
    ratios = []
    for arms, horizon in sizes:
        for name, (loop, policy, gaussian, cost) in POLICIES.items():
            runs = max(10**8 // (horizon * (10 + arms) * cost), 20)
            theirs, ours = race_on_a_pool(loop, policy, gaussian, arms, horizon, runs)
            report(f"{name}, {arms} arms, n = {horizon:,}: {describe(theirs, ours)}")
            ratios.append(theirs / ours)
    mean = np.exp(np.log(ratios).mean())
    report(
        f"The geometric mean is {mean:.2f} (target: 2), and the least {min(ratios):.2f} (target: 1)"
    )
    assert mean >= 2
    assert min(ratios) >= 1


@pytest.mark.parametrize(("arms", "horizon"), [(2, 10**3), (10, 10**3), (10, 10**4), (100, 10**4)])
@pytest.mark.parametrize("formula", numba_formulas.PUBLISHED)
def test_other_formulas(report, formula, arms, horizon):
    loop, runs = numba_formulas.PUBLISHED[formula], 10**8 // (horizon * (10 + arms))
    theirs, ours = race_on_a_pool(loop, ma.IndexPolicy(formula), False, arms, horizon, runs)
    report(f"{formula}, {arms} arms, n = {horizon:,}: {describe(theirs, ours)} (target: 1)")
    assert ours <= theirs


@pytest.mark.parametrize("runs", [1, 16])
@pytest.mark.parametrize("arms", [10, 100, 1000])
@pytest.mark.parametrize("formula", numba_formulas.RESTLESS)
def test_formulas_that_leave_nothing_to_skip(report, formula, arms, runs):
    loop, horizon = numba_formulas.RESTLESS[formula], 10**6 // runs
    theirs, ours = race_on_a_pool(loop, ma.IndexPolicy(formula), False, arms, horizon, runs)
    report(f"{formula}, {arms} arms, {runs} replications: {describe(theirs, ours)} (target: 1)")
    assert ours <= theirs


@pytest.mark.parametrize("best_mean", [1, 0.5])
@pytest.mark.parametrize("horizon", [100, 10**3, 10**4, 10**5])
def test_ucb_air(report, horizon, best_mean):
    runs, reservoir = 3 * 10**6 // horizon, ma.PowerReservoir(1, best_mean)
    theirs, ours = race(
        lambda rng: numba_formulas.ucb_air(runs, horizon, best_mean, rng),
        ma.UCBAIR(growth=0.5),
        reservoir,
        horizon,
        runs,
    )
    report(f"UCB-AIR, μ* = {best_mean}, n = {horizon:,}: {describe(theirs, ours)} (target: 1)")
    assert ours <= theirs


@pytest.mark.parametrize(("horizon", "target"), [(10**4, 1), (10**6, 4)])
def test_a_threshold_for_new_arms(report, horizon, target):
    runs = 10**8 // horizon
    theirs, ours = race(
        lambda rng: numba_formulas.threshold(runs, horizon, 0.9, rng),
        ma.IndexPolicy("mean", new_arm="0.9"),
        ma.PowerReservoir(1),
        horizon,
        runs,
    )
    report(f"A threshold of 0.9, n = {horizon:,}: {describe(theirs, ours)} (target: {target})")
    assert theirs >= target * ours
