"""What a bandit hands out. Each holds a copy of its candidate."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

State = Literal["pending", "told", "cancelled", "expired", "recorded"]
#: In the core's order.
STATES: tuple[State, ...] = ("pending", "told", "cancelled", "expired", "recorded")


@dataclass
class Trial:
    """One evaluation that a `Bandit` has asked for.

    Attributes
    ----------
    id
        Counted from 0, and never used twice. It serves in place of the trial, in any process.
    arm
        The number of the arm to evaluate, counted from 0.
    new
        Whether this trial made its arm. If the bandit has no source, you make the candidate.
    candidate
        The arm's candidate, or None until one is attached.
    example
        In a search with ``examples``, the position among them of the one to score it on.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.Bandit(candidates=[{"depth": 3}]).ask()
    Trial(id=0, arm=0, new=True, candidate={'depth': 3})
    """

    id: int
    arm: int
    new: bool
    candidate: Any
    #: The identity of its search, so that another bandit can refuse it.
    search: str = field(repr=False, compare=False)
    example: int | None = field(default=None, kw_only=True)

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        shown = {k: v for k, v in vars(self).items() if k != "search"}
        if self.example is None:
            del shown["example"]
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in shown.items())})"


@dataclass(repr=False)
class Record(Trial):
    """A `Trial` in the history.

    Attributes
    ----------
    state
        ``"pending"``, ``"told"``, ``"cancelled"`` or ``"expired"``, or ``"recorded"`` for
        results that were given to `Bandit.record`.
    reward
        As it was given, and never clipped. For counts, the share of successes. None if there is
        no result.
    count
        How many results it stands for: 1 or 0, or the ``trials`` of recorded counts.
    asked_at
        When it was asked for, in seconds since 1970. None if it was recorded.
    """

    state: State
    reward: float | None
    count: int
    asked_at: float | None = field(compare=False)

    __hash__ = Trial.__hash__


class Confirmed(NamedTuple):
    """An estimate of a chosen arm's true mean that is free of the luck that got it chosen.

    Attributes
    ----------
    mean
        That of the results that `optimize` kept for ``confirm``. With ``examples``, those results
        stand for the examples that the arm has not met, and the rest count as they are.
    low, high
        The ends of an interval that aims at 95%. It allows for results anywhere in the
        ``reward_range`` or, with none, as far out as the arm has ever had.
    """

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Arm:
    """What is known of one arm, in the rewards' own units.

    Attributes
    ----------
    arm, candidate
        As for a `Trial`.
    mean
        Of its results, as clipped if ``clip`` is set. None while it has none.
    pulls, pending
        How many results it has, and how many of its trials are pending.
    interval
        Where its true mean lies. With a chance of at least 95%, the intervals of all arms hold at
        all times together. So this one holds although the arm was picked for looking good, and
        however often you look. Each arm's rewards must be independent, with one mean, and the delay
        or loss of a result must not depend on its value. With no ``reward_range``, their noise must
        also be close to normal, and the interval is infinite until the noise can be estimated. Once
        the arm has met all of a search's ``examples``, its mean is known, and both ends are that.
    retired
        Whether it was retired.
    failures
        How many of its trials were cancelled or expired.
    set_aside
        Whether several of its trials in a row were cancelled, expired or overdue. It then gets one
        trial at a time, after ever longer rests or when nothing else is left. Any result brings it
        back, even a recorded one.
    confirmed
        Its `Confirmed` score, if it is the arm that `optimize` chose for ``confirm`` and the search
        has not gone on since. Otherwise None.
    """

    arm: int
    candidate: Any
    mean: float | None
    pulls: int
    interval: tuple[float, float]
    pending: int
    retired: bool
    failures: int
    set_aside: bool
    confirmed: Confirmed | None = None
