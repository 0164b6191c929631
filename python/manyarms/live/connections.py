"""Opens SQLite files by their paths."""

import os
import sqlite3
from pathlib import Path
from urllib.parse import quote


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
