"""Where new candidates come from. Each source passes over those that the search already has."""

import os
import random
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from manyarms.live.candidates import canonical, encode
from manyarms.live.journal import Journal

Candidates = Iterable[Any] | Callable[[], Any]

#: Counting what is left of a list means reading it, so a longer rest is only bounded.
_MOST_COUNTED = 10_000
#: With a chance of 95%, the best of this many independent draws is in the top 5% of their source.
_FAIR_SAMPLE = 60


class Drawn(NamedTuple):
    text: str
    #: Its `canonical` form.
    key: str


class Source(ABC):
    """Only `draw` and `put_back` are called without the lock on the search."""

    #: Whether it is known to end.
    listed = False

    def __init__(self) -> None:
        self._spares: deque[Drawn] = deque()

    def start(self, seed: int | None) -> None:  # noqa: B027
        """Take the search's seed."""

    @abstractmethod
    def left(self, journal: Journal) -> int | None:
        """At most how many new candidates there are, or None if that is not known."""

    def ready(self, journal: Journal) -> Drawn | None:
        """The next new candidate, if there is one without a call to `draw`.

        It stays ready until the search has it.
        """
        while self._spares:
            if journal.find((first := self._spares[0]).key) is None:
                return first
            self._spares.remove(first)
        return None

    def too_few_tried(self, journal: Journal) -> bool:
        """Whether a search must draw more before a tolerance can end it."""
        return bool(self.left(journal))

    def undrawn(self, journal: Journal) -> tuple[int, bool]:
        """How many of a list's candidates the search lacks, and False if it may be fewer."""
        return 0, True

    def put_back(self, used: list[Drawn]) -> None:
        """Offer again the candidates of a transaction that may have failed."""
        self._spares.extendleft(reversed(used))

    def worth_drawing(self, journal: Journal) -> bool:
        """Whether `draw` may still find something. It is asked when nothing is ready."""
        return False

    def draw(self) -> None:  # noqa: B027
        """Look for another candidate. This may take any time."""


def source_from(candidates: Any) -> Source:
    if isinstance(candidates, list | tuple):
        return _Pool(_texts(candidates), encoded=True)
    if callable(candidates):
        return _Stream(candidates, patience=100)
    if hasattr(candidates, "columns"):  # it would iterate over its columns
        raise TypeError('candidates is a data frame: give its rows, as to_dict("records") does')
    if isinstance(candidates, str | bytes | os.PathLike | Mapping) or not isinstance(
        candidates, Iterable
    ):
        raise TypeError(
            "candidates must be a list or other iterable of candidates, or a function with no "
            f"arguments that makes one, not {candidates!r:.60}"
        )
    if hasattr(candidates, "__array__"):
        array = np.asarray(candidates)
        if array.ndim == 0:
            raise TypeError(f"candidates must have several values, not the one {candidates!r:.60}")
        if array.dtype.kind in "biuf" and np.isfinite(array).all():
            return _Pool(array.copy())
        return _Pool(_texts(array), encoded=True)
    if isinstance(candidates, Set):  # whose own order differs from one process to the next
        return _Pool(sorted(_texts(candidates)), encoded=True)
    if not isinstance(candidates, Iterator):
        if hasattr(candidates, "__len__") and hasattr(candidates, "__getitem__"):
            return _Pool(candidates)
        if isinstance(candidates, Collection):
            return _Pool(_texts(candidates), encoded=True)
    return _Stream(_Next(iter(candidates)), patience=1000)


def _texts(items: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(encode(item, f"candidates[{i}]") for i, item in enumerate(items)))


