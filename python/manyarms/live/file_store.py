"""A search's journal in an SQLite file. docs/live.md describes the format.

The file is the truth, and the journal in memory is a replay of it. Each transaction first reads
the events that other processes have added.
"""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from manyarms.live.database import Database
from manyarms.live.settings import Settings
from manyarms.live.store import EVENT, Store

T = TypeVar("T")

APPLICATION_ID = int.from_bytes(b"mArm")
VERSION = 1

#: Events to a row, which then fills a page. A row for each would be ten times slower to read.
BLOCK = 250
_TABLES = ("settings", "candidates", "events")


class FileStore(Store):
    def __init__(self, path: Path, given: Mapping[str, Any], create: bool = True) -> None:
        self.path = path
        self._database = Database(path, create=create)
        self._saved = 0  # how many of the journal's events are known to be in the file
        super().__init__(Settings())  # until the file's own are read, under the lock
        with self._lock:
            try:
                self._open(given, create)
            except BaseException:
                self.close()
                raise

    def read(self, use: Callable[..., T], *arguments: Any) -> T:
        with self._lock:
            self._database.transact(self._catch_up, write=False)
            return use(self._journal, *arguments)

    def write(self, use: Callable[..., T], *arguments: Any) -> T:
        def change(connection: sqlite3.Connection) -> T:
            self._catch_up(connection)
            candidates = self._journal.candidate_count()
            answer = use(self._journal, *arguments)
            self._save(connection, candidates)
            return answer

        with self._lock:
            answer = self._database.transact(change, write=True)
            if self._saved != self._journal.event_count():
                self._saved = self._journal.event_count()
                self._database.flush()
            return answer

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return FileStore, (self.path, {"identity": self.settings.identity}, False)

    def _is_empty(self) -> bool:
        return not self.path.exists() or self.path.stat().st_size == 0

    def _open(self, given: Mapping[str, Any], create: bool) -> None:
        if not self._is_empty():  # connecting empties a file whose maker was killed half way
            self._database.transact(id, write=False)
        if create and self._is_empty():
            self.settings = Settings(**given)  # first, so that bad settings leave no file
            self._database.transact(self._create, write=True)
        self.settings = self._database.transact(self._read_settings, write=False)
        self.settings.refuse_conflicts(given, str(self.path))
        self._journal = self.settings.new_journal()
        self.read(id)
        self._database.use_log()

    def _create(self, connection: sqlite3.Connection) -> None:
        if not self._is_empty():  # another process came first
            return
        # A process that still has a deleted search open keeps its index of the log alive.
        Path(f"{self.path}-shm").unlink(missing_ok=True)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {VERSION}")
        for table in _TABLES:
            columns = "number INTEGER PRIMARY KEY, data BLOB NOT NULL, crc INTEGER NOT NULL"
            connection.execute(f"CREATE TABLE {table} ({columns})")
        _put(connection, "settings", 0, [self.settings.to_json().encode()])

    def _read_settings(self, connection: sqlite3.Connection) -> Settings:
        if connection.execute("PRAGMA application_id").fetchall() != [(APPLICATION_ID,)]:
            raise ValueError(f"{self.path} is not a manyarms search")
        [(version,)] = connection.execute("PRAGMA user_version").fetchall()
        if version > VERSION:
            raise ValueError(
                f"{self.path} has format version {version}, and this manyarms reads up to "
                f"{VERSION}: upgrade manyarms"
            )
        self._header = self._get(connection, "settings", 0)
        try:
            return Settings.from_json(b"".join(self._header).decode())
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise ValueError(f"{self.path} has settings that cannot be read: {error}") from None

    def _catch_up(self, connection: sqlite3.Connection) -> None:
        if self._journal.event_count() != self._saved:  # a transaction failed half way
            self._journal, self._saved = self.settings.new_journal(), 0
        first = max(self._saved - 1, 0) // BLOCK
        known = self._journal.events(first * BLOCK, self._saved)
        blocks = self._get(connection, "events", first)
        events = b"".join(blocks)
        if not events.startswith(known) or self._get(connection, "settings", 0) != self._header:
            raise ValueError(f"{self.path} was replaced while in use: open it again")
        if any(len(block) != BLOCK * EVENT.itemsize for block in blocks[:-1]):
            raise ValueError(f"{self.path} is damaged: a row of its events is cut short")
        if len(events) > len(known) or not known:
            texts = self._get(connection, "candidates", self._journal.candidate_count())
            try:
                self._replay(events[len(known) :], [text.decode("ascii") for text in texts])
            except ValueError as error:
                raise ValueError(f"{self.path} is damaged: {error}") from None
            self._saved = self._journal.event_count()

    def _save(self, connection: sqlite3.Connection, candidates: int) -> None:
        journal = self._journal
        if journal.event_count() == self._saved:
            return
        first = self._saved // BLOCK
        starts = range(first * BLOCK, journal.event_count(), BLOCK)
        _put(connection, "events", first, (journal.events(at, at + BLOCK) for at in starts))
        if numbers := range(candidates, journal.candidate_count()):
            texts = (journal.candidate(number).encode() for number in numbers)
            _put(connection, "candidates", candidates, texts)

    def _get(self, connection: sqlite3.Connection, table: str, first: int) -> list[bytes]:
        """The rows from ``first`` on. SQLite checks its own structure, but not what rows hold."""
        query = f"SELECT number, data, crc FROM {table} WHERE number >= ? ORDER BY number"
        rows = connection.execute(query, (first,)).fetchall()
        for expected, (number, data, crc) in enumerate(rows, first):
            if number != expected or not isinstance(data, bytes) or crc32(data) != crc:
                raise ValueError(f"{self.path} is damaged, at row {expected} of its {table}")
        return [data for _, data, _ in rows]


def _put(connection: sqlite3.Connection, table: str, first: int, rows: Iterable[bytes]) -> None:
    values = ((number, data, crc32(data)) for number, data in enumerate(rows, first))
    connection.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?)", values)
