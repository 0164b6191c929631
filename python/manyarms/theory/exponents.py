"""The powers of the horizon in Theorems 3 and 4."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from manyarms._util.scale import Scale
from manyarms.policies.ucbv import growth_exponent


class Exponents(NamedTuple):
    """No policy beats c·n**lower, and UCB-AIR stays within C·(ln n)²·n**upper."""

    lower: float
    upper: float


def exponents(reservoir: Mapping[str, Any]) -> Exponents | None:
    """For a reservoir's description, which even a loaded result has.

    None if it has no β, and where the theorems do not apply: finite or rotting arms, and
    unbounded rewards.
    """
    beta = reservoir.get("beta")
    finite, rotting = reservoir["kind"] == "finite", "rotting" in reservoir
    if beta is None or finite or rotting or not reservoir.get("bounded", True):
        return None
    low, high = reservoir.get("reward_range", (0.0, 1.0))
    best = Scale(low, high, reservoir.get("maximize", True)).to_unit(reservoir["best_mean"])
    lower = growth_exponent(beta, imperfect=False)
    # Theorem 4 gives √n in just the case where UCB-AIR draws fewer arms than that.
    return Exponents(lower, lower if growth_exponent(beta, best < 1) == lower else 0.5)
