"""The speed of the policies that are players, through `simulate` and on one core."""

import math
import time

import baselines
import numpy as np
import pytest
from baselines import timed
from cases import HALF, UNIFORM, captions, rows
from numba.experimental import jitclass

import manyarms as ma


def seconds_a_pull(policy, reservoir, horizon, replications=1):
    """Only the pulls up to the round in which a policy declares its answer are counted."""
    options = {"replications": replications, "rng": 2026, "threads": 1}
    result, seconds = timed(ma.simulate, policy, reservoir, horizon, **options)
    assert (np.diff(result.regret) >= 0).all()
    return seconds / np.where(result.stopped > 0, result.stopped, horizon).sum(), result


@pytest.mark.parametrize("policy", [ma.CBT(), ma.EmpiricalCBT()], ids=repr)
def test_the_cbt_pair(report, policy):
    ours, result = seconds_a_pull(policy, UNIFORM, 1e8, 20)
    ratio = ours / baselines.floor()
    report(f"{policy}, μ* = 1, n = 10⁸: {ratio:.3f} × the floor (target: 2)")
    assert result.regret[:, -1].mean() == pytest.approx(math.sqrt(2e8), rel=0.5)
    assert ratio <= 2


def test_kl_lucb_until_it_stops(report):
    ours, result = seconds_a_pull(ma.KLLUCB(quantile=0.001), captions(1, 2, 3), 1e9)
    ratio = ours / baselines.floor()
    report(
        f"KLLUCB(quantile=0.001), captions, stops in round {result.stopped[0]:,}: "
        f"{ours * 1e9:.0f} ns a pull, {ratio:.0f} × the floor (target: 1,000)"
    )
    assert result.stopped[0] > 0
    assert ratio <= 1000


@pytest.mark.parametrize("reservoir", [HALF, UNIFORM], ids=["0.5", "1"])
def test_thompson_against_numpy(report, reservoir):
    """NumPy's rounds are timed from the posteriors that the run ends with."""
    options = {"rng": 2026, "threads": 1, "keep_arms": True}
    result, ours = timed(ma.simulate, ma.Thompson(arms=1000), reservoir, 1e6, **options)
    arms, rng, rounds = result.final_arms[0], np.random.default_rng(1), 10_000
    wins, losses = (1 + arms.pulls * x for x in (arms.observed_means, 1 - arms.observed_means))
    chosen, theirs = timed(lambda: [rng.beta(wins, losses).argmax() for _ in range(rounds)])
    ratio = theirs / rounds / (ours / 1e6)
    report(
        f"Thompson, 1,000 arms, μ* = {reservoir.best_mean}, n = 10⁶: {ours * 1e3:.0f} ns a pull, "
        f"{ratio:.0f} times the speed of NumPy sampling every arm (target: 20)"
    )
    assert reservoir.best_mean - arms.means[chosen].mean() < result.regret[0, -1] / 1e6
    assert ratio >= 20


class Elimination(ma.Policy):
    """Doubles the pulls of its arms, and drops those that are surely worse than the best."""

    def start(self, horizon, rng):
        self._sums, self._alive, self._turn, self._pulls = {}, list(range(1000)), 0, 1
        return self

    def choose(self, t):
        arm = self._alive[self._turn]
        return (arm if arm in self._sums else None), self._pulls

    def update_many(self, arm, pulls, mean, variance):
        self._sums[arm] = self._sums.get(arm, 0) + pulls * mean
        self._turn += 1
        if self._turn == len(self._alive):
            least = max(self._sums.values()) - 3 * math.sqrt(2 * self._pulls)
            self._alive = [arm for arm in self._alive if self._sums[arm] >= least]
            self._turn, self._pulls = 0, 2 * self._pulls

    def recommend(self):
        return None


def test_elimination_in_python(report):
    ours, result = seconds_a_pull(Elimination(), HALF, 1e9, 10)
    ratio = ours / baselines.floor()
    report(f"Elimination in Python, n = 10⁹: {ours * 1e12:.0f} ms a run, {ratio:.3f} × the floor")
    assert result.simple_regret[:, -1].mean() < 0.005
    assert ratio <= 1


