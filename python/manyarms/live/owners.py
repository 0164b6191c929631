"""Shows other processes that a call of `optimize`, the owner of some trials, still runs.

The call holds the lock on an empty file beside the search, which the system releases however the
process ends. A process id would not do, since each container has its own. The lock is SQLite's,
which the forked workers of a pool do not inherit. The caller holds the search's own lock, so that
nobody looks at a file between its making and its locking.
"""

import re
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from manyarms.live.connections import connect


def hold(search: Path, owner: int, until: ExitStack) -> None:
    """Keep the owner alive until the stack closes, and remove the files that killed calls left."""
    file = _lock_file(search, owner)
    until.callback(_remove, file)
    # Where no file can be made, the search cannot be written either, and will say so itself.
    with suppress(OSError, sqlite3.Error):
        lock = until.enter_context(closing(sqlite3.connect(file, isolation_level=None)))
        lock.execute("PRAGMA journal_mode=MEMORY")
        lock.execute("BEGIN EXCLUSIVE")
        for other in search.parent.iterdir():
            if found := re.fullmatch(re.escape(search.name) + "-run-([0-9a-f]{16})", other.name):
                is_alive(search, int(found[1], 16))


def is_alive(search: Path, owner: int) -> bool:
    """This also removes the file of an owner that has ended."""
    file = _lock_file(search, owner)
    try:
        with closing(connect(file, "mode=ro")) as lock:
            lock.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return True
    _remove(file)
    return False


def _lock_file(search: Path, owner: int) -> Path:
    return Path(f"{search}-run-{owner:016x}")


def _remove(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
