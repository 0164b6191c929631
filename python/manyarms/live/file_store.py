"""A search in an SQLite file.

The file is the truth, and the journal in memory is a replay of it. Each block first reads the
events that other processes have added.
"""

import os
import re
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from manyarms._core import Block
from manyarms.live.database import Database, is_empty, read_error, read_only, replaced
from manyarms.live.file_format import EVENTS_PER_ROW, VERSION, Tables, refuse_foreign_log
from manyarms.live.journal import Journal
from manyarms.live.settings import AbsentPolicy, Settings
from manyarms.live.store import Steps, Store
from manyarms.policies.base import BuiltIn, Policy


class FileStore(Store):
    """With a ``default_policy``, a missing or empty file becomes a new search."""

    _journal: Journal

    def __init__(self, path: Path, given: Mapping[str, Any], default_policy: Policy | None) -> None:
        self.path = path
        self._database = Database(path, create=default_policy is not None)
        self._saved = 0  # how many of the journal's events are known to be in the file
        super().__init__()
        with self._lock:
            try:
                self._open(given, default_policy)
            except BaseException:
                self.close()
                raise

    def transaction(self) -> "Block[Journal]":
        return Block(self._change())

    def reading(self) -> "Block[Journal]":
        return Block(self._read())

    def keep(self, trial: int, reward: float) -> None:
        with self._lock:
            self.unsaved[trial] = reward
        super().keep(trial, reward)

    def new_owner(self, until: ExitStack) -> int:
        """To show other processes that it is alive, it locks an empty file beside the search.

        The system releases that lock however the process ends. A process id would not do, since
        each container has its own. The lock is SQLite's, which forked workers do not inherit.
        """
        owner = super().new_owner(until)
        file = self._owner_file(owner)
        until.callback(_remove, file)
        # Where no file can be made, the search cannot be written either, and will say so itself.
        with suppress(OSError, sqlite3.Error):
            lock = until.enter_context(closing(sqlite3.connect(file, isolation_level=None)))
            lock.execute("PRAGMA journal_mode=MEMORY")
            lock.execute("BEGIN EXCLUSIVE")
            pattern = re.escape(self.path.name) + "-run-([0-9a-f]{16})"
            for other in self.path.parent.iterdir():  # which killed processes may have left
                if found := re.fullmatch(pattern, other.name):
                    self.is_alive(int(found[1], 16))
        return owner

    def is_alive(self, owner: int) -> bool:
        """This also removes the file of an owner that has ended."""
        file = self._owner_file(owner)
        if super().is_alive(owner) or read_error(file) == sqlite3.SQLITE_BUSY:
            return True
        _remove(file)
        return False

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def __reduce__(self) -> tuple[Any, ...]:
        given: dict[str, Any] = {"identity": self.settings.identity}
        if not isinstance(self.settings.policy, BuiltIn | AbsentPolicy):
            given["same_policy"] = self.settings.policy
        return FileStore, (self.path, given, None), {"unsaved": dict(self.unsaved)}

    def _change(self) -> Steps:
        with self._lock:
            with self._database.transaction() as connection:
                tables = Tables(connection, self.path)
                journal = self._replay(*self._fetch(tables))
                candidates = journal.candidate_count()
                yield journal
                if (events := journal.event_count()) > self._saved:
                    if self._database.path != self.path:
                        raise read_only(self.path)
                    row = self._saved // EVENTS_PER_ROW
                    tables.put_events(row, journal.events(row * EVENTS_PER_ROW, events))
                    if added := journal.candidates(candidates):
                        tables.put_candidates(candidates, (text for _, text in added))
            self._saved = events
            self.unsaved.clear()

    def _read(self) -> Steps:
        with self._lock:
            if self.unsaved:
                with suppress(OSError), self.transaction():
                    pass
            with self._database.reading() as connection:
                news = self._fetch(Tables(connection, self.path))
            yield self._replay(*news)  # with the file unlocked, since a replay can be long

    def _fetch(self, tables: Tables) -> tuple[bytes, list[str]]:
        """The events and candidates that the journal lacks. It first drops any that are unsaved."""
        if self._journal.event_count() > self._saved:
            self._journal = self._journal.as_of(self._saved)
        row = max(self._saved - 1, 0) // EVENTS_PER_ROW
        known, events = self._journal.events(row * EVENTS_PER_ROW, self._saved), tables.events(row)
        if tables.settings() != self._header or not events.startswith(known):
            raise replaced(self.path)
        if len(events) == len(known) > 0:
            return b"", []
        return events[len(known) :], tables.candidates(self._journal.candidate_count())

    def _replay(self, events: bytes, texts: list[str]) -> Journal:
        """The journal with what was fetched, and then with the `unsaved` results."""
        if events or texts:
            try:
                self._journal.replay(events, texts)
            except ValueError as error:
                raise ValueError(f"{self.path} is damaged: {error}") from None
            self._saved = self._journal.event_count()
        self._journal.tell_open(self.unsaved)
        return self._journal

    def _open(self, given: Mapping[str, Any], default_policy: Policy | None) -> None:
        if not is_empty(self.path):
            refuse_foreign_log(self.path)
            self._recover()
        if default_policy is not None and is_empty(self.path):
            settings = Settings.new(given, default_policy, stored=True)
            Journal(settings)  # first, so that a policy that cannot run leaves no file
            with self._database.transaction() as connection:
                # Another process may have come first. Reading the file would release our lock.
                if self.path.stat().st_size <= 1:
                    Tables(connection, self.path).create(settings.to_json().encode())
        if self._version() < VERSION:
            self._migrate(given)
        with self._database.reading() as connection:
            self._start(tables := Tables(connection, self.path), given)
            news = self._fetch(tables)
        self._replay(*news)

    def _version(self) -> int:
        with self._database.reading() as connection:
            return Tables(connection, self.path).version()

    def _recover(self) -> None:
        """Let SQLite undo a commit that a crash cut short, which may leave the file empty.

        That takes writing, and so does a migration. Where they are needed and cannot be done, the
        search is read from a private copy.
        """
        if os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK):
            with self._database.reading():
                return
        try:
            if self._version() == VERSION:
                return
        except TimeoutError:
            raise
        except OSError:
            pass
        self._database.close()
        folder = Path(tempfile.mkdtemp(prefix="manyarms-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        copy = Path(shutil.copyfile(self.path, folder / "search.db"))
        for suffix in ("-wal", "-journal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{self.path}{suffix}", f"{copy}{suffix}")
        self._database = Database(copy)

    def _migrate(self, given: Mapping[str, Any]) -> None:
        """The commit comes only after the result has been read back whole."""
        self._database.leave_wal_mode()
        with self._database.transaction() as connection:
            tables = Tables(connection, self.path)
            if tables.version() < VERSION:  # or another process came first
                lifetime = tables.migrate()
                self._start(tables, given)
                journal = self._replay(*self._fetch(tables))
                if lifetime is not None:
                    journal.set_lifetime(lifetime)
                    tables.put_events(0, journal.events(0, journal.event_count()))

    def _start(self, tables: Tables, given: Mapping[str, Any]) -> None:
        self._header = tables.settings()
        try:
            self.settings = Settings.from_json(self._header.decode(), given)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise ValueError(f"{self.path} has settings that cannot be read: {error}") from None
        self.settings.refuse_conflicts(given, str(self.path))
        self._journal, self._saved = Journal(self.settings), 0

    def _owner_file(self, owner: int) -> Path:
        return Path(f"{self.path}-run-{owner:016x}")


def _remove(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
