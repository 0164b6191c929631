"""A search's journal in memory, behind a lock."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np

from manyarms.live.settings import Settings

T = TypeVar("T")

EVENT = np.dtype([("kind", "<u4"), ("subject", "<u4"), ("value", "<f8")])


class Store:
    """Each use of the journal is a function of it, which runs while no other does."""

    def __init__(self, settings: Settings, events: bytes = b"", texts: Sequence[str] = ()) -> None:
        self.settings = settings
        self._journal = settings.new_journal()
        self._replay(events, texts)
        self._lock = threading.RLock()
        with _registry_lock:
            _stores.add(self)

    def read(self, use: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            return use(self._journal, *arguments)

    def write(self, use: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            return use(self._journal, *arguments)

    def close(self) -> None:
        """Let go of any file until the next use."""

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            events = self._journal.events(0, self._journal.event_count())
            texts = list(map(self._journal.candidate, range(self._journal.candidate_count())))
        return Store, (self.settings, events, texts)

    def _replay(self, events: bytes, texts: Sequence[str]) -> None:
        with np.errstate(over="ignore"):  # the core clips
            scaled = self.settings.scale.to_unit(np.frombuffer(events, EVENT)["value"])
        self._journal.replay(events, scaled, texts)


_stores: weakref.WeakSet[Store] = weakref.WeakSet()
_registry_lock = threading.RLock()
_held_for_fork = ExitStack()


def _before_fork() -> None:
    """A child must inherit no held lock, and no SQLite connection, whose locks it would lack."""
    _held_for_fork.enter_context(_registry_lock)
    for store in list(_stores):
        _held_for_fork.enter_context(store._lock)
        store.close()


def _after_fork() -> None:
    _held_for_fork.pop_all().close()


@atexit.register
def _close_all() -> None:
    for store in list(_stores):
        store.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
