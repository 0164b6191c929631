"""The tables of a stored search, which docs/formats.md describes, and their migration."""

import json
import sqlite3
import struct
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from zlib import crc32

import numpy as np

from manyarms.live.connections import connect
from manyarms.live.state import EVENT

APPLICATION_ID = int.from_bytes(b"mArm")
VERSION = 2

#: Events to a row, which then fills a page. A row for each would be ten times slower to read.
BLOCK = 165
_TABLES = ("settings", "candidates", "events")

_EVENT_1 = np.dtype(EVENT.descr[:3])
_BLOCK_1 = 250
_SET_LIFETIME = 13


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

    def events(self, first_row: int, row_size: int = BLOCK * EVENT.itemsize) -> bytes:
        rows = self._get("events", first_row)
        if any(len(row) != row_size for row in rows[:-1]):
            raise ValueError(f"{self._name} is damaged: a row of its events is cut short")
        return b"".join(rows)

    def candidates(self, first: int) -> list[str]:
        return [row.decode("latin-1") for row in self._get("candidates", first)]

    def put_events(self, first_row: int, events: bytes) -> None:
        size = BLOCK * EVENT.itemsize
        self._put(
            "events", first_row, (events[at : at + size] for at in range(0, len(events), size))
        )

    def put_candidates(self, first: int, texts: Iterable[str]) -> None:
        self._put("candidates", first, map(str.encode, texts))

    def migrate(self) -> None:
        """Turn format 1 into format 2. Its events gain a detail of 0, and it has no seed."""
        stored, events = self.settings(), self.events(0, _BLOCK_1 * _EVENT_1.itemsize)
        try:
            settings = json.loads(stored) | {"policy_revision": 1, "seed": None}
            lifetime = settings.pop("expire_after")
            first = b"" if lifetime is None else struct.pack("<IIdQ", _SET_LIFETIME, 0, lifetime, 0)
            old = np.frombuffer(events, _EVENT_1)
        except (ValueError, TypeError, KeyError, RecursionError, struct.error) as error:
            raise ValueError(f"{self._name} is damaged: {error}") from None
        new = np.zeros(len(old), EVENT)
        new[["kind", "subject", "value"]] = old
        self._connection.execute("DELETE FROM events")
        self.put_events(0, first + new.tobytes())
        self._put("settings", 0, [json.dumps(settings).encode()])
        self._connection.execute(f"PRAGMA user_version = {VERSION}")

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
