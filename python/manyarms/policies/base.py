"""What all policies share, and what a policy may be told about its problem."""

import copy
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from manyarms import _core
from manyarms._util import checks
from manyarms._util.errors import UnknownFact
from manyarms._util.scale import Scale
from manyarms.policies.python_player import Player, start_live

MAX_ARMS = 4_000_000_000

Check = Callable[[str, Any], Any]

positive: Check = partial(checks.number, above=0)
share: Check = partial(checks.number, above=0, below=1)
exponent: Check = partial(checks.number, above=0, at_most=1)
arm_count: Check = partial(checks.count, at_most=MAX_ARMS)


@dataclass(frozen=True)
class Problem:
    """What is known before play. Live use knows only the scale."""

    scale: Scale
    horizon: int | None = None
    beta: float | None = None
    best_mean: float | None = None
    tail_constant: float | None = None
    binary: bool | None = None
    #: Whether every scaled reward lies in [0, 1].
    bounded: bool = True
    #: The standard deviation of the rewards, if they are Gaussian.
    gaussian_sd: float | None = None
    #: How many arms exist, or None if they never run out.
    supply: int | None = None

    @property
    def rounds(self) -> int:
        """The horizon, for a policy that cannot run without one."""
        assert self.horizon is not None
        return self.horizon

    def available(self, arms: int) -> int:
        """How many arms a policy gets if it wants this many."""
        return arms if self.supply is None else min(arms, self.supply)


class Policy:
    """The base of all policies. To write one in Python, subclass it and define `start`.

    Examples
    --------
    >>> class AlwaysNew(Policy):
    ...     def start(self, horizon, rng):
    ...         return self
    ...     def choose(self, t):
    ...         return None
    ...     def update(self, arm, reward):
    ...         pass
    ...     def recommend(self):
    ...         return 0
    >>> import manyarms as ma
    >>> ma.trace(AlwaysNew(), ma.PowerReservoir(1), 4, rng=1).arm
    array([0, 1, 2, 3])
    """

    #: The memory that it keeps for each arm, beyond the usual allowance.
    bytes_per_arm: ClassVar[int] = 0

    @property
    def uses_horizon(self) -> bool:
        """Whether its play up to a round depends on the horizon that it is told.

        If so, a checkpoint is not the end of a shorter run. A policy written in Python is handed
        the horizon, so set ``uses_horizon = False`` in the class of one that ignores it.
        """
        return True

    def uses_horizon_on(self, problem: Problem) -> bool:
        """`uses_horizon` on this problem, which may settle a default without the horizon."""
        return bool(self.uses_horizon)

    @property
    def needs_range(self) -> bool:
        """Whether a live search must know the range of its rewards, to scale them to [0, 1]."""
        return True

    def start(self, horizon: Any, rng: "np.random.Generator") -> Player:
        """Return the player for one replication or live search.

        It should draw only from ``rng``. The horizon is an integer, or None in a live search.
        """
        raise NotImplementedError(f"{type(self).__name__} must define start(horizon, rng)")

    def describe(self) -> dict[str, Any]:
        """JSON values that identify this policy: its class and its plain public attributes."""
        plain = (bool, int, float, str, tuple, np.generic)
        settings = {
            name: repr(value)
            for name, value in getattr(self, "__dict__", {}).items()
            if isinstance(value, plain) and not name.startswith("_")
        }
        return {"name": type(self).__qualname__, "built_in": False, "settings": settings}

    def resolve_for(self, problem: Problem) -> Self:
        """A copy that has taken from ``problem`` what it must know and was not told."""
        return self

    def to_live(self, problem: Problem) -> _core.Policy:
        """The core's policy for a live search. One that cannot run live is refused."""

        def start(replication: int, key: list[int]) -> tuple[Player, Callable[[bool, int], None]]:
            return start_live(copy.deepcopy(self).start, key)  # a policy may be its own player

        start(0, [0, 0])  # so that a refusal comes before the first trial
        return _core.python_policy(start, None)

    def __repr__(self) -> str:
        settings = self.describe()["settings"]
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in settings.items())})"


def setting(check: Check, default: Any = None) -> Any:
    """A field of a built-in policy. Where the default is None, None is not checked."""
    return dataclasses.field(default=default, metadata={"check": check})


@dataclass(frozen=True, kw_only=True, repr=False)
class BuiltIn(Policy):
    """A policy that runs in the core. Subclasses are frozen dataclasses made of `setting`s."""

    #: Increase it with any change that makes the policy pull other arms on the same rewards.
    revision: ClassVar[int] = 1
    #: Why it cannot run live, or None if it can.
    why_not_live: ClassVar[str | None] = None

    @property
    def uses_horizon(self) -> bool:
        return False

    @property
    def draws_by_data(self) -> bool:
        """Whether the rewards decide how many arms it tries."""
        return False

    def __init_subclass__(cls, listed: bool = True) -> None:
        if listed and cls.__module__.startswith("manyarms.") and not cls.__name__.startswith("_"):
            BUILT_IN.append(cls)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                vars(self)[field.name] = field.metadata["check"](field.name, value)

    def describe(self) -> dict[str, Any]:
        """JSON values from which ``by_name(name)(**settings)`` makes this policy again."""
        settings = {k: list(v) if isinstance(v, tuple) else v for k, v in vars(self).items()}
        return {"name": type(self).__name__, "built_in": True, "settings": settings}

    def to_core(self, problem: Problem) -> _core.Policy:
        """The core's copy of a policy that has been resolved for ``problem``."""
        raise NotImplementedError

    def to_live(self, problem: Problem) -> _core.Policy:
        if self.why_not_live is not None:
            raise ValueError(f"{type(self).__name__} cannot run live: {self.why_not_live}")
        return self.to_core(problem)

    def _fact(self, problem: Problem, name: str, instead: str | None = None) -> float:
        """The setting of this name or, where it is None, what the problem knows."""
        for source in (self, problem):
            if (value := getattr(source, name)) is not None:
                return float(value)
        other = f", or {instead}=" if instead else ""
        raise UnknownFact(
            f"{type(self).__name__} needs {name}, which is not known for these arms: "
            f"give it {name}={other}",
            name,
        )

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={_brief(value)}"
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) != field.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


#: This package's public policies, which join as they are defined.
BUILT_IN: list[type[BuiltIn]] = []


def _brief(value: object) -> str:
    if isinstance(value, tuple) and len(value) > 3:
        return f"({value[0]:.4g}, {value[1]:.4g}, ..., {value[-1]:.4g})"
    return f"{value:.7g}" if isinstance(value, float) else repr(value)