class ThresholdPlayer:
    """Keeps an arm while its mean is at least 0.9."""

    arm: int
    pulls: int
    total: float

    def __init__(self):
        self.arm, self.pulls, self.total = 0, 0, 0.0

    def enter(self, arm):
        self.arm, self.pulls, self.total = arm, 0, 0.0

    def choose(self, t):
        return None if t == 1 or self.total < 0.9 * self.pulls else self.arm

    def update(self, arm, reward):
        self.pulls += 1
        self.total += reward

    def recommend(self):
        return None


class Threshold(ma.Policy):
    def __init__(self, player):
        self.player = player

    def start(self, horizon, rng):
        return self.player()


@pytest.fixture(scope="module")
def compiled():
    policy = Threshold(jitclass(ThresholdPlayer))
    ma.simulate(policy, UNIFORM, 10)
    return policy


@pytest.mark.parametrize(
    ("horizon", "replications", "target"), [(10**6, 40, 40), (10**3, 10_000, None)]
)
def test_a_compiled_player(report, compiled, horizon, replications, target):
    ours, result = seconds_a_pull(compiled, UNIFORM, horizon, replications)
    few = replications // 20
    python, plain = seconds_a_pull(Threshold(ThresholdPlayer), UNIFORM, horizon, few)
    options = {"replications": replications, "rng": 2026, "threads": 2}
    start = time.perf_counter()
    threaded = ma.simulate(compiled, UNIFORM, horizon, **options)
    seconds = time.perf_counter() - start
    ratio = ours / baselines.floor()
    report(
        f"A compiled threshold rule, {replications:,} runs of {horizon:,}: {ours * 1e9:.1f} ns a "
        f"pull, {ratio:.0f} × the floor (target: {target}), {python / ours:.1f} times its speed in "
        f"Python; two threads are {ours * horizon * replications / seconds:.2f} times as fast"
    )
    np.testing.assert_array_equal(result.regret[:few], plain.regret)
    np.testing.assert_array_equal(result.regret, threaded.regret)
    assert ratio <= target if target else ours < python


REWARDS = {
    "0/1": lambda: ma.PowerReservoir(1.5),
    "0/1, rare": lambda: ma.PowerReservoir(0.7, 0.02),
    "ratings": lambda: rows((0, 0, 1), *[(k % 7, k % 5, 1 + k**2) for k in range(1, 300)]),
    "Beta": lambda: ma.PowerReservoir(1.5, rewards=ma.Beta(5)),
    "Gaussian": lambda: ma.PowerReservoir(1.5, rewards=ma.Gaussian(0.5)),
}
PLAYERS = [
    ma.SuccessRun(),
    ma.TwoTarget(),
    ma.CBT(tail_constant=1),
    ma.EmpiricalCBT(),
    ma.Thompson(),
    ma.Thompson(arms=20),
    ma.SiRI(),
    ma.SuccessiveHalving(),
    ma.BracketedHalving(),
    ma.KLLUCB(quantile=0.01, tolerance=0),
]


@pytest.mark.parametrize("policy", PLAYERS, ids=repr)
def test_every_kind_of_reward(report, policy):
    """Nanoseconds a pull at n = 10³ and 10⁶, or a dash where the policy is refused."""
    cells, times = [], []
    for name, make in REWARDS.items():
        reservoir = make()
        try:
            pair = [seconds_a_pull(policy, reservoir, *size)[0] for size in ((1e3, 200), (1e6, 1))]
        except ValueError:
            cells.append(f"{name} -")
        else:
            cells.append(f"{name} {pair[0] * 1e9:.3g}, {pair[1] * 1e9:.3g}")
            times += pair
    ratio = max(times) / baselines.floor(10**8)
    report(f"{policy}, ns a pull: {'; '.join(cells)}; at worst {ratio:.0f} × the floor")
    assert ratio <= 2000


@pytest.mark.parametrize("policy", [ma.Thompson(arms=530_000), ma.KLLUCB(quantile=7e-6)], ids=repr)
def test_memory(report, policy):
    """Just over 2¹⁹ arms, where a vector has just doubled."""
    reservoir = ma.PowerReservoir(1, 0.5, ma.Beta(30))
    run = f"simulate({policy!r}, {reservoir!r}, 530_000, rng=1)"
    before, after = baselines.peak_memory("from manyarms import *", run)
    each, stated = (after - before) / 530_000, reservoir.bytes_per_arm + policy.bytes_per_arm
    report(f"{policy}: {each:.0f} bytes an arm, where the memory guard allows {stated}")
    assert each <= stated
