"""The three policies of Wang, Audibert and Munos (2008)."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from manyarms import _core
from manyarms._util import checks
from manyarms.policies.base import Problem, arm_count, exponent, positive, setting
from manyarms.policies.formulas import WithFormulas
from manyarms.policies.roots import ceil_power

Exploration = str | float | Sequence[float] | Callable[[int], float]

_KINDS = ("held", "loglog", "log")
_DOUBLINGS = _core.MAX_HORIZON.bit_length()


def _exploration(name: str, value: Any) -> Exploration:
    """A function becomes its values at 2, 4, 8, …, which can be stored and sent anywhere."""
    if isinstance(value, str):
        if value not in _KINDS:
            raise ValueError(
                f"{name} must be 'held', 'loglog', 'log', a number or a function, not {value!r:.60}"
            )
        return value
    if callable(value):
        value = [value(2**power) for power in range(1, _DOUBLINGS + 1)]
    if not isinstance(value, list | tuple | np.ndarray):
        return checks.number(name, value, at_least=0, at_most=1e100)
    if not 0 < np.size(value) <= _DOUBLINGS or np.ndim(value) != 1:
        raise ValueError(f"{name} must have 1 to {_DOUBLINGS} values, for rounds 2, 4, 8, ...")
    values: list[float] = []
    for power, item in enumerate(value, 1):
        values.append(checks.number(f"{name}({2**power})", item, at_least=0, at_most=1e100))
        if power > 1 and values[-1] < values[-2]:
            raise ValueError(
                f"{name} must not decrease, but falls from {values[-2]:g} in round "
                f"{2 ** (power - 1)} to {values[-1]:g} in round {2**power}"
            )
    return tuple(values)


@dataclass(frozen=True, kw_only=True, repr=False)
class _UcbvIndex(WithFormulas):
    exploration: Exploration = setting(_exploration, "held")

    def _arrivals(self, problem: Problem) -> _core.Arrivals:
        raise NotImplementedError

    def to_core(self, problem: Problem) -> _core.Policy:
        named = self.exploration if isinstance(self.exploration, str) else None
        return _core.ucbv(
            arrivals=self._arrivals(problem),
            held=named in (None, "held"),
            log=named == "log",
            values=[] if named else np.ravel(np.asarray(self.exploration)).tolist(),
            **self._for_core(problem),
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class _Growing(_UcbvIndex):
    beta: float | None = setting(positive)
    best_mean: float | None = setting(checks.number)
    growth: float | None = setting(exponent)

    def resolve_for(self, problem: Problem) -> Self:
        if problem.bounded:
            low, high = problem.scale.low, problem.scale.high
            checks.optional_number("best_mean", self.best_mean, at_least=low, at_most=high)
        if self.growth is not None:
            return self
        beta = self._fact(problem, "beta", instead="growth")
        best = self.best_mean
        if beta < 1 or problem.best_mean is not None:
            best = self._fact(problem, "best_mean", instead="growth")
        # Only at the top of a bounded range do the best arms have no noise.
        imperfect = not problem.bounded or (best is not None and problem.scale.to_unit(best) < 1)
        growth = growth_exponent(beta, imperfect)
        return dataclasses.replace(self, beta=beta, best_mean=best, growth=growth)


def growth_exponent(beta: float, imperfect: bool) -> float:
    """The paper's exponent for the number of arms. ``imperfect`` says that μ* < 1."""
    return max(beta / 2 if beta < 1 and imperfect else beta / (beta + 1), 1e-300)


@dataclass(frozen=True, kw_only=True, repr=False)
class UCBAIR(_Growing):
    """The UCB-V index with the arm-increasing rule. It needs no horizon.

    With K arms played, round t draws a new arm if K < t**growth. Otherwise it pulls the arm with
    the largest m + sqrt(2·V·E/s) + 3·E/s, for s pulls of mean m and variance V.

    Parameters
    ----------
    beta, best_mean
        β and μ*, the latter in the reservoir's units. By default, the reservoir's.
    growth
        The exponent itself, in (0, 1]. By default β/2 when β < 1 and μ* is below the top of the
        reward range or the rewards are unbounded, and otherwise β/(β + 1).
    exploration
        E in round t. With T the least power of two that is at least max(t, 2), ``"held"`` is
        2·ln(10·ln T), a number is itself, and a non-decreasing function f is f(T), which may
        also be given as the list f(2), f(4), …. ``"loglog"`` is 2·ln(10·ln max(t, 2)) and
        ``"log"`` is ln t; these two change in every round, and take longer.
    recommend
        As for `IndexPolicy`.

    Notes
    -----
    The earliest arm wins a tie, and V is divided by s. For a growth that is a fraction with a
    denominator up to 100, K < t**growth is settled in integers.

    ``growth`` overrides ``beta`` and ``best_mean``.

    The proof needs E ≥ 2·ln(10·ln t). ``"held"`` meets that, and exceeds it by under 2.3% from
    round 1,000, so it is an instance of the paper's algorithm. The last value of a list holds for
    ever.

    References
    ----------
    Wang, Audibert and Munos, "Algorithms for Infinitely Many-Armed Bandits", NIPS 2008.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(UCBAIR(), ma.PowerReservoir(beta=1), 10_000, rng=1).policy
    UCBAIR(beta=1, best_mean=1, growth=0.5)
    """

    def _arrivals(self, problem: Problem) -> _core.Arrivals:
        assert self.growth is not None
        return _core.Arrivals.growing(self.growth)


@dataclass(frozen=True, kw_only=True, repr=False)
class UCBF(_Growing):
    """The UCB-V index on ⌈horizon**growth⌉ arms, all drawn at the start.

    Parameters
    ----------
    beta, best_mean, growth, exploration, recommend
        As for `UCBAIR`.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(UCBF(), ma.PowerReservoir(beta=2), 1000, checkpoints=[100], rng=1).arms
    array([[100, 100]])
    """

    why_not_live = "it must know the horizon"
    uses_horizon = True

    def _arrivals(self, problem: Problem) -> _core.Arrivals:
        assert self.growth is not None
        return _core.Arrivals.fixed(ceil_power(problem.rounds, self.growth))


@dataclass(frozen=True, kw_only=True, repr=False)
class UCBV(_UcbvIndex):
    """The UCB-V index on a fixed number of arms: the paper's UCB-V(∞).

    Parameters
    ----------
    arms
        How many arms to draw at the start. By default, all those of a finite reservoir.
    exploration, recommend
        As for `UCBAIR`.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.trace(UCBV(arms=3), ma.PowerReservoir(beta=1), 100, rng=1).means.size
    3
    """

    arms: int | None = setting(arm_count)

    def resolve_for(self, problem: Problem) -> Self:
        if self.arms is not None:
            return self
        if problem.supply is None:
            raise ValueError("UCBV needs a value for its setting arms, unless the arms are finite")
        return dataclasses.replace(self, arms=problem.supply)

    def _arrivals(self, problem: Problem) -> _core.Arrivals:
        assert self.arms is not None
        return _core.Arrivals.fixed(self.arms)
