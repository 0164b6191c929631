"""Files that appear whole or not at all."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

#: Matches what `replacing` leaves behind when its process is killed.
UNFINISHED = ".manyarms-*.partial"


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` once it is safely on disk, with its mode."""
    with _target(path) as target:
        draft = _draft(target)
        try:
            # A private file must not be readable by others even while its draft is written.
            draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            with draft.open("wb") as file:
                with suppress(OSError):  # it is a new file, or the file system has no modes
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                _flush(file.fileno())
            _put_in_place(draft, target)
            _flush_folder(target.parent)
        finally:
            draft.unlink(missing_ok=True)


def check_writable(path: PathLike) -> None:
    """Fail now if `replacing` would fail after the work."""
    with _target(path) as target:
        draft = _draft(target)
        draft.touch()
        draft.unlink()
        if os.name == "nt" and target.exists():
            target.replace(target)  # which fails while another program has it open


def _put_in_place(draft: Path, target: Path) -> None:
    """If the target cannot be replaced, the work is kept beside it."""
    try:
        draft.replace(target)
    except OSError as error:
        kept = draft.rename(target.with_stem(f"{target.stem}-{os.urandom(4).hex()}"))
        raise OSError(error.errno, f"{error.strerror}; it was saved as {kept.name}") from None


def _flush(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync stops at the disk's own cache
        import fcntl

        with suppress(OSError):  # some file systems cannot do more
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _flush_folder(folder: Path) -> None:
    """A rename survives a power cut only once its folder has been flushed."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows cannot open a folder, nor can anyone a write-only one
        return
    try:
        _flush(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems
            raise
    finally:
        os.close(descriptor)


def _draft(target: Path) -> Path:
    return target.with_name(UNFINISHED.replace("*", os.urandom(8).hex()))


@contextmanager
def _target(path: PathLike) -> Iterator[Path]:
    """The file behind any links. Errors name it, and not its draft."""
    try:
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "not a regular file")
        yield target
    except OSError as error:
        raise OSError(error.errno, f"cannot write: {error.strerror or error}", str(path)) from None
