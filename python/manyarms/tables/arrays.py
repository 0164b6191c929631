"""Columns of any kind as Arrow arrays, and searches in their text."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array: TypeAlias = Any  # an Arrow array, whole or in chunks; pyarrow has no type annotations
Mask: TypeAlias = NDArray[np.bool_]

_MISSING_OBJECTS = {"None", "nan", "<NA>", "NaT", "NaN", "-NaN", "sNaN", "-sNaN"}  # as they print


def as_arrow(column: Any, *, numeric: bool) -> Array:
    """A column as numbers, truth values or times if all its cells are such, and else as text."""
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        # Arrow converts a list of mixed types as it sees fit, with loss.
        typed = isinstance(column, np.ndarray) and column.dtype != object
        kinds = set() if typed else set(map(type, column)) - {type(None)}
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            if kinds <= {int, float} or kinds in ({str}, {bool}):
                return as_arrow(pa.array(column, from_pandas=True), numeric=numeric)
        column = pa.array([as_text(cell, numeric=numeric) for cell in column], pa.string())
    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_arrow(column.cast(kind.value_type), numeric=numeric)
    if str(kind) in ("string", "large_string", "string_view", "null"):
        return column.cast(pa.string()).fill_null("")
    if pa.types.is_decimal(kind) and numeric:  # A direct cast may be off in the last bit.
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_()):
        return column
    if is_time(column) and not numeric:
        return column
    return as_arrow(column.to_pylist(), numeric=numeric)


def as_text(cell: object, *, numeric: bool = False) -> str:
    """Any object as text, which is empty if the object stands for a missing value."""
    if isinstance(cell, str):
        return cell.encode(errors="backslashreplace").decode()
    text = str(Decimal(cell) if type(cell) is int else cell)  # str() refuses a very long integer
    if numeric and isinstance(cell, float | np.floating | Decimal) and "." in text:
        # Among text, 1.234 might be read as 1234, but 1234e-3 has one meaning.
        whole, fraction, power = re.split("[.eE]", text + "e0")[:3]
        return f"{whole}{fraction}e{int(power) - len(fraction)}"
    return "" if text in _MISSING_OBJECTS else text


def is_time(column: Array) -> bool:
    return bool(pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type))


def is_text(column: Array) -> bool:
    return bool(column.type == pa.string())


def filled(column: Array) -> Mask:
    """Whether each cell holds more than spaces."""
    if is_text(column):
        return np.array(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
    return ~np.array(column.is_null(nan_is_null=True))


def matching(column: Array, pattern: str) -> Mask:
    """Whether the pattern occurs in each cell. Arrow's expressions run in linear time."""
    return np.array(pc.match_substring_regex(column, pattern), bool)


def joined(chunk: Array) -> bytes:
    """All the text of one chunk, for a search that is faster than one in each cell."""
    if not is_text(chunk) or not len(chunk):
        return b""
    _, offsets, text = chunk.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[chunk.offset, chunk.offset + len(chunk)]]
    return bytes(memoryview(text)[start:stop])


def occurs(column: Array, pattern: str) -> bool:
    """A quick test for a pattern in any cell. It also finds one that runs across two cells."""
    chunks = getattr(column, "chunks", [column])
    return any(matching([joined(chunk).decode()], pattern)[0] for chunk in chunks)
