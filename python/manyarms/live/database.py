"""An SQLite file that threads and processes share: its connection, its locks and its errors."""

import errno
import os
import sqlite3
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from manyarms.live.connections import connect
from manyarms.live.journals import refuse_foreign_journal

T = TypeVar("T")

#: Seconds to wait for a lock that another process holds.
PATIENCE = 60.0
#: Deleting the rollback journal is what commits, and FULL does not flush that step to the disk.
SYNCHRONOUS = "EXTRA"
#: Connecting for each call is slower, but Windows cannot move or delete an open file.
STAYS_OPEN = os.name != "nt"


class Database:
    """It connects when it is used. The caller keeps threads apart."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self._create = create
        self._connection: sqlite3.Connection | None = None
        if path.exists() and not path.is_file():
            raise OSError(errno.EINVAL, "not a regular file", str(path))
        if not path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "its folder does not exist", str(path))

    def transact(self, work: Callable[[sqlite3.Connection], T], *, write: bool) -> T:
        """All of ``work`` or none. What it wrote is on the disk when this returns."""

        def attempt(connection: sqlite3.Connection) -> T:
            with connection:
                # A writer waits for readers first, so that its commit cannot be turned away.
                connection.execute("BEGIN EXCLUSIVE" if write else "BEGIN")
                return work(connection)

        return self._retry_while_locked(attempt)

    def leave_wal_mode(self) -> None:
        """Move a write-ahead log into the main file. This waits until nobody else has it open."""
        self._retry_while_locked(lambda db: db.execute("PRAGMA journal_mode=DELETE").fetchall())

    def close(self) -> None:
        if self._connection is not None:
            self._connection = None
            self._disconnect()

    def _retry_while_locked(self, attempt: Callable[[sqlite3.Connection], T]) -> T:
        if self._connection is not None and self._connection.in_transaction:
            raise RuntimeError(f"{self.path} cannot be used in the middle of another call on it")
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return attempt(self._connection or self._connect())
            except sqlite3.Error as error:
                self.close()
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
                # SQLite refuses to write to a file that was deleted or replaced. Look again.
                again = (
                    code & 0xFF == sqlite3.SQLITE_BUSY or code == sqlite3.SQLITE_READONLY_DBMOVED
                )
                if not again or time.monotonic() > deadline:
                    raise self._explain(code & 0xFF, error) from None
            finally:
                if not STAYS_OPEN:
                    self.close()
            # Waiting here, and not in SQLite, lets Ctrl-C in and gives all waiters equal chances.
            time.sleep(0.001)

    def _connect(self) -> sqlite3.Connection:
        refuse_foreign_journal(self.path)
        connection = connect(self.path, "mode=rwc" if self._create else "mode=rw")
        self._create = False
        self._disconnect = weakref.finalize(self, connection.close)
        self._disconnect.atexit = False  # a thread may still be using it
        try:
            connection.execute(f"PRAGMA synchronous={SYNCHRONOUS}")
            connection.execute("PRAGMA fullfsync=ON")  # macOS stops at the disk's cache without it
            # The file is then written only in a commit, when the journal is sure to have page 1.
            connection.execute("PRAGMA cache_spill=OFF")
        except BaseException:
            self._disconnect()
            raise
        self._connection = connection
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
            case sqlite3.SQLITE_READONLY:
                return read_only(self.path)
        return OSError(errno.EIO, str(error), name)


def read_only(path: Path) -> PermissionError:
    return PermissionError(errno.EACCES, "the search or its folder is read-only", str(path))
