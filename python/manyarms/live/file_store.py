"""A search in an SQLite file.

The file is the truth, and the state in memory is a replay of it. Each transaction first reads the
events that other processes have added.
"""

import os
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from manyarms.live import owners
from manyarms.live.connections import is_empty
from manyarms.live.database import Database, read_only
from manyarms.live.file_format import BLOCK, VERSION, Tables, refuse_foreign_log
from manyarms.live.settings import AbsentPolicy, Settings
from manyarms.live.state import SearchState
from manyarms.live.store import Store
from manyarms.policies.base import BuiltIn, Policy

T = TypeVar("T")


class FileStore(Store):
    """With a ``default_policy``, a missing or empty file becomes a new search."""

    def __init__(self, path: Path, given: Mapping[str, Any], default_policy: Policy | None) -> None:
        self.path = path
        self._database = Database(path, create=default_policy is not None)
        self._saved = 0  # how many of the state's events are known to be in the file
        super().__init__()
        with self._lock:
            try:
                self._open(given, default_policy)
            except BaseException:
                self.close()
                raise

    def read(self, use: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            # A long replay must not keep writers waiting, so it comes after the transaction.
            self._replay(*self._transact(self._fetch, write=False))
            return use(self._state, *arguments)

    def write(self, use: Callable[..., T], *arguments: Any) -> T:
        def change(tables: Tables) -> T:
            self._replay(*self._fetch(tables))
            candidates = self._state.candidate_count()
            answer = use(self._state, *arguments)
            if (events := self._state.event_count()) > self._saved:
                if self._database.path != self.path:
                    raise read_only(self.path)
                row = self._saved // BLOCK
                tables.put_events(row, self._state.events(row * BLOCK, events))
                if added := self._state.candidates(candidates):
                    tables.put_candidates(candidates, (text for _, text in added))
            return answer

        with self._lock:
            answer = self._transact(change, write=True)
            self._saved = self._state.event_count()
            return answer

    def new_owner(self, until: ExitStack) -> int:
        owner = super().new_owner(until)
        owners.hold(self.path, owner, until)
        return owner

    def is_alive(self, owner: int) -> bool:
        return super().is_alive(owner) or owners.is_alive(self.path, owner)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def __reduce__(self) -> tuple[Any, ...]:
        given: dict[str, Any] = {"identity": self.settings.identity}
        if not isinstance(self.settings.policy, BuiltIn | AbsentPolicy):
            given["same_policy"] = self.settings.policy
        return FileStore, (self.path, given, None)

    def _transact(self, work: Callable[[Tables], T], *, write: bool) -> T:
        def on_tables(connection: sqlite3.Connection) -> T:
            return work(Tables(connection, self.path))

        return self._database.transact(on_tables, write=write)

    def _open(self, given: Mapping[str, Any], default_policy: Policy | None) -> None:
        if not is_empty(self.path):
            refuse_foreign_log(self.path)
            self._recover()
        if default_policy is not None and is_empty(self.path):
            settings = Settings.new(given, default_policy)
            SearchState(settings)  # first, so that a policy that cannot run leaves no file

            def create(tables: Tables) -> None:
                # Another process may have come first. Reading the file would release our lock.
                if self.path.stat().st_size <= 1:
                    tables.create(settings.to_json().encode())

            self._transact(create, write=True)
        if self._transact(Tables.version, write=False) < VERSION:
            self._database.leave_wal_mode()
            self._transact(lambda tables: self._migrate(tables, given), write=True)
        self._transact(lambda tables: self._start(tables, given), write=False)
        self.read(SearchState.event_count)

    def _recover(self) -> None:
        """Let SQLite undo a commit that a crash cut short, which may leave the file empty.

        That takes writing, and so does a migration. Where they are needed and cannot be done, the
        search is read from a private copy.
        """
        if os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK):
            self._database.transact(
                lambda db: db.execute("PRAGMA user_version").close(), write=False
            )
            return
        try:
            if self._transact(Tables.version, write=False) == VERSION:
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

    def _migrate(self, tables: Tables, given: Mapping[str, Any]) -> None:
        """The commit comes only after the result has been read back whole."""
        if tables.version() < VERSION:  # or another process came first
            tables.migrate()
            self._start(tables, given)
            self._replay(*self._fetch(tables))

    def _start(self, tables: Tables, given: Mapping[str, Any]) -> None:
        self._header = tables.settings()
        try:
            self.settings = Settings.from_json(self._header.decode(), given)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise ValueError(f"{self.path} has settings that cannot be read: {error}") from None
        self.settings.refuse_conflicts(given, str(self.path))
        self._state, self._saved = SearchState(self.settings), 0

    def _fetch(self, tables: Tables) -> tuple[bytes, list[str]]:
        """The events and candidates that the state lacks."""
        if self._state.mark() != self._saved:  # a transaction failed half way
            self._state = self._state.after(self._saved)
        row = max(self._saved - 1, 0) // BLOCK
        known = self._state.events(row * BLOCK, self._saved)
        if tables.settings() != self._header or not (events := tables.events(row)).startswith(
            known
        ):
            raise ValueError(f"{self.path} was replaced while in use: open it again")
        if len(events) == len(known) > 0:
            return b"", []
        return events[len(known) :], tables.candidates(self._state.candidate_count())

    def _replay(self, events: bytes, texts: list[str]) -> None:
        if events or texts:
            try:
                self._state.replay(events, texts)
            except ValueError as error:
                raise ValueError(f"{self.path} is damaged: {error}") from None
            self._saved = self._state.event_count()
