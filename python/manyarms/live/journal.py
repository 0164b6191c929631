"""A search's state in memory: the core's journal, and an index of its candidates."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from manyarms import _core
from manyarms.live.candidates import canonical
from manyarms.live.settings import Settings
from manyarms.policies.find_best import FindBest
from manyarms.simulation.job import root_key


class Tally(NamedTuple):
    """A row of `Journal.arms` or `Journal.leaders`."""

    arm: int
    pulls: int
    mean_reward: float
    mean_score: float
    #: The sum of the scores' squared deviations from their mean.
    scatter: float
    pending: int
    failures: int
    set_aside: bool
    #: Whether it has had a trial of every example, with a result or not.
    handed_all: bool
    retired: bool
    #: Its place among the journal's candidates.
    candidate: int | None


class Journal(_core.Journal):
    """The events of a search, and the state that they lead to."""

    def __init__(self, settings: Settings) -> None:
        low, high = settings.reward_range or (-math.inf, math.inf)
        # The core's journal has FindBest's form for shared examples, since that reads its sheet.
        racing = settings.examples is not None and isinstance(settings.policy, FindBest)
        policy = None if racing else settings.policy.to_live(settings.problem)
        key = root_key(settings.rng or 0)
        super().__init__(policy, key, low, high, settings.maximize, settings.examples or 0)
        self.settings = settings
        self._arms: dict[str, int] = {}
        self._indexed = 0

    def find(self, key: str) -> int | None:
        """The arm whose candidate has this `canonical` text."""
        if self._indexed < self.candidate_count():
            for arm, text in self.candidates(self._indexed):
                self._arms.setdefault(canonical(text), arm)
                self._indexed += 1
        return self._arms.get(key)

    def index_last(self, key: str, arm: int) -> None:
        """Index the one candidate that has come since `find`, so that it is not parsed again."""
        self._arms[key] = arm
        self._indexed += 1

    def as_of(self, events: int) -> "Journal":
        """A separate journal, with only so many of these events."""
        earlier = Journal(self.settings)
        earlier.follow(self, events)
        return earlier

    def tell_open(self, rewards: Mapping[int, float]) -> None:
        """Tell these trials their rewards, unless someone else has told or cancelled them."""
        for trial, reward in rewards.items():
            with suppress(ValueError):
                self.tell(trial, reward)

    def expire_owned(self, owner: int, *, failed: bool) -> None:
        for trial, holder in self.pending().items():
            if holder == owner:
                self.expire(trial, failed)
