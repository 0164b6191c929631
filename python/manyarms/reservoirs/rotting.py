"""A reservoir whose arms wear out as they are pulled."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from manyarms import _core
from manyarms._util import checks
from manyarms._util.formula_text import Token, parse, with_values
from manyarms._util.scale import Scale
from manyarms.reservoirs.base import Reservoir
from manyarms.rewards.base import LARGEST_MEAN, Floats
from manyarms.rewards.laws import Gaussian

#: Increase it with any change after which a seed's arms rot differently.
_REVISION = 1
#: What it shares with the reservoir of its fresh arms.
_SHARED = ("best_mean", "reward_range", "rewards", "maximize", "beta", "tail_constant")


def checked_decay(name: str, value: object) -> str | float:
    """The text of a formula, not yet parsed, or a number."""
    return value if isinstance(value, str) else checks.number(name, value, at_least=0)


@dataclass(frozen=True, init=False, repr=False)
class RottingReservoir(Reservoir):
    """Arms whose means fall each time that they are pulled.

    A pull pays by the arm's mean at the time, which then loses ``decay``. Its regret is the best
    mean of a fresh arm, less the pulled arm's mean before that decay. Simple regret is the same
    gap for the recommended arm as it now stands. An arm that is not pulled keeps its mean.

    Parameters
    ----------
    reservoir
        The fresh arms, which may be finite. Their rewards must be `Gaussian`, or 0 and 1 with 1
        the better, as those of `Bernoulli` and of a table of clicks are.
    decay
        What the pulled arm's mean loses: a number, or a formula with the operators and functions
        of `IndexPolicy`. Its variables are the arm's ``pulls``, this one included, the round ``t``
        and the ``horizon``. A run stops with a `ValueError` at a pull where it is negative or NaN.
    floor
        The mean at which an arm stops falling. By default it is 0 for rewards of 0 and 1, and
        Gaussian arms have none. An arm that starts below it keeps its mean.
    **parameters
        A number for each other name in ``decay``.

    Attributes
    ----------
    best_mean
        The best mean that a fresh arm can have.

    Notes
    -----
    With one seed, the arms and the noise are those of ``reservoir``, whatever the decay. A decay
    that uses ``horizon`` makes each of a list of horizons a run of its own.

    Examples
    --------
    >>> import manyarms as ma
    >>> one = RottingReservoir(ma.FiniteReservoir([0.9]), decay="rho * pulls", rho=0.1, floor=0.1)
    >>> ma.trace(ma.Greedy(), one, 6, rng=1).pulled_mean.round(2)
    array([0.9, 0.8, 0.6, 0.3, 0.1, 0.1])
    >>> ma.simulate(ma.Greedy(), one, 6, rng=1).regret[0, -1].round(2)
    np.float64(2.6)
    """

    reservoir: Reservoir
    decay: str | float
    floor: float | None = field()
    parameter_values: tuple[tuple[str, float], ...]

    def __init__(
        self,
        /,
        reservoir: Reservoir,
        decay: str | float,
        *,
        floor: float | None = None,
        **parameters: float,
    ) -> None:
        _check_can_rot(reservoir)
        lowest = 0.0 if reservoir.binary else -LARGEST_MEAN
        floor = checks.optional_number("floor", floor, at_least=lowest, at_most=reservoir.best_mean)
        values = {name: checks.number(name, parameters[name]) for name in sorted(parameters)}
        vars(self).update(
            {name: getattr(reservoir, name) for name in _SHARED},
            must_try_all=reservoir.must_try_all,
            reservoir=reservoir,
            decay=checked_decay("decay", decay),
            floor=0.0 if floor is None and reservoir.binary else floor,
            parameter_values=tuple(values.items()),
        )
        used = self._tokens
        for name in parameters:
            if name not in used:
                raise ValueError(f"{name!r:.60} is not used in decay, and is not a setting")
        if not self.uses_horizon:
            self.check_horizon(1)

    @cached_property
    def _tokens(self) -> list[Token]:
        return parse("decay", str(self.decay), dict(self.parameter_values))

    def _keywords(self) -> dict[str, Any]:
        return {"decay": self.decay, **dict(self.parameter_values), "floor": self.floor}

    def _decay_in_core(self, horizon: int) -> _core.Decay:
        tokens = with_values(self._tokens, dict(self.parameter_values, horizon=horizon))
        return _core.Decay(tokens, -math.inf if self.floor is None else self.floor)

    @property
    def uses_horizon(self) -> bool:
        return "horizon" in self._tokens

    def check_horizon(self, horizon: int) -> None:
        self._decay_in_core(horizon)

    @property
    def supply(self) -> int | None:
        return self.reservoir.supply

    @property
    def binary(self) -> bool:
        return self.reservoir.binary

    @property
    def revision(self) -> int:
        return self.reservoir.revision + _REVISION

    @property
    def bytes_per_arm(self) -> int:
        return self.reservoir.bytes_per_arm + 64

    @property
    def bytes_per_run(self) -> int:
        return self.reservoir.bytes_per_run

    def share_within(self, gaps: Floats) -> Floats:
        return self.reservoir.share_within(gaps)

    def describe(self) -> dict[str, Any]:
        """That of the fresh arms, with this reservoir's keywords under ``"rotting"``."""
        return self.reservoir.describe() | {"rotting": self._keywords()}

    def to_core(self) -> _core.Reservoir:
        return self.reservoir.to_core()

    def to_core_for(self, horizon: int) -> _core.Reservoir:
        return self.to_core().with_decay(self._decay_in_core(horizon))

    def __repr__(self) -> str:
        shown = [
            f"{name}={value!r}" for name, value in self._keywords().items() if value is not None
        ]
        return f"RottingReservoir({self.reservoir!r}, {', '.join(shown)})"


def _check_can_rot(reservoir: object) -> None:
    if not isinstance(reservoir, Reservoir):
        raise TypeError(
            f"reservoir must be a reservoir, such as PowerReservoir(1), not {reservoir!r:.60}"
        )
    if isinstance(reservoir, RottingReservoir):
        raise ValueError("these arms already rot: give one decay that is the sum of the two")
    zero_or_one = reservoir.binary and reservoir.scale == Scale(0.0, 1.0)
    if not (zero_or_one or isinstance(reservoir.rewards, Gaussian)):
        law = "this table's" if reservoir.rewards is None else type(reservoir.rewards).__name__
        raise ValueError(
            "arms can rot only if their rewards are Gaussian, or 0 and 1 with 1 the better: "
            f"nothing defines how {law} rewards would change as a mean falls"
        )
