"""Policies that hold each arm to a target. They need a known horizon and μ* = 1."""

import dataclasses
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import ClassVar, Self

from manyarms import _core
from manyarms._util import checks
from manyarms.policies.base import BuiltIn, Problem, positive, setting
from manyarms.policies.roots import ceil_power, floor_power, power


@dataclass(frozen=True, kw_only=True, repr=False)
class _Target(BuiltIn):
    why_not_live = "it must know the horizon, and judges one pull at a time"
    _counts_failures: ClassVar[bool] = False
    _recalls_arms: ClassVar[bool] = False

    @property
    def uses_horizon(self) -> bool:
        return True

    def resolve_for(self, problem: Problem) -> Self:
        name = type(self).__name__
        if self._counts_failures and not problem.binary:
            raise ValueError(
                f"{name} counts successes and failures, so it needs rewards of 0 and 1, "
                "and this reservoir has others"
            )
        if not problem.bounded:
            raise ValueError(
                f"{name} measures how far each reward is from the best one possible, so it needs "
                "bounded rewards, and this reservoir's have no bounds"
            )
        if problem.supply is not None and not self._recalls_arms:
            raise ValueError(
                f"{name} never returns to an arm that it has left, so it needs arms without end, "
                f"and this reservoir has {problem.supply:,}"
            )
        if problem.best_mean is None:
            raise ValueError(f"{name} needs the best mean to be perfect, and here it is not known")
        if problem.scale.to_unit(problem.best_mean) < 1:
            raise ValueError(
                f"{name} drops every arm that is not nearly perfect, so it needs a best_mean of "
                f"{problem.scale.from_unit(1.0):g}, and this reservoir's is {problem.best_mean:.7g}"
            )
        return self._aimed(problem)

    def _aimed(self, problem: Problem) -> Self:
        return self

    @staticmethod
    def _typical_arms(problem: Problem) -> int:
        beta = problem.beta or 1
        return problem.available(ceil_power(problem.rounds, beta / (beta + 1), 2))


@dataclass(frozen=True, kw_only=True, repr=False)
class SuccessRun(_Target):
    """Drop an arm at its first failure, and keep for ever the first with a long enough run.

    Parameters
    ----------
    length
        The successes in a row that an arm needs. By default ⌊horizon**(1/(β + 1))⌋.
    beta
        By default, the reservoir's.

    References
    ----------
    Berry, Chen, Zame, Heath and Shepp, "Bandit Problems with Infinitely Many Arms", 1997.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(SuccessRun(), ma.PowerReservoir(beta=2), 1000, rng=1).policy
    SuccessRun(length=10, beta=2)
    """

    _counts_failures = True

    length: int | None = setting(checks.count)
    beta: float | None = setting(positive)

    @property
    def uses_horizon(self) -> bool:
        return self.length is None

    def _aimed(self, problem: Problem) -> Self:
        if self.length is not None:
            return self
        beta = self._fact(problem, "beta", instead="length")
        length = floor_power(problem.rounds, 1 / (beta + 1))
        return dataclasses.replace(self, length=length, beta=beta)

    def to_core(self, problem: Problem) -> _core.Policy:
        assert self.length is not None
        arms = self._typical_arms(problem)
        return _core.targets(first=self.length, second=0, failures=1, expected_arms=arms)


@dataclass(frozen=True, kw_only=True, repr=False)
class TwoTarget(_Target):
    """Keep for ever the first arm that meets two targets for its successes.

    With z = c·horizon/(β + 1), an arm needs ⌊z**(1/(β + 2))⌋ successes before its first failure,
    and ⌊failures·z**(1/(β + 1))⌋ in all before failure number ``failures``.

    Parameters
    ----------
    failures
        More brings regret nearer to the lower limit, but only at long horizons.
    beta, tail_constant
        β and c. By default, the reservoir's.

    References
    ----------
    Bonald and Proutière, "Two-Target Algorithms for Infinite-Armed Bandits with Bernoulli
    Rewards", NIPS 2013.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(TwoTarget(failures=6), ma.PowerReservoir(beta=1), 1000, rng=1).policy
    TwoTarget(failures=6, beta=1, tail_constant=1)
    """

    _counts_failures = True

    failures: int = setting(checks.count, 3)
    beta: float | None = setting(positive)
    tail_constant: float | None = setting(positive)

    def _aimed(self, problem: Problem) -> Self:
        beta, constant = self._fact(problem, "beta"), self._fact(problem, "tail_constant")
        return dataclasses.replace(self, beta=beta, tail_constant=constant)

    def to_core(self, problem: Problem) -> _core.Policy:
        beta, constant = self._fact(problem, "beta"), self._fact(problem, "tail_constant")
        z = min(Fraction(constant) * problem.rounds / Fraction(beta + 1), Fraction(1e300))
        return _core.targets(
            first=floor_power(z, 1 / (beta + 2)),
            second=floor_power(z, 1 / (beta + 1), self.failures),
            failures=self.failures,
            expected_arms=self._typical_arms(problem),
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class CBT(_Target):
    """Stay with an arm while a lower bound on its loss is within a target, then leave for good.

    For s losses of mean x and deviation σ the bound is max(x/b, x − b·σ/√s), where b is
    ln ln horizon and at least 1. A loss is a reward's distance from the best one possible.

    Parameters
    ----------
    target
        A loss, in the reservoir's units. By default ((β + 1)/(c·horizon))**(1/(β + 1)) of the
        reward range.
    beta, tail_constant
        β and c. By default, the reservoir's.

    References
    ----------
    Chan and Hu, "Infinite Arms Bandit: Optimality via Confidence Bounds", arXiv:1805.11793.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(CBT(), ma.PowerReservoir(beta=1), 20_000, rng=1).policy
    CBT(target=0.01, beta=1, tail_constant=1)
    """

    target: float | None = setting(partial(checks.number, at_least=0))
    beta: float | None = setting(positive)
    tail_constant: float | None = setting(positive)

    def _aimed(self, problem: Problem) -> Self:
        if self.target is not None:
            return self
        beta = self._fact(problem, "beta", instead="target")
        constant = self._fact(problem, "tail_constant", instead="target")
        share = min(power((beta + 1) / constant / problem.rounds, 1 / (beta + 1)), 1.0)
        target = share * problem.scale.width
        return dataclasses.replace(self, target=target, beta=beta, tail_constant=constant)

    def to_core(self, problem: Problem) -> _core.Policy:
        assert self.target is not None
        target = self.target / problem.scale.width
        return _core.cbt(target=target, expected_arms=self._typical_arms(problem))


@dataclass(frozen=True, kw_only=True, repr=False)
class EmpiricalCBT(_Target):
    """`CBT` with no need for β: the target is the total loss so far over the horizon.

    It pulls the arm with the least bound if that is within the target, and otherwise a new arm.
    When a finite reservoir has no more, it always pulls the arm with the least bound.

    Examples
    --------
    >>> import manyarms as ma
    >>> result = ma.simulate(EmpiricalCBT(), ma.PowerReservoir(1), 1000, replications=500, rng=1)
    >>> bool(50 < result.regret[:, -1].mean() < 57)
    True
    """

    _recalls_arms = True
    draws_by_data = True

    def to_core(self, problem: Problem) -> _core.Policy:
        return _core.empirical_cbt(
            binary=bool(problem.binary), expected_arms=self._typical_arms(problem)
        )
