"""The base of the reservoirs that draw a number for each arm, and pay by a reward law."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from manyarms import _core
from manyarms.reservoirs.base import Reservoir
from manyarms.rewards.base import CurveCheck, Floats, RewardLaw
from manyarms.rewards.chebyshev import Curve


class LocatedReservoir(Reservoir):
    """The number drawn for an arm is its location, which is its mean except in `CustomRewards`."""

    rewards: RewardLaw
    _locations: tuple[float, float]
    _curve: Curve | None
    _check: CurveCheck | None

    def _set_locations(self, low: float, high: float) -> None:
        """Set the range of locations, and from it `best_mean` and the curve of true means."""
        curve, check = self.rewards.mean_curve(low, high)
        support = self.rewards.support
        self.rewards.check_arms(None)
        best = high if curve is None else float(curve(np.array([high]))[0])
        vars(self).update(
            _locations=(low, high),
            _curve=curve,
            _check=check,
            best_mean=min(max(best, support[0]), support[1]),
            reward_range=support,
            maximize=True,
        )

    @abstractmethod
    def _share_near_top(self, gaps: Floats) -> Floats:
        """The chance that a new arm's location is less than each gap below the highest."""

    def share_within(self, gaps: Floats) -> Floats:
        gaps = np.asarray(gaps) * self.scale.width
        if self._curve is None:
            return self._share_near_top(gaps)
        low, high = self._locations
        least = first_where(lambda x: self.best_mean - self._true_means(x) < gaps, low, high, gaps)
        return np.where(least > low, self._share_near_top(high - least), 1)

    def _true_means(self, locations: Floats) -> Floats:
        means = locations if self._curve is None else self._curve(locations)
        return np.clip(means, self.reward_range[0], self.best_mean)

    def _with_true_means(self, core: _core.Reservoir) -> _core.Reservoir:
        if self.rewards.from_text or (check := self._check) is None:
            # A built-in law's locations are its scaled means.
            return core

        def scaled_means(locations: Floats) -> Any:
            check(locations)
            return self.scale.to_unit(self._true_means(locations))

        core.set_means(scaled_means, self.scale.to_unit(self.best_mean))
        return core

    def _describe_rewards(self) -> dict[str, Any]:
        low, high = self._locations
        tried = [low + share * (high - low) for share in (0.1, 0.5, 0.9)]
        return {"rewards": self.rewards.describe(tried), **self._describe_range()}


def first_where(holds: Callable[[Floats], Any], low: float, high: float, like: Floats) -> Floats:
    """Bisect for the point at which ``holds`` turns true, once for each item of ``like``."""
    lows, highs = np.full(np.shape(like), low), np.full(np.shape(like), high)
    for _ in range(53):
        middles = (lows + highs) / 2
        inside = holds(middles)
        lows, highs = np.where(inside, lows, middles), np.where(inside, middles, highs)
    return lows
