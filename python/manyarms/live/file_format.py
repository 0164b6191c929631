"""The tables of a stored search, which docs/internals/formats.md describes, and their migration."""

import json
import math
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from zlib import crc32

from manyarms._core import EVENT_BYTES
from manyarms._util import checks
from manyarms.live.database import connect

APPLICATION_ID = int.from_bytes(b"mArm")
VERSION = 2

#: A row then fills a page. A row for each event would be ten times slower to read.
EVENTS_PER_ROW = 165
_ROW_BYTES = EVENTS_PER_ROW * EVENT_BYTES
_TABLES = ("settings", "candidates", "events")

#: An event of format 1 is the first part of a present one.
_OLD_EVENT_BYTES = 16
_OLD_ROW_BYTES = 250 * _OLD_EVENT_BYTES


class Tables:
    """A search's tables, within one transaction. ``name`` is for messages."""

    def __init__(self, connection: sqlite3.Connection, name: Path) -> None:
        self._connection, self._name = connection, name

    def create(self, settings: bytes) -> None:
        self._connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self._connection.execute(f"PRAGMA user_version = {VERSION}")
        for table in _TABLES:
            columns = "number INTEGER PRIMARY KEY, data BLOB NOT NULL, crc INTEGER NOT NULL"
            self._connection.execute(f"CREATE TABLE {table} ({columns})")
        self._put("settings", 0, [settings])

    def version(self) -> int:
        """The format's version, if this is a search that can be read."""
        if self._connection.execute("PRAGMA application_id").fetchall() != [(APPLICATION_ID,)]:
            raise ValueError(f"{self._name} is not a manyarms search")
        [(version,)] = self._connection.execute("PRAGMA user_version").fetchall()
        if version > VERSION:
            raise ValueError(
                f"{self._name} has format version {version}, and this manyarms reads up to "
                f"{VERSION}: upgrade manyarms"
            )
        return int(version)

    def settings(self) -> bytes:
        return b"".join(self._get("settings", 0))

    def events(self, first_row: int, row_size: int = _ROW_BYTES) -> bytes:
        rows = self._get("events", first_row)
        if any(len(row) != row_size for row in rows[:-1]):
            raise ValueError(f"{self._name} is damaged: a row of its events is cut short")
        return b"".join(rows)

    def candidates(self, first: int) -> list[str]:
        return [row.decode("latin-1") for row in self._get("candidates", first)]

    def put_events(self, first_row: int, events: bytes) -> None:
        self._put("events", first_row, _pieces(events, _ROW_BYTES))

    def put_candidates(self, first: int, texts: Iterable[str]) -> None:
        self._put("candidates", first, map(str.encode, texts))

    def migrate(self) -> float:
        """Turn format 1 into format 2, and return its ``expire_after``, which is now an event."""
        stored, events = self.settings(), self.events(0, _OLD_ROW_BYTES)
        try:
            settings = json.loads(stored) | {"policy_revision": 1, "seed": None}
            lifetime = checks.optional_number("expire_after", settings.pop("expire_after"), above=0)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ValueError(f"{self._name} is damaged: {error}") from None
        if len(events) % _OLD_EVENT_BYTES:
            raise ValueError(f"{self._name} is damaged: its last event is cut short")
        padded = (event.ljust(EVENT_BYTES, b"\0") for event in _pieces(events, _OLD_EVENT_BYTES))
        self._connection.execute("DELETE FROM events")
        self.put_events(0, b"".join(padded))
        self._put("settings", 0, [json.dumps(settings).encode()])
        self._connection.execute(f"PRAGMA user_version = {VERSION}")
        return lifetime or math.inf

    def _get(self, table: str, first: int) -> list[bytes]:
        """The rows from ``first`` on. SQLite checks its own structure, but not what rows hold."""
        query = f"SELECT number, data, crc FROM {table} WHERE number >= ? ORDER BY number"
        rows = self._connection.execute(query, (first,)).fetchall()
        for expected, (number, data, crc) in enumerate(rows, first):
            if number != expected or not isinstance(data, bytes) or crc32(data) != crc:
                raise ValueError(f"{self._name} is damaged, at row {expected} of its {table}")
        return [data for _, data, _ in rows]

    def _put(self, table: str, first: int, rows: Iterable[bytes]) -> None:
        values = ((number, data, crc32(data)) for number, data in enumerate(rows, first))
        self._connection.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?)", values)


def _pieces(data: bytes, size: int) -> Iterable[bytes]:
    return (data[start : start + size] for start in range(0, len(data), size))


def refuse_foreign_log(path: Path) -> None:
    """Only format 1 has a write-ahead log, but SQLite would mix one into any file beside it."""
    log = Path(f"{path}-wal")
    if not log.exists():
        return
    main_file_alone = "mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(connect(path, main_file_alone)) as connection:
        # Another process may have migrated the file since the log was seen.
        if Tables(connection, path).version() > 1 and log.exists():
            raise ValueError(
                f"{log} does not belong to {path.name}, whose format has no such file. It may be "
                "left from a search that was replaced: move it away"
            )
