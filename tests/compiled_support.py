"""Players that run both in Python and compiled. They have a module so that executors find them."""

import math

import numba
import numpy as np
from numba.experimental import jitclass
from numba.typed import List

import manyarms as ma

GENERATOR = numba.typeof(np.random.default_rng(0))


class Threshold:
    """Keeps an arm while its mean is at least 0.9."""

    arm: int
    pulls: int
    total: float

    def __init__(self, rng):
        self.arm, self.pulls, self.total = -1, 0, 0.0

    def enter(self, arm):
        self.arm, self.pulls, self.total = arm, 0, 0.0

    def choose(self, t):
        return None if self.pulls == 0 or self.total < 0.9 * self.pulls else self.arm

    def update(self, arm, reward):
        self.pulls += 1
        self.total += reward

    def recommend(self):
        return None


class Explorer:
    """Has every method but `update`, makes random moves, and adds all that it hears to a score."""

    rng: GENERATOR
    scores: numba.types.ListType(numba.float64)

    def __init__(self, rng):
        self.rng, self.scores = rng, List.empty_list(numba.float64)

    def enter(self, arm):
        self.scores.append(self.rng.normal())

    def begin(self, arm, pulls):
        self.scores[arm] -= 0.001 * pulls

    def update_many(self, arm, pulls, mean, variance):
        self.scores[arm] += (mean - 0.7) * pulls + variance

    def choose(self, t):
        if len(self.scores) ** 2 < t:
            return None, 3
        return self.recommend(), self.rng.integers(1, 5) ** 3

    def choose_among(self, t, arms):
        return arms[(t + self.rng.integers(0, 9)) % len(arms)]

    def recommend(self):
        best = 0
        for arm in range(len(self.scores)):
            if self.scores[arm] > self.scores[best]:
                best = arm
        return best


class FirstToTen:
    """Takes four arms in turn, and stops when one has earned ten."""

    totals: numba.float64[:]

    def __init__(self, rng):
        self.totals = np.zeros(4)

    def choose(self, t):
        return None if t <= 4 else (t - 1) % 4

    def update(self, arm, reward):
        self.totals[arm] += reward

    def recommend(self):
        return np.argmax(self.totals) if self.stopped() else None

    def stopped(self):
        return self.totals.max() >= 10


class Commit:
    def __init__(self, rng):
        pass

    def choose(self, t):
        return None, math.inf

    def update_many(self, arm, pulls, mean, variance):
        pass

    def recommend(self):
        return None


PLAYERS = {each.__name__: each for each in (Threshold, Explorer, FirstToTen, Commit)}
COMPILED = {name: jitclass(player) for name, player in PLAYERS.items()}


class Playing(ma.Policy):
    uses_horizon = False

    def __init__(self, name, compiled=True):
        self.name, self.compiled = name, compiled

    def start(self, horizon, rng):
        return (COMPILED if self.compiled else PLAYERS)[self.name](rng)
