"""What every reward law provides, and the registry of laws."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from manyarms import _core
from manyarms.rewards.chebyshev import Curve
from manyarms.rewards.chebyshev import Floats as Floats

#: Raises if a curve of true means is wrong at some of these locations.
CurveCheck = Callable[[Floats], None]

UNBOUNDED = (-math.inf, math.inf)
#: The limit on the size of a mean, where rewards are unbounded.
LARGEST_MEAN = 1e6
#: A longer list is described by its digest, so that it does not swell every stored result.
LONGEST_DESCRIBED = 10_000


@dataclass(frozen=True)
class RewardLaw(ABC):
    """How an arm pays. A law is a frozen dataclass of its settings.

    A reservoir draws one number for each arm, its location. That is the arm's mean, unless the law
    overrides `true_means` and `mean_curve`.
    """

    #: Its name in flags, study files and stored results.
    kind: ClassVar[str]
    #: Increase it with any change after which a seed draws different rewards.
    revision: ClassVar[int] = 1
    #: Whether every reward lies at one end of the range.
    binary: ClassVar[bool] = False
    #: Whether its settings are plain values, so that flags and files can give them.
    from_text: ClassVar[bool] = True
    #: The lowest and the highest location that an arm may have.
    location_range: ClassVar[tuple[float, float]] = (0.0, 1.0)
    #: The memory that a run needs in addition to that for Bernoulli rewards.
    bytes_per_arm: ClassVar[int] = 0
    bytes_per_run: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("manyarms."):
            LAWS[cls.kind] = cls

    @property
    def support(self) -> tuple[float, float]:
        """The lowest and the highest reward, or `UNBOUNDED`."""
        return (0.0, 1.0)

    @abstractmethod
    def to_core(self) -> _core.Rewards:
        """The core's copy, in scaled rewards."""

    def check_arms(self, listed: int | None) -> None:  # noqa: B027
        """Refuse to pay a list of so many arms, or with None, arms that are not listed."""

    def describe(self, locations: Sequence[float] = ()) -> dict[str, Any]:
        """JSON values that identify this law.

        `CustomRewards` holds a function, so it also records its quantiles at these ``locations``.
        """
        return {"kind": self.kind, **dataclasses.asdict(self)}

    def true_means(self, locations: Floats) -> Floats:
        """The means of arms at these locations."""
        return locations

    def mean_curve(self, low: float, high: float) -> tuple[Curve | None, CurveCheck | None]:
        """An interpolation of `true_means` on a range, and its check. Either may be needless."""
        return None, None


#: This package's laws by kind. `RewardLaw.__init_subclass__` adds each one.
LAWS: dict[str, type[RewardLaw]] = {}


def checked_law(rewards: object) -> RewardLaw:
    """Refuse anything but this package's own laws. The core would ignore a subclass's methods."""
    if isinstance(rewards, RewardLaw) and type(rewards) in LAWS.values():
        return rewards
    if isinstance(rewards, RewardLaw):
        raise TypeError(
            f"rewards cannot be a subclass such as {type(rewards).__name__}, since rewards are "
            "drawn in compiled code: give your own law as CustomRewards(ppf)"
        )
    names = ", ".join(sorted(law.__name__ for law in LAWS.values()))
    raise TypeError(
        f"rewards must be a reward law ({names}), such as Bernoulli(), not {rewards!r:.60}"
    )
