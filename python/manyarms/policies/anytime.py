"""Index policies that need to know nothing about the reservoir or the horizon."""

from dataclasses import dataclass
from typing import Self

from manyarms import _core
from manyarms._util import checks
from manyarms.policies.base import BuiltIn, Problem, exponent, setting


@dataclass(frozen=True, kw_only=True, repr=False)
class KLAIR(BuiltIn):
    """The policy to use when β, μ* and the horizon are all unknown. It has no proof.

    It aims at a high total reward. It pulls the arm with the largest upper confidence bound, from
    the Bernoulli divergence, and explores less where rewards are quiet. It never stops drawing new
    arms. Its rules are this library's own, and may change with its revision.

    Parameters
    ----------
    growth
        By default, arms enter for as long as the data say that they are worth their cost. A number
        in (0, 1] fixes their count at t**growth instead.

    Examples
    --------
    >>> import manyarms as ma
    >>> uniform = ma.PowerReservoir(beta=1)
    >>> ours, papers = (
    ...     ma.simulate(policy, uniform, 1e5, replications=50, rng=1).regret[:, -1].mean()
    ...     for policy in (KLAIR(), ma.UCBAIR())
    ... )
    >>> bool(ours < papers / 10)
    True
    """

    revision = 3

    growth: float | None = setting(exponent)

    @property
    def draws_by_data(self) -> bool:
        return self.growth is None

    def resolve_for(self, problem: Problem) -> Self:
        if not problem.bounded:
            raise ValueError(
                "KLAIR's index uses the Bernoulli divergence, so it needs bounded rewards, and "
                "this reservoir's have no bounds: try UCBAIR or IMOSS"
            )
        return self

    def to_core(self, problem: Problem) -> _core.Policy:
        return _core.klair(growth=self.growth)


@dataclass(frozen=True, kw_only=True, repr=False)
class IMOSS(BuiltIn):
    """The MOSS index with the arm-increasing rule.

    With K arms played, round t draws a new arm if K < t**growth. Otherwise it pulls the arm with
    the largest m + sqrt(0.55·ln⁺(t/(K·s))/s), for s pulls of mean m.

    Parameters
    ----------
    growth
        In (0, 1].
    held
        Hold t and K in the index over spans of 25% of the time so far, which is much faster.

    References
    ----------
    Abraham, Nguyen and Devatine, "Bandits in Prod". They start with ten arms; this starts with one.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(IMOSS(), ma.PowerReservoir(beta=1), 10_000, checkpoints=[100], rng=1).arms
    array([[ 10, 100]])
    """

    growth: float = setting(exponent, 0.5)
    held: bool = setting(checks.flag, False)

    def to_core(self, problem: Problem) -> _core.Policy:
        return _core.imoss(growth=self.growth, held=self.held)
