"""What every reservoir provides."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyarms import _core
from manyarms._util.memory import BYTES_PER_ARM
from manyarms._util.scale import Scale
from manyarms.rewards.base import UNBOUNDED, RewardLaw
from manyarms.rewards.laws import Gaussian


class Reservoir(ABC):
    """A distribution of arms. Reservoirs are immutable and hold plain data.

    Attributes
    ----------
    best_mean
        The best mean that an arm can have, in the reservoir's own units.
    reward_range
        The lowest and the highest reward, which are infinite for unbounded rewards.
    rewards
        The reward law, or None where arms pay as they were observed to.
    maximize
        False when the rewards are losses.
    beta, tail_constant
        A new arm's scaled mean is within ε of the best with a chance of about
        ``tail_constant * ε**beta``. None where unknown.
    """

    best_mean: float
    reward_range: tuple[float, float]
    rewards: RewardLaw | None
    maximize: bool
    beta: float | None
    tail_constant: float | None
    #: Whether it is a list that keeps its order only by default, so that a run must try all of it.
    must_try_all = False

    @property
    def bounded(self) -> bool:
        """Whether the rewards have a finite range."""
        return self.reward_range != UNBOUNDED

    @property
    def scale(self) -> Scale:
        """The map from this reservoir's units to [0, 1]. Unbounded rewards are not scaled."""
        return Scale(*self.reward_range, self.maximize) if self.bounded else Scale(0.0, 1.0)

    @property
    def binary(self) -> bool:
        """Whether every reward lies at one end of the range."""
        return self.rewards is not None and self.rewards.binary

    @property
    def gaussian_sd(self) -> float | None:
        """The standard deviation of the rewards, if they are Gaussian and all arms share it."""
        sd = self.rewards.sd if isinstance(self.rewards, Gaussian) else None
        return sd if isinstance(sd, float) else None

    @property
    def supply(self) -> int | None:
        """How many arms there are, or None if they never run out."""
        return None

    @property
    def uses_horizon(self) -> bool:
        """Whether its rewards depend on the horizon, so that a checkpoint is not a shorter run."""
        return False

    def check_horizon(self, horizon: int) -> None:  # noqa: B027
        """Refuse a horizon at which it is not defined."""

    @property
    def revision(self) -> int:
        """The revision of its reward law. A seed draws the same rewards while this is the same."""
        assert self.rewards is not None
        return self.rewards.revision

    @property
    def bytes_per_arm(self) -> int:
        """The most memory that a run takes for each arm that enters."""
        return BYTES_PER_ARM + (self.rewards.bytes_per_arm if self.rewards else 0)

    @property
    def bytes_per_run(self) -> int:
        """The memory that a run takes apart from that for its arms."""
        return self.rewards.bytes_per_run if self.rewards else 0

    @abstractmethod
    def share_within(self, gaps: NDArray[np.float64]) -> NDArray[np.float64]:
        """The chance that a new arm's scaled mean is less than each gap below the best."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """JSON values that identify this reservoir, with its kind under ``"kind"``."""

    @abstractmethod
    def to_core(self) -> _core.Reservoir:
        """The core's copy of its fresh arms, in scaled rewards."""

    def to_core_for(self, horizon: int) -> _core.Reservoir:
        """The same with any decay, for a run of this many rounds."""
        return self.to_core()

    def in_own_units(self, rewards: NDArray[np.float64]) -> NDArray[np.float64]:
        """The core's scaled rewards, back in this reservoir's units."""
        return self.scale.from_unit(rewards)

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle leaves out what is cached, such as the core's copy of a table."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _describe_range(self) -> dict[str, Any]:
        """The entries of `describe` for the range. There are none for rewards in [0, 1]."""
        if not self.bounded:
            return {"bounded": False}
        if self.scale == Scale(0.0, 1.0):
            return {}
        return {"reward_range": list(self.reward_range), "maximize": self.maximize}
