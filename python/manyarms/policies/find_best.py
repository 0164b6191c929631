"""The default policy for naming the best arm."""

from dataclasses import dataclass

from manyarms import _core
from manyarms.policies.base import BuiltIn, Problem


@dataclass(frozen=True, kw_only=True, repr=False)
class FindBest(BuiltIn):
    """Find the best arm that the budget allows. It has no settings, and no proof.

    It estimates the noise among the best arms, tests the most promising challenger against the
    leader, and draws a new arm whenever no challenger looks as promising as the leader. So with no
    noise it tries nearly one arm a round, and with much noise it tests fewer arms well. While
    the arms all look alike, it keeps drawing, in case good ones are rare.

    It needs no reward range, and chooses alike in any units. It uses the budget and the number of
    arms where they are known. It makes no attempt to earn rewards along the way: for that, use
    `KLAIR`.

    Examples
    --------
    >>> import manyarms as ma
    >>> uniform = ma.PowerReservoir(beta=1)
    >>> result = ma.simulate(FindBest(), uniform, 1000, replications=200, rng=1)
    >>> bool(result.simple_regret[:, -1].mean() < 0.012)
    True
    """

    revision = 2
    uses_horizon = True
    bytes_per_arm = 120
    draws_by_data = True

    @property
    def needs_range(self) -> bool:
        return False

    def to_core(self, problem: Problem) -> _core.Policy:
        # Typical of 0/1 rewards. A run that needs more arms than fit in memory says so.
        expected = 1 + (problem.horizon or 0) // 16
        return _core.find_best(expected_arms=problem.available(expected))
