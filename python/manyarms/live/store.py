"""What keeps a search: the interface, and the store in memory."""

import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from typing import Any

from manyarms._core import Block
from manyarms.live.journal import Journal
from manyarms.live.settings import Settings

#: The two halves of a `with` block, as for `contextlib.contextmanager`.
Steps = Generator[Journal, None, None]


class Store(ABC):
    """It hands its journal to one `with` block at a time."""

    settings: Settings

    def __init__(self) -> None:
        #: Rewards by trial that `keep` could not write. Every later block tries them again.
        self.unsaved: dict[int, float] = {}
        self._lock = threading.RLock()
        self._owners: dict[int, int] = {}  # with their process ids, since a fork copies them
        with _registry_lock:
            _stores.add(self)

    @abstractmethod
    def transaction(self) -> "Block[Journal]":
        """For a block that changes the journal. If it raises, none of its changes is kept."""

    def reading(self) -> "Block[Journal]":
        """For a block that changes nothing."""
        return self.transaction()

    def keep(self, trial: int, reward: float) -> None:
        """Tell a checked reward, unless the trial is closed. If this raises, it is `unsaved`."""
        with self.transaction() as journal:
            journal.tell_open({trial: reward})

    def new_owner(self, until: ExitStack) -> int:
        """A number that marks trials as one caller's, who is alive until the stack closes.

        Call this and `is_alive` within a transaction.
        """
        owner = int.from_bytes(os.urandom(8)) | 1  # 0 is for trials that have no owner
        self._owners[owner] = os.getpid()
        until.callback(self._owners.pop, owner)
        return owner

    def is_alive(self, owner: int) -> bool:
        return self._owners.get(owner) == os.getpid()

    def close(self) -> None:  # noqa: B027
        """Let go of any file until the next block."""


class MemoryStore(Store):
    def __init__(self, settings: Settings, events: bytes = b"", texts: Sequence[str] = ()) -> None:
        super().__init__()
        self.settings = settings
        self._journal = Journal(settings)
        self._journal.replay(events, texts)

    def transaction(self) -> "Block[Journal]":
        return Block(self._change())

    def _change(self) -> Steps:
        with self._lock:
            events = self._journal.event_count()
            try:
                yield self._journal
            except BaseException:
                if self._journal.event_count() > events:
                    self._journal = self._journal.as_of(events)
                raise

    def __reduce__(self) -> tuple[Any, ...]:
        with self.reading() as journal:
            texts = [text for _, text in journal.candidates(0)]
            return MemoryStore, (self.settings, journal.events(0, journal.event_count()), texts)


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


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
