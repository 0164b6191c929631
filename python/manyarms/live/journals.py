"""Keeps the journal that a crash left from being rolled back into a backup that was restored.

SQLite takes any ``-journal`` file for that of the database beside it. Its pages would overwrite the
backup's, which would then be damaged or hold a mixture. The offsets are those of SQLite's file
format.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from manyarms.live.connections import connect

#: How a journal's copy of page 1 begins: with its number, and then with the database's header.
_FIRST_PAGE = b"\0\0\0\1SQLite format 3\0"
_COMMITS = slice(24, 28)  # in the database's header
_FORMER_PAGES = slice(16, 20)  # in the journal's


def refuse_foreign_journal(path: Path) -> None:
    """A database has had as many commits as its own journal says, or one more."""
    journal = Path(f"{path}-journal")
    if not (saved := _contents(journal)) or not _awaits_rollback(path):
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
    if (now - before) % 2**32 > 1 and _contents(journal) == saved:
        raise ValueError(
            f"{journal} does not belong to {path.name}. It may be left from a search that was "
            "replaced: move it away"
        )


def _contents(journal: Path) -> bytes:
    try:
        return journal.read_bytes()
    except OSError:
        return b""


def _awaits_rollback(path: Path) -> bool:
    """A connection that cannot write says so, and changes nothing."""
    try:
        with closing(connect(path, "mode=ro")) as reader:
            reader.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_READONLY_ROLLBACK
    return False
