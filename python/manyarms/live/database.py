"""An SQLite file that threads and processes share: its connection, its locks and its errors."""

import errno
import os
import sqlite3
import time
import weakref
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from manyarms._core import Block

#: Seconds to wait for a lock that another process holds.
PATIENCE = 60.0
#: Deleting the rollback journal is what commits, and FULL does not flush that step to the disk.
SYNCHRONOUS = "EXTRA"
#: Connecting for each call is slower, but Windows cannot move or delete an open file.
STAYS_OPEN = os.name != "nt"

#: How a rollback journal's copy of page 1 begins: its number, and then the database's header.
_FIRST_PAGE = b"\0\0\0\1SQLite format 3\0"
_COMMITS = slice(24, 28)  # in the database's header
_FORMER_PAGES = slice(16, 20)  # in the rollback journal's header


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

    def transaction(self) -> "Block[sqlite3.Connection]":
        """All of the block's changes or none. They are on the disk when it ends."""
        # A writer waits for readers first, so that its commit cannot be turned away.
        return Block(self._locked("BEGIN EXCLUSIVE"))

    def reading(self) -> "Block[sqlite3.Connection]":
        # SQLite takes the lock with the first read.
        return Block(self._locked("BEGIN", "PRAGMA user_version"))

    def leave_wal_mode(self) -> None:
        """Move a write-ahead log into the main file. This waits until nobody else has it open."""
        with Block(self._locked("PRAGMA journal_mode=DELETE")):
            pass

    def close(self) -> None:
        if self._connection is not None:
            self._connection = None
            self._disconnect()

    def _locked(self, *statements: str) -> Generator[sqlite3.Connection, None, None]:
        """A block that begins with the statements, once no other process keeps them out."""
        if self._connection is not None and self._connection.in_transaction:
            raise RuntimeError(f"{self.path} cannot be used in the middle of another call on it")
        deadline = time.monotonic() + PATIENCE
        try:
            while (connection := self._attempt(statements, deadline)) is None:
                # Waiting here, and not in SQLite, lets Ctrl-C in and gives waiters equal chances.
                time.sleep(0.001)
            yield connection
            connection.commit()
        except BaseException as error:
            self.close()  # which rolls back
            if isinstance(error, sqlite3.Error):
                raise self._explain(error) from None
            raise
        if not STAYS_OPEN:
            self.close()

    def _attempt(self, statements: tuple[str, ...], deadline: float) -> sqlite3.Connection | None:
        try:
            connection = self._connection or self._connect()
            for statement in statements:
                connection.execute(statement).fetchall()
        except sqlite3.Error as error:
            if _code(error) & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            self.close()
            return None
        return connection

    def _connect(self) -> sqlite3.Connection:
        _refuse_foreign_rollback(self.path)
        connection = connect(self.path, "mode=rwc" if self._create else "mode=rw")
        self._disconnect = weakref.finalize(self, connection.close)
        self._disconnect.atexit = False  # a thread may still be using it
        self._connection, self._create = connection, False
        connection.execute(f"PRAGMA synchronous={SYNCHRONOUS}")
        connection.execute("PRAGMA fullfsync=ON")  # macOS stops at the disk's cache without it
        # The file is then written only in a commit, when the rollback journal has page 1.
        connection.execute("PRAGMA cache_spill=OFF")
        return connection

    def _explain(self, error: sqlite3.Error) -> Exception:
        name, moved = str(self.path), _code(error) == sqlite3.SQLITE_READONLY_DBMOVED
        match _code(error) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return ValueError(f"{name} is not a manyarms search")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR | sqlite3.SQLITE_CONSTRAINT:
                return ValueError(f"{name} is damaged: {error}")
            case sqlite3.SQLITE_BUSY:
                return TimeoutError(errno.ETIMEDOUT, f"locked for over {PATIENCE:g} seconds", name)
            case sqlite3.SQLITE_FULL:
                return OSError(errno.ENOSPC, str(error), name)
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY if not (
                self._create or self.path.exists()
            ):
                return FileNotFoundError(errno.ENOENT, "there is no such search", name)
            case sqlite3.SQLITE_READONLY:
                return replaced(self.path) if moved else read_only(self.path)
        return OSError(errno.EIO, str(error), name)


def connect(path: Path, options: str) -> sqlite3.Connection:
    """It never waits for a lock, and begins no transaction by itself."""
    # With its slashes escaped, a network share is a path. As a URI's host, SQLite would refuse it.
    address = f"file:{quote(os.fsencode(path), safe='')}?{options}"
    return sqlite3.connect(
        address, uri=True, timeout=0, isolation_level=None, check_same_thread=False
    )


def is_empty(path: Path) -> bool:
    """On a Mac's FAT drive, SQLite writes an S into any empty file that it opens."""
    return not path.exists() or (path.stat().st_size <= 1 and path.read_bytes() in (b"", b"S"))


def read_error(path: Path) -> int:
    """SQLite's code for why the file cannot be read just now, or 0. This changes nothing."""
    try:
        with closing(connect(path, "mode=ro")) as reader:
            reader.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return _code(error)
    return 0


def read_only(path: Path) -> PermissionError:
    return PermissionError(errno.EACCES, "the search or its folder is read-only", str(path))


def replaced(path: Path) -> ValueError:
    return ValueError(f"{path} was replaced while in use: open it again")


def _code(error: sqlite3.Error) -> int:
    """Python's own errors, such as for text that is not UTF-8, have none."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)


def _refuse_foreign_rollback(path: Path) -> None:
    """Keep what a crash left from being rolled back into a backup that was restored.

    SQLite takes any ``-journal`` file for that of the database beside it, and would overwrite the
    backup's pages. A database has had as many commits as its own such file says, or one more.
    """
    rollback = Path(f"{path}-journal")
    if not (saved := _contents(rollback)) or read_error(path) != sqlite3.SQLITE_READONLY_ROLLBACK:
        return
    if (page := saved.find(_FIRST_PAGE)) >= 0:
        before = int.from_bytes(saved[page + 4 :][_COMMITS])
    elif int.from_bytes(saved[_FORMER_PAGES]) == 0:
        before = 0
    else:  # another program wrote it, and had not yet come to page 1
        return
    # Except on Windows, closing it would release the locks that other threads have on the file.
    with open(os.open(path, os.O_RDONLY), "rb", closefd=os.name == "nt") as file:
        now = int.from_bytes(file.read(_COMMITS.stop)[_COMMITS])
    # Another process may have rolled it back and gone on in the meantime.
    if (now - before) % 2**32 > 1 and _contents(rollback) == saved:
        raise ValueError(
            f"{rollback} does not belong to {path.name}. It may be left from a search that was "
            "replaced: move it away"
        )


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
