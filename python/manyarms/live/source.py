"""Where new candidates come from."""

import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from manyarms import _core
from manyarms.live.candidates import canonical, encode

Candidates = Iterable[Any] | Callable[[], Any]


@dataclass
class _Spare:
    text: str
    key: str
    #: It is spent once the search has drawn this value so many times.
    occurrence: int | None = None


class Source:
    """Draws with no lock on the search, and keeps each candidate until the search has taken it.

    An iterable's n-th copy of a value is passed over if the search has drawn that value n times.
    So a list or a generator that starts again, here or in another process, repeats nothing,
    while one that goes on to other values loses none.
    """

    def __init__(self, candidates: Candidates) -> None:
        self._function: Callable[[], Any] | None = None
        self._items: Iterator[Any] = iter(())
        self._encoded = isinstance(candidates, list | tuple)
        if isinstance(candidates, list | tuple):
            texts = [encode(item, f"candidates[{i}]") for i, item in enumerate(candidates)]
            self._items = iter(texts)
        elif callable(candidates):
            self._function = candidates
        elif hasattr(candidates, "columns"):  # it would iterate over its columns
            raise TypeError('candidates is a data frame: give its rows, as to_dict("records") does')
        elif isinstance(candidates, str | bytes | os.PathLike | Mapping) or not isinstance(
            candidates, Iterable
        ):
            raise TypeError(
                "candidates must be a list or other iterable of candidates, or a function with no "
                f"arguments that makes one, not {candidates!r:.60}"
            )
        else:
            self._items = iter(candidates)
        self.ended = False
        self._spares: deque[_Spare] = deque()
        self._yielded: Counter[str] = Counter()
        self._drawn: Counter[str] = Counter()
        self._counted = 0
        # By process, since a thread that held the lock at a fork is not there to release it.
        self._locks: dict[int, threading.RLock] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_locks": {}}

    def ready(self, journal: _core.Journal) -> str | None:
        """The next candidate, if one has been drawn. Call it with the search locked."""
        for number in journal.drawn(self._counted):
            self._drawn[canonical(journal.candidate(number))] += 1
            self._counted += 1
        while self._spares:
            spare = self._spares[0]
            if spare.occurrence is None:
                spare.occurrence = self._drawn[spare.key] + 1
            if spare.occurrence > self._drawn[spare.key]:
                return spare.text
            self._spares.popleft()
        return None

    def draw(self) -> None:
        """Make a candidate ready, or find that there are no more. This may take any time."""
        try:
            if self._function is not None:
                text = encode(self._function())
                self._spares.append(_Spare(text, canonical(text)))
                return
            with self._locks.setdefault(os.getpid(), threading.RLock()):
                while not self._spares:
                    item = next(self._items)
                    text = item if self._encoded else encode(item)
                    self._yielded[key := canonical(text)] += 1
                    if self._yielded[key] > self._drawn[key]:
                        self._spares.append(_Spare(text, key, self._yielded[key]))
        except StopIteration:
            self.ended = True
