"""From any source to its filtered rows, as numbers and arm labels."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.cells import NumberReader, each, label
from manyarms.tables.delimited import scan_delimited
from manyarms.tables.filters import RowFilter
from manyarms.tables.frames import scan_columns, scan_parquet, scan_workbook
from manyarms.tables.layout import Origin, Scan
from manyarms.tables.totals import says_total

MAX_FILE_BYTES = 2 * 2**30
MAX_ROWS = 10**8


class Rows(NamedTuple):
    """The rows that passed the filter and are not empty."""

    origin: Origin
    lines: NDArray[np.int64]
    numbers: NDArray[np.float64]  # [row, column], NaN where a cell is empty
    arms: NDArray[np.int64]  # numbered by first appearance
    names: list[str] | None
    titled: NDArray[np.bool_]  # whether the arm's label or the first cell says "Total"


def read_rows(
    source: Any,
    numeric: Sequence[str],
    arm: str | None,
    where: Mapping[str, Sequence[str]],
    *,
    whole: bool,
) -> Rows:
    """Read the ``numeric`` columns, which are counts if ``whole``, and the labels in ``arm``."""
    wanted = [*numeric, *([] if arm is None else [arm]), *where]
    origin, blocks, continental, size = _scan(source, wanted, len(numeric))
    if not where:
        _check_size(size, origin)
    reader = NumberReader(origin, doubt_points=whole or continental)
    row_filter = RowFilter(where, origin, doubt_points=continental)
    codes: dict[str, int] = {"": -1}
    number_of = cache(lambda cell: codes.setdefault(label(cell), len(codes) - 1))
    buffers = [bytearray() for _ in range(4)]  # They grow in place, unlike a list of arrays.
    total = 0
    for lines, columns, first in map(row_filter.apply, blocks):
        _check_size(total := total + len(lines), origin)
        lines = np.asarray(lines, dtype=np.int64)
        numbers = np.column_stack(
            [reader.read(cells, lines, name) for name, cells in zip(numeric, columns, strict=False)]
        )
        filled = ~np.isnan(numbers).all(axis=1)
        arms = np.zeros(len(lines), np.int64)
        if arm is not None:
            arms = each(number_of, columns[len(numeric)], np.int64)
            filled |= arms >= 0
        elif not filled.all():
            filled |= each(lambda cell: label(cell) != "", first, bool)
        for buffer, part in zip(buffers, (lines, numbers, arms, says_total(first)), strict=True):
            buffer += part[filled].tobytes()
    reader.finish()
    row_filter.finish()
    if not buffers[0]:
        raise origin.error("there are no rows of data")
    lines, arms = np.frombuffer(buffers[0], np.int64), np.frombuffer(buffers[2], np.int64)
    numbers = np.frombuffer(buffers[1], np.float64).reshape(len(lines), -1)
    titled = np.frombuffer(buffers[3], bool)
    if arm is None:
        return Rows(origin, lines, numbers, np.arange(len(lines)), None, titled)
    names = list(codes)[1:]
    titled |= says_total([*names, ""])[arms]
    return Rows(origin, lines, numbers, arms, names, titled)


def _check_size(rows: int, origin: Origin) -> None:
    if rows > MAX_ROWS:
        raise origin.error(f"more than the limit of {MAX_ROWS:,} rows; sum them into counts")


def _scan(source: Any, wanted: Sequence[str], numeric: int) -> Scan:
    if not isinstance(source, str | os.PathLike):
        return scan_columns(source, wanted)
    path = Path(source)
    status = path.stat()
    if not S_ISREG(status.st_mode):
        raise Origin(str(path)).error("not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise Origin(path.name).error(
            f"{status.st_size:,} bytes is past the limit of {MAX_FILE_BYTES / 2**30:g} GiB; "
            "keep only the columns that are needed, or sum the rows into counts"
        )
    match path.suffix.lower():
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
            return scan_workbook(path, wanted)
        case ".parquet" | ".pq":
            return scan_parquet(path, wanted)
        case ".gz" | ".zip" | ".bz2" | ".xz" | ".zst":
            raise Origin(path.name).error("the file is compressed; unpack it first")
    return scan_delimited(path, wanted, numeric)
