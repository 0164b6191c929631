"""Policies for simple regret that drop the worse half of their arms, stage by stage."""

import bisect
import dataclasses
from dataclasses import dataclass
from typing import Self

from manyarms import _core
from manyarms.policies.base import BuiltIn, Problem, arm_count, setting


def widest_start(horizon: int) -> int:
    """The largest K with ⌈K·log₂K⌉ ≤ horizon."""

    def cost(arms: int) -> float:
        octave = arms.bit_length() - 1  # taken out, so that a power of two is exact
        return arms * (octave + _core.ln(arms / 2**octave) / _core.ln(2))

    return bisect.bisect_right(range(1, horizon + 2), float(horizon), key=cost)


def stage_pulls(arms: int, horizon: int) -> list[int]:
    """The pulls that each survivor gets in each stage.

    Examples
    --------
    >>> stage_pulls(8, 240)
    [10, 20, 40]
    >>> stage_pulls(16, 40)
    [1, 1, 2, 4]
    """
    stages = (arms - 1).bit_length()
    wide = arms > widest_start(horizon)
    budget, shares = (horizon - arms, max(stages - 1, 1)) if wide else (horizon, stages)
    pulls, left, survivors = [], horizon, arms
    for stage in range(stages):
        share = budget // shares
        if wide:  # stages of one pull each exceed their share, and the later ones make up for it
            share = min(share, left // (stages - stage))
        pulls.append(max(1, share // survivors))
        left -= pulls[-1] * survivors
        survivors -= survivors // 2
    return pulls


@dataclass(frozen=True, kw_only=True, repr=False)
class SuccessiveHalving(BuiltIn):
    """Draw many arms, and halve them stage by stage until one is left.

    For K arms there are R = ⌈log₂K⌉ stages. In each, every survivor gets
    max(1, ⌊horizon/(survivors·R)⌋) pulls, and the better half by the mean of all its pulls goes
    on. The half is rounded up, and the earlier arm wins a tie. The last survivor gets any rounds
    that remain. It recommends the survivor with the best mean.

    Parameters
    ----------
    arms
        By default the largest K with ⌈K·log₂K⌉ ≤ horizon, which is known as ISHA, or all of a
        finite reservoir if the horizon reaches them. With more arms than ISHA's, the first stage
        pulls each once and the other stages share what it leaves.

    Notes
    -----
    With more than about half as many arms as the horizon, the stages cannot all finish.

    References
    ----------
    Aziz, Jamieson and Aslam's ISHA, as Shang's thesis and code give it.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(SuccessiveHalving(), ma.PowerReservoir(beta=1), 896, rng=1).policy
    SuccessiveHalving(arms=128)
    """

    why_not_live = "each of its stages must end before the next can begin"
    uses_horizon = True

    arms: int | None = setting(arm_count)

    def resolve_for(self, problem: Problem) -> Self:
        arms, horizon = self.arms, problem.horizon
        if horizon is None:
            return self
        if arms is None:
            reachable = problem.supply is not None and problem.supply <= horizon
            arms = problem.supply if reachable else widest_start(horizon)
        elif problem.available(arms) > horizon:
            raise ValueError(
                f"SuccessiveHalving pulls each of its {arms:,} arms, so it needs a horizon of at "
                f"least that, not {horizon:,}"
            )
        return dataclasses.replace(self, arms=arms)

    def to_core(self, problem: Problem) -> _core.Policy:
        assert self.arms is not None
        arms = problem.available(self.arms)
        return _core.successive_halving(arms=arms, pulls=stage_pulls(arms, problem.rounds))


@dataclass(frozen=True, kw_only=True, repr=False)
class BracketedHalving(BuiltIn):
    """Sequential halving on ever larger brackets of new arms. It needs to know nothing.

    Bracket B has 2**B arms, and opens in round (B − 1)·2**(B − 1). The brackets take turns, one
    pull each. A bracket halves its arms down to one, and then starts again with twice the budget.
    Of the brackets' latest winners, it recommends the one with the best mean in its last stage.
    On a finite reservoir, the last bracket has the arms that are left.

    References
    ----------
    Zhao, Stephens, Szepesvári and Jun, "Revisiting Simple Regret: Fast Rates for Returning a
    Good Arm", ICML 2023.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.trace(BracketedHalving(), ma.PowerReservoir(beta=1), 4, rng=1).arm
    array([0, 1, 2, 3])
    """

    why_not_live = "each of its stages must end before the next can begin"

    def to_core(self, problem: Problem) -> _core.Policy:
        brackets = next(size for size in range(1, 64) if size << size > problem.rounds)
        return _core.bracketed_halving(expected_arms=problem.available(2 << brackets))
