"""From any source to its filtered rows, as numbers and arm labels."""

import os
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.cells import NumberReader, filter_key, label, plain
from manyarms.tables.delimited import scan_delimited
from manyarms.tables.frames import scan_columns, scan_parquet, scan_workbook
from manyarms.tables.layout import Block, Cells, Origin, Scan
from manyarms.tables.totals import says_total

MAX_FILE_BYTES = 2 * 2**30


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
    origin, blocks, continental = _scan(source, wanted, len(numeric))
    reader = NumberReader(origin, doubt_points=whole or continental)
    allowed = [set(map(filter_key, values)) for values in where.values()]
    codes: dict[str, int] = {"": -1}
    parts = []
    filtered = False
    for block in blocks:
        filtered |= bool(where) and len(block.lines) > 0
        lines, columns, first = _filter(block, allowed)
        lines = np.asarray(lines, dtype=np.int64)
        numbers = np.column_stack(
            [reader.read(cells, lines, name) for name, cells in zip(numeric, columns, strict=False)]
        )
        filled = ~np.isnan(numbers).all(axis=1)
        arms = np.zeros(len(lines), np.int64)
        if arm is not None:
            arms = _each(
                lambda cell: codes.setdefault(label(cell), len(codes) - 1), columns[len(numeric)]
            ).astype(np.int64)
            filled |= arms >= 0
        elif not filled.all():
            filled |= _each(label, first) != ""
        parts.append((lines[filled], numbers[filled], arms[filled], says_total(first)[filled]))
    reader.finish()
    if not any(len(part[0]) for part in parts):
        asked = " and ".join(f"{name} = {' or '.join(values)}" for name, values in where.items())
        raise origin.error(f"no row has {asked:.200}" if filtered else "there are no rows of data")
    lines, numbers, arms, titled = map(np.concatenate, zip(*parts, strict=True))
    if arm is None:
        return Rows(origin, lines, numbers, np.arange(len(lines)), None, titled)
    names = list(codes)[1:]
    titled |= says_total([*names, ""])[arms]
    return Rows(origin, lines, numbers, arms, names, titled)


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
    return scan_delimited(path, wanted, numeric)


def _each(function: Callable[[object], Any], cells: Cells) -> NDArray[Any]:
    """Apply ``function`` to every cell, calling it once per distinct cell and in their order."""
    objects = plain(cells)
    known = {cell: function(cell) for cell in dict.fromkeys(objects)}
    return np.array(list(map(known.__getitem__, objects)))


def _filter(block: Block, allowed: Sequence[set[Any]]) -> Block:
    """The rows whose last cells are among the allowed values."""
    if not allowed:
        return block
    keep = np.ones(len(block.lines), bool)
    for cells, keys in zip(block.columns[-len(allowed) :], allowed, strict=True):
        keep &= _each(lambda cell, keys=keys: filter_key(cell) in keys, cells).astype(bool)  # type: ignore[misc]

    def kept(cells: Cells) -> Cells:
        return (
            cells[keep] if isinstance(cells, np.ndarray) else list(compress(cells, keep.tolist()))
        )

    return Block(kept(block.lines), list(map(kept, block.columns)), kept(block.first))
