"""A reservoir that runs out: a list of arms, a table's rows, or a pool."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from manyarms import _core
from manyarms._util import checks
from manyarms.reservoirs.base import Reservoir
from manyarms.reservoirs.rotting import RottingReservoir
from manyarms.reservoirs.table import TableReservoir
from manyarms.rewards.base import LONGEST_DESCRIBED, Floats, RewardLaw, checked_law
from manyarms.rewards.laws import Bernoulli

MAX_SIZE = 10**8


@dataclass(frozen=True, init=False, repr=False, eq=False)
class FiniteReservoir(Reservoir):
    """A fixed set of arms, each of which can be drawn once. Regret is against the best of them.

    Parameters
    ----------
    arms
        A list of means, a `TableReservoir` whose rows are the arms, or another reservoir from
        which each replication draws a pool of ``size`` arms.
    size
        How many arms there are. A list or a table has all its arms by default, and with a smaller
        size each replication takes that many at random.
    shuffle
        Whether each replication meets the arms in a random order. By default a whole list keeps its
        order, and a table is shuffled. It must be given for a list of which a policy tries only
        a part, since the order then decides which arms it meets.
    rewards
        The reward law of a list; `Bernoulli` by default. `Gaussian` may have an sd for each arm.
        Other arms keep their own.
    beta, tail_constant
        The tail near the best mean, for policies that need it. By default, that of ``arms``.

    Attributes
    ----------
    means
        The true mean of each arm of the list or table, or None for a pool.
    best_mean
        The best mean that an arm can have. Where each replication draws its own arms, its regret
        is against the best of those.

    Notes
    -----
    A policy's ``arms`` defaults to all of them, and a policy with fewer takes the first ones. So a
    built-in policy that may try only part of a list is refused unless ``shuffle`` is given. That
    includes one that draws new arms by the data, such as `KLAIR`, on a list of more than ten. A
    list that `load` has rebuilt counts as given its order. A policy of your own is not checked.

    A pool has up to 10⁸ arms. It can come from a distribution with no top, if you give that a
    ``best_mean`` that no draw reaches, such as 9 for ``stats.norm()``.

    Examples
    --------
    >>> import manyarms as ma
    >>> two = FiniteReservoir([0.6, 0.4])
    >>> ma.trace(ma.UCBV(), two, 100, rng=1).means
    array([0.6, 0.4])
    >>> FiniteReservoir(ma.PowerReservoir(1, rewards=ma.Gaussian(1)), size=1000)
    FiniteReservoir(PowerReservoir(beta=1.0, best_mean=1.0, rewards=Gaussian(sd=1.0)), size=1000)
    """

    arms: Floats | Reservoir
    size: int
    shuffle: bool
    means: Floats | None
    beta: float | None = field()
    tail_constant: float | None = field()

    def __init__(
        self,
        arms: Sequence[float] | Floats | Reservoir,
        *,
        size: int | None = None,
        shuffle: bool | None = None,
        rewards: RewardLaw | None = None,
        beta: float | None = None,
        tail_constant: float | None = None,
    ) -> None:
        if isinstance(arms, Reservoir):
            self._take_reservoir(arms, rewards)
        else:
            self._take_list(arms, Bernoulli() if rewards is None else checked_law(rewards))
        for name, value in (("beta", beta), ("tail_constant", tail_constant)):
            given = checks.optional_number(name, value, above=0)
            vars(self)[name] = given or (
                getattr(arms, name) if isinstance(arms, Reservoir) else None
            )

        rows = None if self.means is None else len(self.means)
        if size is None and rows is None:
            raise ValueError("a pool needs size=, the number of arms that each replication draws")
        size = checks.count("size", rows if size is None else size, at_most=MAX_SIZE)
        if rows is not None and size > rows:
            raise ValueError(f"size must be at most the {rows:,} arms that there are, not {size:,}")
        if shuffle is None:
            shuffle = isinstance(arms, Reservoir) or size != rows
            vars(self).update(must_try_all=not shuffle)
        elif not checks.flag("shuffle", shuffle) and size != rows:
            raise ValueError("shuffle cannot be False where each replication draws its own arms")
        vars(self).update(size=size, shuffle=bool(shuffle))

    def _take_reservoir(self, arms: Reservoir, rewards: RewardLaw | None) -> None:
        if isinstance(arms, RottingReservoir):
            raise ValueError(
                "the decay goes outside, as in RottingReservoir(FiniteReservoir(...), decay=...)"
            )
        if arms.supply is not None:
            raise ValueError("arms is already a finite reservoir")
        if rewards is not None:
            raise ValueError(
                f"rewards is for a list of means, and the arms of a {type(arms).__name__} "
                "pay by their own"
            )
        vars(self).update(
            arms=arms,
            rewards=arms.rewards,
            means=arms.means if isinstance(arms, TableReservoir) else None,
            best_mean=arms.best_mean,
            reward_range=arms.reward_range,
            maximize=arms.maximize,
        )

    def _take_list(self, arms: object, rewards: RewardLaw) -> None:
        locations = _checked_means(arms, rewards)
        rewards.check_arms(len(locations))
        means = rewards.true_means(locations)
        vars(self).update(
            arms=locations,
            rewards=rewards,
            means=means,
            best_mean=float(means.max()),
            reward_range=rewards.support,
            maximize=True,
        )
        self._seal()

    def _seal(self) -> None:
        for array in (self.arms, self.means):
            if isinstance(array, np.ndarray):
                array.setflags(write=False)

    @property
    def supply(self) -> int:
        return self.size

    @property
    def binary(self) -> bool:
        return self.arms.binary if isinstance(self.arms, Reservoir) else super().binary

    @property
    def revision(self) -> int:
        return self.arms.revision if isinstance(self.arms, Reservoir) else super().revision

    @property
    def bytes_per_run(self) -> int:
        rows = 0 if self.means is None else len(self.means)
        return super().bytes_per_run + 16 * self.size + 4 * rows

    def share_within(self, gaps: Floats) -> Floats:
        if isinstance(self.arms, Reservoir):
            return self.arms.share_within(gaps)
        assert self.means is not None
        behind = np.sort(self.best_mean - self.means) / self.scale.width
        return np.searchsorted(behind, np.asarray(gaps, dtype=np.float64)) / len(behind)

    def describe(self) -> dict[str, Any]:
        own: dict[str, Any]
        if isinstance(self.arms, Reservoir):
            own = {"of": self.arms.describe()}
        else:
            assert self.rewards is not None
            own = {"rewards": self.rewards.describe(np.unique(self.arms[[0, -1]]).tolist())}
            if len(self.arms) <= LONGEST_DESCRIBED:
                own["means"] = self.arms.tolist()
            else:
                own["digest"] = self._digest
        names = ("size", "shuffle", "best_mean", "beta", "tail_constant")
        shared = {name: getattr(self, name) for name in names}
        return {"kind": "finite", **shared, **self._describe_range(), **own}

    def to_core(self) -> _core.Reservoir:
        return self._in_core

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(np.asarray(self.arms, "<f8").data).hexdigest()

    @cached_property
    def _in_core(self) -> _core.Reservoir:
        core = self.arms.to_core() if isinstance(self.arms, Reservoir) else self._list_to_core()
        return core.with_supply(self.size, shuffled=self.shuffle)

    def _list_to_core(self) -> _core.Reservoir:
        assert isinstance(self.arms, np.ndarray)
        assert self.rewards is not None
        assert self.means is not None
        core = _core.Reservoir.from_list(self.arms, self.rewards.to_core())
        scaled = self.scale.to_unit(self.means)
        if not np.array_equal(scaled, self.arms):
            locations, first = np.unique(self.arms, return_index=True)
            core.set_means(lambda x: scaled[first[np.searchsorted(locations, x)]], scaled.max())
        return core

    def in_own_units(self, rewards: Floats) -> Floats:
        if isinstance(self.arms, Reservoir):
            return self.arms.in_own_units(rewards)
        return super().in_own_units(rewards)

    def _identity(self) -> tuple[Any, ...]:
        arms = self.arms if isinstance(self.arms, Reservoir) else self.arms.tobytes()
        return arms, self.rewards, self.size, self.shuffle, self.beta, self.tail_constant

    def __len__(self) -> int:
        return self.size

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FiniteReservoir):
            return NotImplemented
        return self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._seal()  # Copies and pickles come back writable.

    def __repr__(self) -> str:
        whole = self.means is not None and self.size == len(self.means)
        nested = isinstance(self.arms, Reservoir)
        settings = {
            "size": None if whole else self.size,
            "shuffle": self.shuffle if whole and self.shuffle != nested else None,
            "rewards": None if nested else self.rewards,
        } | {
            name: getattr(self, name)
            for name in ("beta", "tail_constant")
            if getattr(self, name) != getattr(self.arms, name, None)
        }
        shown = [f"{name}={value}" for name, value in settings.items() if value is not None]
        return f"FiniteReservoir({', '.join([_brief(self.arms), *shown])})"


def _checked_means(arms: object, rewards: RewardLaw) -> Floats:
    try:
        values = np.asarray(arms)
    except ValueError:  # a ragged list
        values = np.asarray(None)
    if values.ndim != 1 or values.dtype.kind not in "iuf":
        raise TypeError(f"arms must be a list of numbers or a reservoir, not {arms!r:.60}")
    if not values.size:
        raise ValueError("arms must have at least one mean")
    low, high = rewards.location_range
    wrong = ~((values >= low) & (values <= high))
    if wrong.any():
        raise ValueError(
            f"with {type(rewards).__name__} rewards every mean must lie between {low:g} and "
            f"{high:g}, but that of arm {np.argmax(wrong)} is {values[np.argmax(wrong)]:g}"
        )
    return values.astype(np.float64) + 0.0  # -0.0 and 0.0 are one mean


def _brief(arms: Floats | Reservoir) -> str:
    if isinstance(arms, Reservoir):
        return repr(arms)
    if len(arms) <= 10:
        return repr(arms.tolist())
    return f"[{arms[0]:.4g}, {arms[1]:.4g}, ..., {arms[-1]:.4g}] ({len(arms):,} arms)"
