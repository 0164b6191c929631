"""What every kind of source hands over: its columns by name, and its rows in blocks."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

BLOCK_ROWS = 8192
HEADER_LINES = 100  # The header must start within this many lines of the top.

Cells = Sequence[Any] | NDArray[Any]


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


class Block(NamedTuple):
    """Consecutive rows: their line numbers, each wanted column, and the table's first column."""

    lines: Cells
    columns: Sequence[Cells]
    first: Cells


class Scan(NamedTuple):
    """An open source. ``continental`` says that a point in a number may mark thousands."""

    origin: Origin
    blocks: Iterator[Block]
    continental: bool = False
    size: int = 0  # the number of rows, where it is known before they are read


def fold(name: object) -> str:
    """A column's name without its case, spaces or underscores."""
    return re.sub(r"[\s_\ufeff]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def absent(header: Iterable[object], wanted: Sequence[str]) -> list[str]:
    """The wanted names that the header lacks."""
    present = set(map(fold, header))
    return [name for name in wanted if fold(name) not in present]


def locate(
    header: Sequence[object], wanted: Sequence[str], origin: Origin, line: int | None = None
) -> list[int]:
    """The position of each wanted column. An exact spelling wins over a loose one."""
    positions = []
    for name in wanted:
        loose = [i for i, cell in enumerate(header) if fold(cell) == fold(name)]
        found = [i for i in loose if header[i] == name] or loose
        if not found:
            listed = ", ".join(f"{str(cell)!r:.40}" for cell in header[:20])
            more = ", ..." if len(header) > 20 else ""
            raise origin.error(f"no column {name!r} among {listed or 'none'}{more}", line)
        if len(found) > 1:
            raise origin.error(f"{len(found)} columns are named {name!r}; rename one", line)
        positions.append(found[0])
    return positions
