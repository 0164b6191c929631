"""Finding the header among a table's first rows, and the wanted columns in the header."""

from collections.abc import Sequence
from statistics import mode

from manyarms.tables.labels import fold, label
from manyarms.tables.numbers import is_number
from manyarms.tables.request import Request
from manyarms.tables.rows import Origin, Positions

HEADER_LINES = 100  # The header must start within this many lines of the top.

Row = Sequence[object]


def find_header(rows: Sequence[Row], request: Request) -> tuple[int, int]:
    """How many wanted names the best row lacks, and its index. Some row must be filled.

    Where no name points to a row, or there is no header, it is the first row below the titles.
    """
    sizes = {index: size for index, row in enumerate(rows[:HEADER_LINES]) if (size := _size(row))}
    wanted = set(map(fold, request.wanted)) - {""}  # R gives its row names no heading.
    if not (request.header and request.numeric):
        wanted = set()
    missing, best = min((len(wanted - set(map(fold, rows[index]))), index) for index in sizes)
    if missing < len(wanted):
        return missing, best
    width = mode(len(rows[index]) for index in reversed(sizes))
    fullest = max(size for index, size in sizes.items() if len(rows[index]) == width)

    def is_title(index: int) -> bool:
        row = rows[index]
        if not request.header:
            return len(row) == 1 < width
        has_row_names = not label(row[0]) or 1 < len(row) < width
        return sizes[index] + has_row_names < fullest

    return missing, next(index for index in sizes if not is_title(index))


def check_header(rows: Sequence[Row], index: int, request: Request, origin: Origin) -> None:
    """Refuse a row of data that has the wanted names by chance, which takes names like ``2``."""
    cells = [text for cell in rows[index] if (text := label(cell))]
    if not request.header or not all(map(is_number, request.numeric or cells)):
        return
    patterns = [[is_number(label(cell)) for cell in row] for row in rows[: index + 1]]
    like_a_row_above = patterns[-1] in patterns[:-1]
    counts_up = any(cells == [str(first + k) for k in range(len(cells))] for first in (0, 1))
    has_other_numbers = all(patterns[-1]) and len(cells) > len(request.numeric) and not counts_up
    if like_a_row_above or has_other_numbers or not request.numeric:
        advice = "" if request.numeric else ", or name the columns"
        raise origin.error(
            "this looks like a row of data, not a header; if the table has no header, "
            f"pass header=False (--no-header) and count columns from 0{advice}",
            index + 1,
        )


def locate(
    header: Row, request: Request, origin: Origin, line: int | None = None, hint: str = ""
) -> Positions:
    """The wanted columns. The ``hint`` ends the message about one that is missing."""
    header = header if request.header else range(len(header))
    folded = list(map(fold, header))

    def position(name: str) -> int:
        loose = [i for i, cell in enumerate(folded) if cell == fold(name)]
        found = [i for i in loose if header[i] == name] or loose
        if not found:
            listed = ", ".join(f"{str(cell)!r:.40}" for cell in header[:20]) or "none"
            more = ", ..." if len(header) > 20 else ""
            raise origin.error(f"no column {name!r} among {listed}{more}{hint}", line)
        if len(found) > 1:
            raise origin.error(f"{len(found)} columns are named {name!r}; rename one", line)
        return found[0]

    numeric = {position(name): name for name in request.numeric}
    arm, where = list(map(position, request.arm)), list(map(position, request.where))
    if request.layout == "columns":
        named = numeric or [i for i, name in enumerate(folded) if name and i not in where]
        numeric = {i: label(header[i]) for i in named}
        if not numeric:
            raise origin.error("no column has a name", line)
    # A frame's index has no name and comes last, but it is where its rows have their labels.
    others = sorted(
        {*range(len(header))} - {*numeric, *arm, *where}, key=lambda i: (folded[i] > "", i)
    )
    beside = [i for i in others if not arm or i <= max(arm) + 1 or not folded[i]]
    return Positions(numeric, arm, where, beside[:3])


def _size(row: Row) -> int:
    return sum(bool(str(cell).strip()) for cell in row)
