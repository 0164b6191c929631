"""The wanted columns of each kind of source: frames, mappings, Parquet, workbooks and text."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from manyarms._util import memory
from manyarms._util.extras import require
from manyarms.tables.arrays import as_arrow
from manyarms.tables.delimited import read_delimited
from manyarms.tables.files import damage, open_file, read_text
from manyarms.tables.header import HEADER_LINES, check_header, find_header, locate
from manyarms.tables.labels import fold
from manyarms.tables.records import read_records
from manyarms.tables.request import Request
from manyarms.tables.rows import Cells, Origin, Positions
from manyarms.tables.workbook import read_sheets

MAX_ROWS = 10**8


def read_cells(source: Any, request: Request) -> Cells:
    if not isinstance(source, str | os.PathLike):
        return _frame(source, request)
    file, suffix = open_file(path := Path(source))
    with file:
        if suffix in (".parquet", ".pq"):
            return _parquet(file, request, Origin(path.name))
        if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            return _workbook(file.read(), request, Origin(path.name))
        data, encoding = read_text(file, request, origin := Origin(path.name, "line"))
    read = read_records if suffix in (".jsonl", ".ndjson", ".json") else read_delimited
    return read(data, encoding, request, origin)


def check_size(rows: int, origin: Origin) -> None:
    if rows > MAX_ROWS:
        raise origin.error(f"more than the limit of {MAX_ROWS:,} rows; sum them into counts")


def _cells(origin: Origin, positions: Positions, columns: Mapping[int, Any], top: int = 0) -> Cells:
    arrays = {i: as_arrow(columns[i], numeric=i in positions.numeric) for i in positions.all}
    return Cells(origin, positions, arrays, lambda row: top + 1 + row)


def _frame(source: Any, request: Request) -> Cells:
    if isinstance(source, Mapping):
        header, columns = list(source), list(source.values())
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        header, columns = list(source.columns), [column for _, column in source.items()]
        # A pandas index is more columns. Where it is not wanted, its text can still label a total.
        for level, name in enumerate(source.index.names):
            wanted = name not in header and fold(name) in map(fold, request.wanted)
            index = source.index.get_level_values(level)
            if wanted or index.dtype.kind != "i" or "" in request.wanted:
                header.append(name if wanted else "")
                columns.append(index)
    elif hasattr(source, "columns"):
        header = list(getattr(source, "column_names", None) or source.columns)
        columns = [source[name] for name in header]
    else:
        kind = type(source).__name__
        raise TypeError(f"source must be a path, a data frame or a mapping of columns, not {kind}")
    positions = locate(header, request, origin := Origin("the table"))
    flat = {i: _flat(columns[i]) for i in positions.all}
    wanted_columns = [*positions.numeric, *positions.arm, *positions.where]
    for i in wanted_columns:
        if flat[i] is None:
            raise TypeError(f"column {header[i]!r} must be a flat sequence of cells")
    longest = max(wanted_columns, key=lambda i: len(flat[i]))
    size = len(flat[longest])
    for i in wanted_columns:
        if lacking := size - len(flat[i]):
            if request.layout != "columns" or request.where:
                problem = f"{len(flat[i])} rows, but {header[longest]!r} has {size}"
                raise origin.error(problem, column=header[i])
            flat[i] = [*as_arrow(flat[i], numeric=True).to_pylist(), *[None] * lacking]
    beside = [i for i in positions.beside if flat[i] is not None and len(flat[i]) == size]
    return _cells(origin, positions._replace(beside=beside), flat)


def _flat(column: Any) -> Any:
    """A list, a NumPy array or an Arrow array with the column's cells, or None if it has none."""
    if isinstance(column, list | tuple | range | pa.Array | pa.ChunkedArray):
        return column
    if isinstance(column, np.ma.MaskedArray):
        return column.tolist() if column.ndim == 1 else None
    # NumPy would turn integers with a missing value into floats, which merges long identifiers.
    if hasattr(column, "isna") and not isinstance(column.dtype, np.dtype):
        with suppress(pa.ArrowException, OverflowError):  # Categories may be of several types.
            if "extension" not in str((array := pa.array(column)).type):  # a period or an interval
                return array
        return column.tolist()
    if hasattr(column, "__arrow_c_stream__") and not hasattr(column, "isna"):
        return pa.chunked_array(column)
    array = np.asarray(column)
    return array if array.ndim == 1 else None


def _parquet(file: Any, request: Request, origin: Origin) -> Cells:
    from pyarrow.parquet import ParquetFile

    with damage(origin, "Parquet file"):
        parquet = ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
        empty, size = parquet.schema_arrow.empty_table(), parquet.metadata.num_rows
    names, wanted = _unnested(empty).column_names, set(map(fold, request.wanted))
    names += [name for name in empty.column_names if name not in names and fold(name) in wanted]
    # pandas stores an index that has no name as a column.
    header = ["" if name.startswith("__index_level_") else name for name in names]
    positions = locate(header, request, origin)
    check_size(0 if request.where else size, origin)
    memory.room_after({f"reading {origin.title}": 16 * size * len(positions.all)})
    with damage(origin, "Parquet file"):
        table = parquet.read([names[i] for i in positions.all], use_threads=False)
        table.validate(full=True)
        by_name = {name: t[name] for t in (_unnested(table), table) for name in t.column_names}
        return _cells(origin, positions, {i: by_name[names[i]] for i in positions.all})


def _unnested(table: Any) -> Any:
    """With a column for each field of a struct, under a dotted name."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _workbook(data: bytes, request: Request, book: Origin) -> Cells:
    """From the one sheet that has the wanted columns."""
    require("python_calamine", "frames")
    with damage(book, "workbook"):
        sheets = read_sheets(data)
    headers = sorted(
        (*find_header(rows, request), name)
        for name, (rows, _) in sheets.items()
        if any(str(cell).strip() for row in rows[:HEADER_LINES] for cell in row)
    )
    if not headers:
        raise book.error("the workbook is empty")
    if len(fitting := sorted(name for missing, _, name in headers if not missing)) > 1:
        raise book.error(f"the sheets {fitting} all have these columns; pass one as a data frame")
    missing, index, name = headers[0]
    origin, (rows, merged) = Origin(f"{book.title}, sheet {name!r}"), sheets[name]
    if not missing:
        check_header(rows, index, request, origin)
    positions, top = locate(rows[index], request, origin, index + 1), index + request.header
    for (first, column), (last, _) in merged:  # A label that spans rows belongs to each.
        if column in positions.arm + positions.where and first >= top:
            for below in range(first + 1, min(last + 1, len(rows))):
                if rows[below][column] not in ("", rows[first][column]):
                    break  # In an .ods file, pandas writes spans that run over the next labels.
                rows[below][column] = rows[first][column]
    columns = {i: [None if row[i] == "" else row[i] for row in rows[top:]] for i in positions.all}
    return _cells(origin, positions, columns, top)
