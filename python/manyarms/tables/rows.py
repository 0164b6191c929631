"""The values that pass from stage to stage."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.arrays import Array, Mask
from manyarms.tables.labels import Labels

SKIP_HINT = "skip_invalid=True (--skip-invalid) leaves such rows out"


class Origin(NamedTuple):
    """A source as messages name it: its title, and its word for a row."""

    title: str
    unit: str = "row"

    def error(self, problem: str, line: int | None = None, column: str | None = None) -> ValueError:
        place = self.title
        if line is not None:
            place += f", {self.unit} {line}"
        if column is not None:
            place += f", column {column!r}"
        return ValueError(" ".join(f"{place}: {problem}".splitlines()))


class Positions(NamedTuple):
    """Where the wanted columns are in a source."""

    numeric: dict[int, str]  # with the name that messages give each
    arm: list[int]
    where: list[int]
    beside: list[int]  # a few others, in which a row of totals may have its label

    @property
    def all(self) -> list[int]:
        return sorted({*self.numeric, *self.arm, *self.where, *self.beside})


@dataclass(frozen=True)
class Cells:
    """The wanted columns of a source, as it has them."""

    origin: Origin
    positions: Positions
    columns: Mapping[int, Array]  # by position
    line: Callable[[int], int]  # works out the line of a row, which only an error needs
    skipped: Counter[str] = field(default_factory=Counter)  # the rows left out so far, by cause
    encoding: str | None = None
    usual_mark: str = "."  # Semicolons between cells suggest a decimal comma.

    def __len__(self) -> int:
        return len(self.columns[self.positions.all[0]])

    def error(self, problem: str, row: int, column: str | None = None) -> ValueError:
        return self.origin.error(problem, self.line(int(row)), column)


@dataclass(frozen=True)
class Rows:
    """The cells, read. A row that is left out keeps its index, so that errors can find its line."""

    cells: Cells
    numbers: NDArray[np.float64]  # [column, row]; NaN if missing, infinite if not a number
    arms: Labels
    keep: Mask
    skipped: Counter[str]

    def without(self, rows: Mask, cause: str) -> Self:
        if not (count := int(np.count_nonzero(rows & self.keep))):
            return self
        return replace(self, keep=self.keep & ~rows, skipped=self.skipped + Counter({cause: count}))

    def kept(self, values: NDArray[np.generic]) -> Array:
        return values if self.keep.all() else values[..., self.keep]  # A clean table needs no copy.
