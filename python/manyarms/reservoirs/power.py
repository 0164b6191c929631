"""The paper's reservoir, with an exact power tail."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyarms import _core
from manyarms._util import checks
from manyarms.reservoirs.located import LocatedReservoir
from manyarms.rewards.base import RewardLaw, checked_law
from manyarms.rewards.laws import Bernoulli


@dataclass(frozen=True, repr=False)
class PowerReservoir(LocatedReservoir):
    """Arms of mean ``best_mean * (1 - U**(1/beta))``, with U uniform.

    Parameters
    ----------
    beta
        A new arm is within ε of the best with a chance of ``(ε / best_mean)**beta``. Good arms
        are rarer for a larger value, and 1 gives uniform means.
    best_mean
        μ*, in (0, 1]. With `Gaussian` rewards it may be larger. With `CustomRewards` it is the
        highest m, and the attribute is the true mean of such an arm.
    rewards
        `Bernoulli`, `Beta`, `Gaussian` or `CustomRewards`.

    Examples
    --------
    >>> PowerReservoir(beta=2, best_mean=0.5).tail_constant
    4.0
    """

    beta: float = field()
    best_mean: float = 1.0
    rewards: RewardLaw = field(default_factory=Bernoulli)

    def __post_init__(self) -> None:
        beta = checks.number("beta", self.beta, above=0)
        highest = checked_law(self.rewards).location_range[1]
        top = checks.number("best_mean", self.best_mean, above=0, at_most=highest)
        self._set_locations(0.0, top)
        constant = _core.exponential(-beta * _core.ln(top / self.scale.width))
        known = self._curve is None and 0 < constant < np.inf
        vars(self).update(beta=beta, tail_constant=constant if known else None)

    def _share_near_top(self, gaps: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.clip(gaps / self._locations[1], 0, 1) ** self.beta

    def describe(self) -> dict[str, Any]:
        own = {"kind": "power", "beta": self.beta, "best_mean": self.best_mean}
        return own | self._describe_rewards()

    def to_core(self) -> _core.Reservoir:
        top = self._locations[1]
        return self._with_true_means(
            _core.Reservoir.from_power(self.beta, top, self.rewards.to_core())
        )

    def __repr__(self) -> str:
        top = self._locations[1]
        return f"PowerReservoir(beta={self.beta}, best_mean={top}, rewards={self.rewards})"
