"""From a path to its content: unpacked, within the limit on size, and decoded if it is text."""

import codecs
import io
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG
from typing import Any

import chardet
import pyarrow as pa

from manyarms._util import memory
from manyarms.tables.request import Request
from manyarms.tables.rows import Origin

MAX_FILE_BYTES = 2 * 2**30

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_MULTIBYTE = ("cp932", "gb18030", "cp949", "big5hkscs")
_ENCODINGS = [
    *("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", *_MULTIBYTE),
]


def open_file(path: Path) -> tuple[Any, str]:
    """The file, or what it unpacks to, as an Arrow file, and the suffix of that content."""
    origin, suffix, status = Origin(path.name), path.suffix.lower(), path.stat()
    if not S_ISREG(status.st_mode):
        raise Origin(str(path)).error("not a regular file")
    _check_size(status.st_size, origin, "is")
    if suffix not in (*_CODECS, ".xz", ".zip"):
        return pa.OSFile(str(path)), suffix
    size = 0  # The content is measured first, so that a refusal costs no memory.
    with damage(origin, "compressed file"), _unpack(path)[0] as stream:
        while size <= MAX_FILE_BYTES and (piece := stream.read(2**20)):
            size += len(piece)
    _check_size(size, origin, "or more, unpacked, is")
    memory.room_after({f"unpacking {path.name}": size})
    stream, name = _unpack(path)
    with stream:
        return pa.BufferReader(stream.read(size)), Path(name).suffix.lower()


def read_text(file: Any, request: Request, origin: Origin) -> tuple[bytes, str]:
    """The text as UTF-8, each line ending in a line feed, and the encoding that it was in."""
    memory.room_after({f"reading {origin.title}": 3 * file.size()})
    data = file.read()
    encoding = request.encoding or _detect(data)
    try:
        if not (encoding == "utf-8" and data.isascii()):  # That needs neither a check nor a copy.
            if not request.encoding and encoding in _MULTIBYTE:
                _check_guess(data, encoding, request.sep or "|", origin)
            data = data.decode(encoding).removeprefix("\ufeff")
            data = data.encode(errors="backslashreplace")
    except UnicodeDecodeError as error:
        line = len((data[: error.start].decode(encoding, "replace") + ".").encode().splitlines())
        advice = "correct it, or pass the right encoding as encoding="
        raise origin.error(f"not {encoding} text ({error.reason}); {advice}", line) from None
    if b"\r" in data:  # Arrow may cut a block between CR and LF, and then lose the LF.
        data = data.replace(b"\r\n", b"\n")
        data = data.replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n", encoding


def _detect(data: bytes) -> str:
    guess = chardet.detect(
        data,
        max_bytes=1000 if data.isascii() else len(data),  # An accent may lie far down.
        # It would overrule a byte-order mark on account of one bad byte.
        include_encodings=["utf-8"] if data.startswith(codecs.BOM_UTF8) else _ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    return guess if guess and guess != "ascii" else "utf-8"


def _check_guess(data: bytes, encoding: str, sep: str, origin: Origin) -> None:
    """In East Asian code pages, the byte of a digit or of ``|`` can also be part of a character."""
    text = data.decode(encoding)
    for mark in filter(str.isascii, f"{sep}0123456789"):
        if (kept := text.count(mark)) == data.count(byte := mark.encode()):
            continue
        # A mark that stands nowhere on its own, and that some line lacks, separates nothing.
        if kept or all(byte in line for line in io.BytesIO(data) if line.strip()):
            lines = enumerate(data.splitlines(), 1)
            line = next(n for n, x in lines if x.count(byte) != x.decode(encoding).count(mark))
            problem = f"read as {encoding}, which is a guess, a {mark!r} becomes part of a letter"
            advice = "pass the right encoding as encoding=, such as 'cp1252' for Western text"
            raise origin.error(f"{problem}; {advice}", line)


@contextmanager
def damage(origin: Origin, kind: str) -> Iterator[None]:
    """The readers of binary formats report damage under many types of their own."""
    try:
        yield
    except (ImportError, MemoryError, Warning):
        raise
    except Exception as error:
        raise origin.error(f"not a readable {kind} ({error!s:.250})") from error


def _unpack(path: Path) -> tuple[Any, str]:
    """A stream of the one file inside, and its name."""
    if codec := _CODECS.get(path.suffix.lower()):
        return pa.input_stream(path, codec), path.stem
    if path.suffix.lower() == ".xz":  # Arrow has no codec for it.
        return lzma.open(path), path.stem
    with zipfile.ZipFile(path) as archive:
        # Folders do not count, nor the hidden files that macOS adds.
        names = [name for name in archive.namelist() if name.split("/")[-1][:1] not in "."]
        if len(names) != 1:
            raise ValueError(f"it must hold one file, not {len(names)}; unpack one of {names}")
        return archive.open(names[0]), names[0]


def _check_size(size: int, origin: Origin, verb: str) -> None:
    if size > MAX_FILE_BYTES:
        raise origin.error(
            f"{size:,} bytes {verb} past the limit of {MAX_FILE_BYTES / 2**30:g} GiB; "
            "keep only the columns that are needed, or sum the rows into counts"
        )
