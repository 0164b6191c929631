"""Keeping only the rows that ``where=`` asks for."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.cells import each, filter_key, label, other_keys
from manyarms.tables.layout import Block, Cells, Origin

_OUT, _IN, _UNSURE = range(3)


class RowFilter:
    """Filters blocks whose last columns are those of ``where``, in its order."""

    def __init__(
        self, where: Mapping[str, Sequence[str]], origin: Origin, *, doubt_points: bool
    ) -> None:
        self._where = where
        self._keys = {name: set(map(filter_key, values)) for name, values in where.items()}
        self._origin = origin
        self._doubt_points = doubt_points
        self._first_row = ""
        self._matched = False

    def apply(self, block: Block) -> Block:
        """The rows of the block that have an allowed value in every filtered column."""
        if not self._where or not len(block.lines):
            return block
        columns = dict(zip(self._where, block.columns[-len(self._where) :], strict=True))
        keep = np.all([self._matches(*column, block.lines) for column in columns.items()], axis=0)
        self._matched |= bool(keep.any())
        self._first_row = self._first_row or ", ".join(repr(label(c[0])) for c in columns.values())

        def kept(cells: Cells) -> Cells:
            if isinstance(cells, np.ndarray):
                return cells[keep]
            return list(compress(cells, keep.tolist()))

        return Block(kept(block.lines), list(map(kept, block.columns)), kept(block.first))

    def finish(self) -> None:
        """Refuse a filter that left nothing."""
        if self._first_row and not self._matched:
            asked = " and ".join(f"{k} = {' or '.join(v)}" for k, v in self._where.items())
            raise self._origin.error(
                f"no row has {asked:.200}; the first has {self._first_row:.200}"
            )

    def _matches(self, column: str, cells: Cells, lines: Cells) -> NDArray[np.bool_]:
        keys = self._keys[column]

        @cache
        def judge(cell: object) -> int:
            if filter_key(cell) in keys:
                return _IN
            return _UNSURE if keys & other_keys(cell, doubt_points=self._doubt_points) else _OUT

        verdicts = each(judge, cells, np.int8)
        if verdicts.max() == _UNSURE:
            row = int(verdicts.argmax())
            problem = f"{str(cells[row])!r} may or may not match; give it to where= as this text"
            raise self._origin.error(problem, lines[row], column)
        return verdicts.astype(bool)
