"""An SQLite file that threads and processes share: its connection, its locks and its errors."""

import errno
import sqlite3
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

#: Seconds to wait for a lock that another process holds.
PATIENCE = 60.0
#: Changes that come within this many seconds of a flush to disk wait for the next one.
FLUSH_INTERVAL = 0.1


class Database:
    """It connects when it is used. The caller keeps threads apart."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._create = create
        self._names = str(path), f"{path}-wal"
        self._connection: sqlite3.Connection | None = None
        self._inodes: list[int | None] = []
        self._flushed = -FLUSH_INTERVAL
        if path.exists() and not path.is_file():
            raise OSError(errno.EINVAL, "not a regular file", str(path))
        if not path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "its folder does not exist", str(path))

    def transact(self, work: Callable[[sqlite3.Connection], T], *, write: bool) -> T:
        """All of ``work`` or none. While the file is locked, it is rolled back and tried again."""

        def attempt(connection: sqlite3.Connection) -> T:
            with connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                return work(connection)

        return self._patiently(attempt)

    def use_log(self) -> None:
        """With a write-ahead log, a commit outlasts its process without waiting for the disk."""
        self._patiently(lambda connection: connection.execute("PRAGMA journal_mode=WAL").fetchall())

    def flush(self) -> None:
        """Move the log into the main file, on disk. A failure loses nothing: the log remains."""
        if self._connection is None or time.monotonic() < self._flushed + FLUSH_INTERVAL:
            return
        with suppress(sqlite3.Error):
            [(busy, logged, moved)] = self._connection.execute("PRAGMA wal_checkpoint").fetchall()
            if not busy and moved == logged:
                self._flushed = time.monotonic()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            self._finalizer.detach()
            connection.close()

    def _patiently(self, attempt: Callable[[sqlite3.Connection], T]) -> T:
        if self._connection is not None and self._connection.in_transaction:
            raise RuntimeError(f"{self.path} cannot be used in the middle of another call on it")
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return attempt(self._connect())
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise self._explain(code, error) from None
            # Waiting here, and not in SQLite, lets Ctrl-C in and gives all waiters equal chances.
            time.sleep(0.001)

    def _connect(self) -> sqlite3.Connection:
        # SQLite would go on writing to a file that was deleted or replaced, where nobody looks.
        if self._connection is not None and self._inodes == list(map(_inode, self._names)):
            return self._connection
        self.close()
        address = f"{self.path.as_uri()}?mode={'rwc' if self._create else 'rw'}"
        connection = sqlite3.connect(
            address, uri=True, timeout=0, isolation_level=None, check_same_thread=False
        )
        self._create = False
        self._finalizer = weakref.finalize(self, connection.close)
        self._finalizer.atexit = False  # at exit the store closes it, under its lock
        self._connection, self._inodes = connection, []
        connection.execute("PRAGMA synchronous=NORMAL")
        connection.execute("PRAGMA schema_version").fetchall()  # opens the log
        self._inodes = list(map(_inode, self._names))
        return connection

    def _explain(self, code: int, error: sqlite3.Error) -> Exception:
        name = str(self.path)
        match code:
            case sqlite3.SQLITE_NOTADB:
                return ValueError(f"{name} is not a manyarms search")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR | sqlite3.SQLITE_CONSTRAINT:
                return ValueError(f"{name} is damaged: {error}")
            case sqlite3.SQLITE_BUSY:
                return TimeoutError(errno.ETIMEDOUT, f"locked for over {PATIENCE:g} seconds", name)
            case sqlite3.SQLITE_FULL:
                return OSError(errno.ENOSPC, str(error), name)
            case sqlite3.SQLITE_CANTOPEN if not self._create and not self.path.exists():
                return FileNotFoundError(errno.ENOENT, "there is no such search", name)
        return OSError(errno.EIO, str(error), name)


def _inode(name: str) -> int | None:
    try:
        return Path(name).stat().st_ino
    except OSError:
        return None
