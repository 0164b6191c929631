"""Kim, Vojnovic and Yun (2022), Figure 3: regret on rotting arms against ρ and n. Needs Numba.

python examples/papers/kim-2022.py kim-2022
"""

import math
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numba
import numpy as np
from numba.experimental import jitclass

import manyarms as ma

FRESH = ma.PowerReservoir(1, rewards=ma.Gaussian(1))


@jitclass
class Blocks:
    """UCB-TP in blocks of ⌈√n⌉ rounds. EXP3 guesses ρ for each, among 1/8, 1/16 and so on."""

    rng: numba.typeof(np.random.default_rng(0))
    log_n: float
    length: int
    share: float  # of the blocks that guess at random
    weights: numba.float64[:]
    guess: int
    chance: float  # that this guess had
    rho: float
    level: float
    gain: float  # in this block
    arm: int
    pulls: int
    total: float

    def __init__(self, horizon: int, rng: np.random.Generator) -> None:
        self.rng, self.log_n = rng, math.log(horizon)
        self.length = math.ceil(math.sqrt(horizon))
        guesses = math.ceil(1.5 * math.log2(self.length)) - 2
        blocks = math.ceil(horizon / self.length)
        self.share = min(1, math.sqrt(guesses * math.log(guesses) / ((math.e - 1) * blocks)))
        self.weights = np.ones(guesses)

    def choose(self, t: int) -> int | None:
        keep = t > 1 and self.upper_bound() >= self.level
        if (t - 1) % self.length == 0:
            if t > 1:
                self.reward_guess()
            self.begin_block()
        return self.arm if keep else None

    def upper_bound(self) -> float:
        mean = self.total / self.pulls - self.rho * (self.pulls + 1) / 2
        return mean + math.sqrt(8 * self.log_n / self.pulls)

    def reward_guess(self) -> None:
        scale = 186 * self.length * self.log_n + 4 * math.sqrt(self.length * self.log_n)
        step = self.share / (len(self.weights) * self.chance)
        self.weights[self.guess] *= math.exp(step * (0.5 + self.gain / scale))

    def begin_block(self) -> None:
        chances = (1 - self.share) * self.weights / self.weights.sum()
        chances += self.share / len(chances)
        self.guess = np.searchsorted(np.cumsum(chances)[:-1], self.rng.random())
        self.chance, self.rho = chances[self.guess], 0.5 ** (self.guess + 3)
        self.level = 1 - self.rho ** (1 / 3)
        self.gain, self.pulls, self.total = 0.0, 0, 0.0

    def enter(self, arm: int) -> None:
        self.arm, self.pulls, self.total = arm, 0, 0.0

    def update(self, arm: int, reward: float) -> None:
        self.pulls += 1
        self.total += reward
        self.gain += reward

    def recommend(self) -> int:
        return self.arm


class AUCBTP(ma.Policy):
    def start(self, horizon: int, rng: np.random.Generator) -> ma.Player:
        return Blocks(horizon, rng)


def compare(horizon: int, rho: float, replications: int = 10) -> ma.Comparison:
    policies = {
        "UCB-TP": ma.IndexPolicy(
            "mean - rho * (pulls + 1) / 2 + sqrt(8 * log(horizon) / pulls)",
            new_arm="1 - rho ** (1 / 3)",
            rho=rho,
        ),
        "AUCB-TP": AUCBTP(),
        "SSUCB": ma.IndexPolicy(
            "mean + sqrt(2 * log(1 + t * log(t) ** 2) / pulls)", arms=math.ceil(math.sqrt(horizon))
        ),
    }
    arms = ma.RottingReservoir(FRESH, decay=rho)
    return ma.compare(policies, arms, horizon, replications=replications, rng=1, checkpoints=1)


def draw(ax: plt.Axes, points: dict[float, tuple[int, float]], title: str, label: str) -> None:
    """``points`` has the horizon and ρ for each place along the axis."""
    found = [compare(*point) for point in points.values()]
    for name, marker in zip(found[0], "^os", strict=True):
        mean, low, high = np.hstack([each[name].estimate() for each in found])
        ax.errorbar(list(points), mean, [mean - low, high - mean], marker=marker, label=name)
    ax.set(title=title, xlabel=label, ylabel="regret")
    ax.ticklabel_format(axis="y", scilimits=(0, 0))
    ax.legend()


if __name__ == "__main__":
    print(compare(100_000, 100_000**-0.5, replications=100))
    figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
    rates = 1e6 ** -np.linspace(0.3, 1, 8)
    draw(axes[0, 0], {rho ** (1 / 3): (10**6, rho) for rho in rates}, "$n = 10^6$", r"$\rho^{1/3}$")
    axes[0, 0].set_yscale("log")
    for ax, power in zip(axes.flat[1:], (0.5, 0.6, 1.5), strict=True):
        points = {n: (n, n**-power) for n in range(10**5, 10**6 + 1, 10**5)}
        draw(ax, points, rf"$\rho = n^{{-{power}}}$", "horizon n")
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    figure.savefig(f"{sys.argv[1]}/regret.png", dpi=100)
