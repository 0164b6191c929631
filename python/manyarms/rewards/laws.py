"""The reward laws that the core draws from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from manyarms import _core
from manyarms._util import checks
from manyarms.rewards.base import LARGEST_MEAN, LONGEST_DESCRIBED, UNBOUNDED, RewardLaw


@dataclass(frozen=True)
class Bernoulli(RewardLaw):
    """Rewards of 1 with the arm's mean as their chance, and otherwise 0."""

    kind = "bernoulli"
    binary = True

    def to_core(self) -> _core.Rewards:
        return _core.Rewards.bernoulli()


@dataclass(frozen=True)
class Beta(RewardLaw):
    """Continuous rewards from Beta(c·m, c·(1 − m)), for an arm of mean m.

    Parameters
    ----------
    concentration
        c, above 0 and at most 1e12. The variance is m(1 − m)/(c + 1), so a small value is
        nearly Bernoulli and a large one nearly free of noise.

    Examples
    --------
    >>> Beta(10)
    Beta(concentration=10.0)
    """

    kind = "beta"
    revision = 2

    concentration: float

    def __post_init__(self) -> None:
        value = checks.number("concentration", self.concentration, above=0, at_most=1e12)
        vars(self).update(concentration=value)

    def to_core(self) -> _core.Rewards:
        return _core.Rewards.beta(concentration=self.concentration)


def _deviations(name: str, value: Any) -> float | tuple[float, ...]:
    check = partial(checks.number, name, at_least=1e-6, at_most=1e5)
    listed = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0
    return tuple(map(check, value)) if listed else check(value)


@dataclass(frozen=True, repr=False)
class Gaussian(RewardLaw):
    """The arm's mean plus normal noise. Policies see these rewards unclipped and unscaled.

    Parameters
    ----------
    sd
        The standard deviation of the noise, from 1e-6 to 1e5. For a `FiniteReservoir` of listed
        means, it may be a list with one for each arm.

    Notes
    -----
    Means may lie anywhere within ±10⁶. An arm's own sd stays with it when the list is shuffled. The
    best arms are never free of noise, so for β < 1 `UCBAIR` and `UCBF` take the growth β/2 whatever
    μ* is.

    Examples
    --------
    >>> import manyarms as ma
    >>> noisy = ma.PowerReservoir(beta=1, rewards=Gaussian(sd=2))
    >>> ma.trace(ma.UCBAIR(), noisy, 4, rng=1).reward.round(2)
    array([ 0.34,  0.73,  3.42, -3.12])
    """

    kind = "gaussian"
    location_range = (-LARGEST_MEAN, LARGEST_MEAN)
    bytes_per_arm = 16

    sd: float | Sequence[float] = field(default=1.0, metadata={"check": _deviations})

    def __post_init__(self) -> None:
        vars(self).update(sd=_deviations("sd", self.sd))

    @property
    def support(self) -> tuple[float, float]:
        return UNBOUNDED

    def check_arms(self, listed: int | None) -> None:
        if isinstance(self.sd, Sequence) and len(self.sd) != listed:
            there = (
                "these arms are not a list of means" if listed is None else f"there are {listed:,}"
            )
            raise ValueError(f"sd lists {len(self.sd):,} values, one for each arm, but {there}")

    def describe(self, locations: Sequence[float] = ()) -> dict[str, Any]:
        if isinstance(self.sd, Sequence) and len(self.sd) > LONGEST_DESCRIBED:
            return {"kind": self.kind, "digest": self._digest}
        return {"kind": self.kind, "sd": list(self.sd) if isinstance(self.sd, tuple) else self.sd}

    def to_core(self) -> _core.Rewards:
        if isinstance(self.sd, Sequence):
            return _core.Rewards.listed_gaussian(np.array(self.sd))
        return _core.Rewards.gaussian(sd=self.sd)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(np.array(self.sd, "<f8").data).hexdigest()

    def __repr__(self) -> str:
        if isinstance(self.sd, Sequence) and len(self.sd) > 10:
            return f"Gaussian(sd=({self.sd[0]:.4g}, {self.sd[1]:.4g}, ..., {self.sd[-1]:.4g}))"
        return f"Gaussian(sd={self.sd})"
