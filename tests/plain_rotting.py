"""Rotting arms as the manual defines them, one pull at a time."""

import math

import plain
import plain_formula

from manyarms import _core


class Game(plain.Game):
    """``means`` are those of the fresh arms, and ``now`` those that they have fallen to."""

    def __init__(self, reservoir, horizon, seed, replication=0):
        super().__init__(reservoir.reservoir, horizon, seed, replication)
        self.rotting, self.now, self.pulled_means, self._lost = reservoir, {}, [], {}

    def paid(self, arm, reward):
        fresh, pulls, rotting = self.means[arm], self.arms[arm].pulls, self.rotting
        mean = self.now.get(arm, fresh)
        self.pulled_means.append(mean)
        values = {"pulls": pulls + 1, "t": self.t, "horizon": self.horizon}
        values = {k: float(v) for k, v in values.items()} | dict(rotting.parameter_values)
        loss = eval(plain_formula.compiled(str(rotting.decay)), plain_formula.NAMES, values)
        self._lost[arm] = self._lost.get(arm, 0) + loss
        floor = -math.inf if rotting.floor is None else min(rotting.floor, fresh)
        self.now[arm] = max(fresh - self._lost[arm], floor)
        if rotting.binary:
            return reward * (self._uniform(arm, pulls) * fresh > fresh - mean)
        return reward - math.floor((fresh - mean) * plain.GRID + 0.5) / plain.GRID

    def _uniform(self, arm, pulls):
        _, key, replication = self._address
        words = _core.philox([pulls % 64 // 8, 2**62 + pulls // 64, arm, replication], key)
        return ((words[pulls % 8 // 2] >> 32 * (pulls % 2)) % 2**32 + 0.5) / 2**32
