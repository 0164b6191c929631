"""The player of a policy that is written in Python, as the core's adapter needs it."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np


class Player(Protocol):
    """One run of a policy written in Python. Arms are numbered from 0 as they enter.

    A player may also have the methods below. To run live it needs the first three, and its
    `choose` and `recommend` must change nothing, because a stored search is restored without them.

    ``update_many(arm, pulls, mean, variance)``
        Take the summary of several rewards, with the variance divided by ``pulls``. A player that
        has this method can do without `update`.
    ``enter(arm)``
        A new arm has come into play.
    ``choose_among(t, arms)``
        Name one of ``arms``, because what `choose` asked for is not to be had: the new arms have
        run out, or that arm is set aside.
    ``begin(arm, pulls)``, ``cancel(arm)``
        Some pulls are now pending, or one of them is taken back.
    ``stopped()``
        Whether it has its answer. A simulation asks after each move. At the first True,
        `recommend` names the arm that gets the remaining rounds, and the player is called no more.

    An instance of a Numba ``jitclass`` with these methods runs without Python, on all threads.

    Notes
    -----
    A live search starts a copy of the policy, with None for the horizon. It gives an untried arm
    its trial without asking the player, makes only the first pull of a move, and never calls
    ``stopped``. It is restored by repeating every call except `choose`, ``choose_among`` and
    `recommend`. Before each call, ``rng`` is set from the search's seed and the changes so far, so
    a restored player draws the same numbers.
    """

    def choose(self, t: int) -> int | tuple[int | None, float] | None:
        """The arm to pull in round ``t``, counted from 1, or None for a new arm.

        A pair ``(arm, pulls)`` asks for that many pulls, whose summary goes to ``update_many``.
        ``pulls`` may be ``math.inf``. A move that the horizon cuts short is not reported.
        """

    def update(self, arm: int, reward: float) -> None:
        """Take one pull's reward. Bounded rewards are scaled to [0, 1], with 1 the best."""

    def recommend(self) -> int | None:
        """The arm that looks best now, or None for the best mean among the most-pulled arms."""


def is_compiled(player: object) -> bool:
    """Whether it is an instance of a jitclass. Numba need not be installed."""
    return hasattr(type(player), "_numba_type_")


def check_methods(player: object, *, live: bool) -> None:
    """Refuse a player that lacks a method which it needs."""

    def lacks(method: str) -> bool:
        return not callable(getattr(player, method, None))

    for method in ("choose", "update", "recommend"):
        if lacks(method) and (method != "update" or lacks("update_many")):
            raise TypeError(f"the policy's start() returned {player!r:.60}, with no {method}()")
    if live and (missing := list(filter(lacks, ("enter", "choose_among", "update_many")))):
        raise TypeError(
            f"{type(player).__name__} cannot run live without {'(), '.join(missing)}(), since a "
            "live search adds arms, sets them aside and records results that the policy did not "
            "ask for: see help(manyarms.Player)"
        )


def start_live(
    start: Callable[[None, "np.random.Generator"], Player], key: Sequence[int]
) -> tuple[Player, Callable[[bool, int], None]]:
    """A player for a live search, and the function that sets its generator before each call.

    Its random numbers then follow from the number of changes so far, so a restored player draws the
    same ones, although it is not asked the earlier questions again.
    """
    bits = np.random.Philox(key=np.array(key, dtype=np.uint64))
    state = bits.state

    def reseed(asking: bool, changes: int) -> None:
        state["state"]["counter"][2:] = asking, changes
        bits.state = state

    player = start(None, np.random.Generator(bits))
    check_methods(player, live=True)
    if is_compiled(player):
        from manyarms.policies.compiled_player import for_live

        player = for_live(player)
    return player, reseed
