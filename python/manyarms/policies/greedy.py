"""The policy that does not explore."""

import dataclasses
from dataclasses import dataclass
from typing import Self

from manyarms import _core
from manyarms.policies.base import Problem, arm_count, positive, setting
from manyarms.policies.formulas import FormulaIndex
from manyarms.policies.roots import ceil_power


@dataclass(frozen=True, kw_only=True, repr=False)
class Greedy(FormulaIndex):
    """Pull each of a fixed number of arms once, then always the one with the best mean.

    Parameters
    ----------
    arms
        By default ⌈horizon**(β/2)⌉ up to β = 1 and ⌈horizon**(β/(β + 1))⌉ above it, or all those
        of a finite reservoir.
    beta
        By default, the reservoir's.
    initial_pulls, recommend
        As for `IndexPolicy`.

    References
    ----------
    Bayati, Hamidi, Johari and Khosravi, "The Unreasonable Effectiveness of Greedy Algorithms in
    Multi-Armed Bandit with Many Arms", NeurIPS 2020.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(Greedy(), ma.PowerReservoir(beta=1), 10_000, rng=1).policy
    Greedy(arms=100, beta=1)
    """

    formula = "mean"

    arms: int | None = setting(arm_count)
    beta: float | None = setting(positive)

    @property
    def uses_horizon(self) -> bool:
        return self.arms is None or super().uses_horizon

    def uses_horizon_on(self, problem: Problem) -> bool:
        takes_all = problem.supply is not None and self.beta is None
        return (self.resolve_for(problem) if takes_all else self).uses_horizon

    def resolve_for(self, problem: Problem) -> Self:
        if self.arms is not None:
            return self
        if problem.supply is not None and self.beta is None:
            return dataclasses.replace(self, arms=problem.supply)
        if problem.horizon is None:
            raise ValueError("Greedy takes its number of arms from the horizon: give it arms=")
        beta = self._fact(problem, "beta", instead="arms")
        arms = ceil_power(problem.horizon, beta / max(beta + 1, 2))
        return dataclasses.replace(self, arms=arms, beta=beta)

    def to_core(self, problem: Problem) -> _core.Policy:
        assert self.arms is not None
        return self._compile(problem, _core.Arrivals.fixed(self.arms), False)
