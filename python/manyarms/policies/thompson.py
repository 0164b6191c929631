"""Thompson sampling."""

import dataclasses
from dataclasses import dataclass
from functools import partial
from typing import Self

from manyarms import _core
from manyarms._util import checks
from manyarms.policies.arrivals import GrowthOrArms
from manyarms.policies.base import Check, Problem, setting
from manyarms.policies.roots import ceil_power

_deviation: Check = partial(checks.number, at_least=1e-100, at_most=1e100)


@dataclass(frozen=True, kw_only=True, repr=False)
class Thompson(GrowthOrArms):
    """Draw a sample from each arm's posterior, and pull the arm with the largest.

    After s pulls that sum to S, the posterior of bounded rewards is Beta(1 + S, 1 + s − S) on the
    scale from 0 to 1, so a reward between the ends counts as that part of a success. Among a fixed
    number of arms, an untried one is sampled from that uniform prior, and may never be pulled.
    The posterior of Gaussian rewards is Normal(S/s, sd²/s), from a flat prior. There, and with
    ``growth``, each arm is pulled once as it enters.

    Parameters
    ----------
    growth
        With K arms played, round t draws a new arm if K < t**growth.
    arms
        In place of ``growth``, how many arms to draw at the start. With neither, it takes all the
        arms of a finite reservoir, and otherwise a growth of 0.5.
    sd
        Treat the rewards as Gaussian with this standard deviation, in their own units. By default,
        that of a reservoir's Gaussian rewards.

    Notes
    -----
    A fixed set of arms with bounded rewards enters before the first round, and takes memory however
    short the run is. If the arms of a list each have their own sd, ``sd`` must be given. In a live
    search, pending trials do not change a posterior, since the sampling spreads them.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(Thompson(), ma.PowerReservoir(beta=1), 10_000, rng=1).policy
    Thompson(growth=0.5)
    """

    revision = 2
    bytes_per_arm = 256

    sd: float | None = setting(_deviation)

    @property
    def needs_range(self) -> bool:
        return self.sd is None

    def resolve_for(self, problem: Problem) -> Self:
        sd = self.sd or problem.gaussian_sd
        if sd is None and not problem.bounded:
            raise ValueError(
                "Thompson has posteriors for bounded rewards and for Gaussian ones of one sd, and "
                "these are neither: give it sd= to treat them as Gaussian"
            )
        return dataclasses.replace(super().resolve_for(problem), sd=sd)

    def to_core(self, problem: Problem) -> _core.Policy:
        arms = self.arms or ceil_power(problem.horizon or 1, self.growth or 1)
        sd = self.sd and _deviation(
            "sd as a share of the reward range", self.sd / problem.scale.width
        )
        return _core.thompson(
            arrivals=self.arrivals(), sd=sd, expected_arms=problem.available(arms)
        )
