"""What one cell means: a label, a value to filter by, or a number."""

import math
import re
import unicodedata
from collections.abc import Callable, Hashable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.layout import Cells, Origin

NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,4})?")
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a fraction, or thousands
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:[., ']\d{3})+")
_WHOLE = re.compile(r"(-?\d+)\.0+")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MISSING = {"<NA>", "NaT", "NaN", "-NaN", "sNaN", "-sNaN"}  # as pandas and Decimal print them
_TRUTH = {"true": "1", "false": "0"}


def plain(cells: Cells) -> list[object]:
    """The cells as Python objects that can be hashed."""
    if isinstance(cells, np.ndarray):
        # tolist() would turn dates into integers, and show a float32's 0.1 as 0.10000000149.
        if cells.dtype.kind in "Mm" or cells.dtype == np.float32:
            cells = np.where(np.isnan(cells), "", cells.astype(str))
        cells = cells.tolist()
    if set(map(type, cells)) <= {str, float, int, bool, type(None)}:
        return list(cells)
    return list(map(_plain_cell, cells))


def _plain_cell(cell: object) -> object:
    if isinstance(cell, str | int):
        return cell
    if (text := str(cell)) in _MISSING:
        return None
    return cell if isinstance(cell, Hashable) else text


def each(function: Callable[[object], Any], cells: Cells, dtype: type) -> NDArray[Any]:
    """Apply ``function`` to every cell, in order."""
    return np.fromiter(map(function, plain(cells)), dtype, len(cells))


def label(cell: object) -> str:
    """A cell as text, the same whether a program stored 14, 14.0 or " 14". Empty if missing."""
    if cell is None or (isinstance(cell, float | np.floating) and math.isnan(cell)):
        return ""
    if type(cell) is int:
        return str(Decimal(cell))  # str() alone refuses a very long one
    text = " ".join(unicodedata.normalize("NFC", str(cell)).translate(_FULL_WIDTH).split())
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def filter_key(cell: object) -> str | Decimal:
    """Equal for cells that a filter takes for the same value."""
    text = label(cell)
    text = _TRUTH.get(text.lower(), text)
    if NUMBER.fullmatch(text) and not ("," in text and EITHER_WAY.fullmatch(text)):
        return Decimal(text.replace(",", "."))
    return text


def other_keys(cell: object, *, doubt_points: bool) -> set[str | Decimal]:
    """What else a number such as ``2,000`` may mean to a filter."""
    text = " ".join(cell.split()) if isinstance(cell, str) else ""
    if not _THOUSANDS.fullmatch(text) or ("." in text and not doubt_points):
        return set()
    return {filter_key(re.sub(r"[., ']", "", text)), filter_key(text.replace(",", "."))}


class NumberReader:
    """Reads the numbers of one table, which has one decimal mark.

    ``1,250`` is read as a fraction, but only on trust: `finish` refuses it unless some other
    cell, such as ``0,5``, has shown that the comma is the decimal mark. With ``doubt_points`` the
    same goes for ``1.250``.
    """

    def __init__(self, origin: Origin, *, doubt_points: bool) -> None:
        self._origin = origin
        self._doubted = ",." if doubt_points else ","
        self._seen: dict[str, tuple[str, int, str]] = {}  # each mark's first text, line and column
        self._proven = ""

    def read(self, cells: Cells, lines: NDArray[np.int64], column: str) -> NDArray[np.float64]:
        """Finite numbers, with NaN for empty cells."""
        if (
            isinstance(cells, np.ndarray)
            and cells.dtype.kind in "biuf"
            and not np.isinf(cells).any()
        ):
            return cells.astype(np.float64)
        objects = plain(cells)
        if self._proven == ".":  # Nothing is left to learn, and float() is five times as fast.
            with suppress(TypeError, ValueError):
                if "_" not in "".join(objects):  # type: ignore[arg-type]
                    values = np.array(list(map(float, objects)))  # type: ignore[arg-type]
                    if np.isfinite(values).all():
                        return values
        first_lines = dict(zip(reversed(objects), reversed(lines.tolist()), strict=True))
        known = {
            cell: self._one(cell, first_lines[cell], column) for cell in dict.fromkeys(objects)
        }
        return np.array(list(map(known.__getitem__, objects)), dtype=np.float64)

    def finish(self) -> None:
        """Refuse a number that could still be read in two ways."""
        for mark, (text, line, column) in self._seen.items():
            if mark != self._proven:
                if EITHER_WAY.fullmatch(text):
                    readings = f"{text.replace(mark, '')} or {float(text.replace(',', '.')):g}"
                    problem = f"{text!r} may mean {readings}; write the one that is meant"
                else:
                    other, other_line, _ = self._seen[self._proven]
                    problem = (
                        f"{text[:40]!r} has another decimal mark than {other[:40]!r} "
                        f"in {self._origin.unit} {other_line}"
                    )
                raise self._origin.error(problem, line, column)

    def _one(self, cell: object, line: int, column: str) -> float:
        if isinstance(cell, str):
            text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        else:
            text = label(cell)
        if not text:
            return math.nan
        text = _TRUTH.get(text.lower(), text)
        if not NUMBER.fullmatch(text):
            problem = "is not a number"
            if _THOUSANDS.match(text) and text[-1].isdigit():
                problem = "has thousands separators; write it without them"
            raise self._origin.error(f"{text[:40]!r} {problem}", line, column)
        mark = "," if "," in text else "." if "." in text else ""
        if mark and isinstance(cell, str):
            self._seen.setdefault(mark, (text, line, column))
            if not self._proven and not (mark in self._doubted and EITHER_WAY.fullmatch(text)):
                self._proven = mark
        value = float(text.replace(",", "."))
        if math.isinf(value):
            raise self._origin.error(f"{text[:40]!r} is too large", line, column)
        return value
