"""Kim, Vojnovic and Yun (2024): a compiled player on arms whose decay slows. Needs Numba.

python examples/papers/kim-2024.py kim-2024
"""

import math
import sys

import numba
import numpy as np
from numba.experimental import jitclass

import manyarms as ma


@jitclass
class WindowsPlayer:
    """Drops an arm once its last 1, 2, 4, ... rewards show that it is below 1 − n^(−1/3)."""

    least: numba.float64[:]  # the sum that keeps an arm, for each window
    sums: numba.float64[:]  # of the present arm's first 0, 1, 2, ... rewards
    arm: int
    pulls: int

    def __init__(self, horizon: int) -> None:
        windows = 2.0 ** np.arange(60)
        self.least = windows * (1 - horizon ** (-1 / 3)) - np.sqrt(12 * math.log(horizon) * windows)
        self.sums = np.zeros(horizon + 1)

    def enter(self, arm: int) -> None:
        self.arm, self.pulls = arm, 0

    def choose(self, t: int) -> int | None:
        for level, least in enumerate(self.least):
            start = self.pulls - (1 << level)
            if start < 0:
                break
            if self.sums[self.pulls] - self.sums[start] < least:
                return None
        return None if t == 1 else self.arm

    def update(self, arm: int, reward: float) -> None:
        self.sums[self.pulls + 1] = self.sums[self.pulls] + reward
        self.pulls += 1

    def recommend(self) -> int:
        return self.arm


class Windows(ma.Policy):
    def start(self, horizon: int, rng: np.random.Generator) -> ma.Player:
        return WindowsPlayer(horizon)


STUDY = {
    "horizon": [1e5, 1e6, 2e6, 3e6, 4e6, 5e6],
    "replications": 10,
    "seed": 1,
    "policies": {
        "adaptive windows": Windows(),
        # It is told the largest decay, 1 / ln n.
        "UCB-TP": ma.IndexPolicy(
            "mean - (pulls + 1) / (2 * log(horizon)) + sqrt(8 * log(horizon) / pulls)",
            new_arm="1 - log(horizon) ** (-1 / 3)",
        ),
    },
    "reservoirs": {
        "name": "uniform means, decay 1 / (t ln n)",
        "beta": 1,
        "sd": 1,
        "decay": "1 / (t * log(horizon))",
    },
}

if __name__ == "__main__":
    print(ma.run_study(STUDY, sys.argv[1]))