class _Pool(Source):
    """A sequence, drawn in an order that its length and the seed decide."""

    listed = True

    def __init__(self, items: Sequence[Any] | Any, encoded: bool = False) -> None:
        super().__init__()
        try:
            self._size = len(items)
        except OverflowError:
            raise ValueError("candidates is too long to count: give a function instead") from None
        self._items, self._encoded = items, encoded
        self._random: random.Random | None = None
        # A Fisher-Yates shuffle that stores only what it has moved, so a range can be huge.
        self._moved: dict[int, int] = {}
        self._taken = 0
        self._index: int | None = None  # of the item being read, which is read again if that fails

    def start(self, seed: int | None) -> None:
        # The text salts the seed, so that a user's own Random(seed) gives other numbers.
        self._random = None if seed is None else random.Random(f"candidates {seed}")

    def left(self, journal: Journal) -> int:
        return 0 if self.ready(journal) is None else len(self._spares) + self._size - self._taken

    def ready(self, journal: Journal) -> Drawn | None:
        while (drawn := super().ready(journal)) is None:
            if self._index is None:
                if self._taken == self._size:
                    return None
                self._index = self._take()
            self._spares.append(self._read(self._index))
            self._index = None
        return drawn

    def undrawn(self, journal: Journal) -> tuple[int, bool]:
        waiting = [drawn.key for drawn in self._spares]
        most = len(waiting) + self._size - self._taken + (self._index is not None)
        if most <= _MOST_COUNTED + journal.candidate_count() and self._index is None:
            with suppress(TypeError, ValueError):  # a bad item is for `ask` to report
                rest = (self._moved.get(place, place) for place in range(self._taken, self._size))
                keys = {*waiting, *(self._read(index).key for index in rest)}
                return sum(journal.find(key) is None for key in keys), True
        return most, False

    def _read(self, index: int) -> Drawn:
        item = self._items[index]
        text = item if self._encoded else encode(item, f"candidates[{index}]")
        return Drawn(text, canonical(text))

    def __setstate__(self, state: dict[str, Any]) -> None:
        spare = state.pop("_next", None)  # as a pickle of 0.2.0 has it
        vars(self).update({"_spares": deque([spare] if spare else [])} | state)

    def _take(self) -> int:
        first = self._taken
        place = first if self._random is None else self._random.randrange(first, self._size)
        index = self._moved.get(place, place)
        self._moved[place] = self._moved.pop(first, first)
        self._taken += 1
        return index


class _Stream(Source):
    """A function, which has ended once it raises StopIteration.

    It may have nothing new to give without saying so. After ``patience`` repeats in a row, and ten
    more for each known candidate, it gets one call for each new arm that is due. That many repeats
    let a seeded function get past what it gave before the search was resumed.
    """

    def __init__(self, function: Callable[[], Any], patience: int) -> None:
        super().__init__()
        self._function, self._patience = function, patience
        self._ended = False
        self._draws = 0  # since the last new candidate

    def left(self, journal: Journal) -> int | None:
        return 0 if self._ended and self.ready(journal) is None else None

    def ready(self, journal: Journal) -> Drawn | None:
        if (drawn := super().ready(journal)) is not None:
            self._draws = 0
        return drawn

    def too_few_tried(self, journal: Journal) -> bool:
        dry = self._ended or self._draws >= self._allowed(journal) - 1
        return journal.candidate_count() < _FAIR_SAMPLE and not dry

    def _allowed(self, journal: Journal) -> int:
        return self._patience + 10 * journal.candidate_count()

    def worth_drawing(self, journal: Journal) -> bool:
        allowed = self._allowed(journal)
        if self._draws < allowed:
            return not self._ended
        self._draws = allowed - 1  # which leaves one call for the next new arm
        return False

    def draw(self) -> None:
        try:
            text = encode(self._function())
        except StopIteration:
            self._ended = True
        else:
            self._spares.append(Drawn(text, canonical(text)))
            self._draws += 1


class _Next:
    """An iterator as a function that several threads may call."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items = items
        # By process, since a thread that held the lock at a fork is not there to release it.
        self._locks: dict[int, threading.RLock] = {}

    def __call__(self) -> Any:
        with self._locks.setdefault(os.getpid(), threading.RLock()):
            return next(self._items)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_locks": {}}
