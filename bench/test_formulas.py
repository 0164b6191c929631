"""Rising exploration and formulas, against the floor and against the built-in index."""

import baselines
import numpy as np
import pytest
from baselines import timed
from cases import HALF, UNIFORM

import manyarms as ma

UCBV = "mean + sqrt(2 * variance * {e} / pulls) + 3 * {e} / pulls"
#: With the replications that make each timing take a tenth of a second or more.
HORIZONS = {10**4: 1000, 10**5: 300, 10**7: 10, 10**9: 2}


def race(policies, reservoir, horizon, replications):
    """Each policy's seconds a pull, the best of three timings taken in turns, and its regrets."""
    options = {"replications": replications, "rng": 11, "threads": 1}
    rounds = [
        [timed(ma.simulate, policy, reservoir, horizon, **options) for policy in policies]
        for _ in range(3)
    ]
    seconds = np.min([[each for _, each in timings] for timings in rounds], axis=0)
    return seconds / horizon / replications, [result.regret for result, _ in rounds[0]]


@pytest.mark.parametrize("horizon", HORIZONS)
def test_rising_exploration_and_its_formulas(report, horizon):
    policies = [
        *(ma.UCBAIR(exploration=kind) for kind in ("held", "log", "loglog")),
        ma.IndexPolicy(UCBV.format(e="(2 * log(10 * log(t)))"), growth=0.5, held=True),
        ma.IndexPolicy(UCBV.format(e="log(t)"), growth=0.5),
    ]
    (held, log, loglog, *formulas), regrets = race(policies, HALF, horizon, HORIZONS[horizon])
    slower = formulas[0] / held, formulas[1] / log
    report(
        f'n = {horizon:.0e}: "held" {held * 1e9:.3g} ns a pull; "log" {log / held:.2f} and '
        f'"loglog" {loglog / held:.2f} × that (target from 10⁵: 2.5); as formulas, "held" '
        f'{slower[0]:.2f} and "log" {slower[1]:.2f} × the built-in (target: 4)'
    )
    np.testing.assert_array_equal(regrets[3:], regrets[:2])
    assert max(slower) <= 4
    assert horizon < 10**5 or max(log, loglog) <= 2.5 * held


CASES = [
    (ma.UCBAIR(exploration="log"), UNIFORM, 10**9, 4, 0.5),
    (ma.UCB1(arms=10), HALF, 10**4, 1000, 40),
    (ma.UCB1(arms=10), HALF, 10**7, 50, 1),
    (ma.UCB1(arms=1000), HALF, 10**6, 20, 30),
    (ma.MOSS(arms=10), HALF, 10**4, 1000, 20),
    (ma.MOSS(arms=10), HALF, 10**7, 50, 1),
    (ma.MOSS(arms=1000), HALF, 10**6, 20, 15),
]


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_against_the_floor(report, case):
    policy, reservoir, horizon, replications, target = case
    floor = min(baselines.floor() for _ in range(3))
    (ours,), (regret,) = race([policy], reservoir, horizon, replications)
    report(
        f"{policy}, μ* = {reservoir.best_mean}, n = {horizon:.0e}: {ours * 1e9:.3g} ns a pull, "
        f"{ours / floor:.3g} × the floor (target: {target})"
    )
    assert 0 < regret[:, -1].mean() < horizon / 4
    assert ours / floor <= target


def test_new_arms_by_the_average(report):
    failures = "(1 - mean) * pulls"
    policy = ma.IndexPolicy(
        f"1 - max({failures} - sqrt({failures}), {failures} / 3) / pulls",
        new_arm="1 - (1 - average) / 2",
    )
    (seconds,), (regret,) = race([policy], UNIFORM, 10**9, 10)
    ratio = seconds / baselines.floor()
    report(f"New arms by the average, n = 10⁹: {ratio:.3g} × the floor (target: 0.2)")
    assert regret[:, -1].mean() < 10**6
    assert ratio <= 0.2
