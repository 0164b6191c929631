"""Telling a row of totals from an arm."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.layout import Cells, Origin

_TOTAL = re.compile(
    r"\W*(?:(?:grand|sub)\W?)?(?:total(?:s|e|es)?|totaal|gesamt(?:ergebnis|summe)?|insgesamt|summe"
    r"|total g[eé]n[eé]ral|итого|всего|合[计計]|总计|합계)\W*",
    re.IGNORECASE,
)
# These may head a row of totals, but are also fair names for an arm.
_VAGUE = {"", "all", "overall", "sum"}


def says_total(cells: Cells) -> NDArray[np.bool_]:
    """Whether each cell is a word for "total"."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind not in "OUT":
        return np.zeros(len(cells), bool)
    texts = list(map(str, cells))
    words = set(filter(_TOTAL.fullmatch, set(texts)))
    return (
        np.array([text in words for text in texts], bool) if words else np.zeros(len(texts), bool)
    )


def totals_row(
    numbers: NDArray[np.float64],
    titled: NDArray[np.bool_],
    name: Callable[[int], str | None],
    lines: NDArray[np.int64],
    origin: Origin,
) -> int | None:
    """The row that is surely a total: it says so, and it is the sum of the others.

    A row that shows only one of the two signs is refused. ``name`` gives a row's label, or None
    where the row cannot be a total because its arm has other rows.
    """
    if titled.all():  # Then the word is a category of the whole table.
        titled = ~titled
    is_sum = np.isclose(2 * numbers, numbers.sum(axis=0), rtol=1e-9, atol=0).all(axis=1)
    if titled.any():
        row = int(titled.argmax())
        if titled.sum() == 1 and is_sum[row]:
            return row
        raise origin.error(
            "this row is called a total, but is not the sum of the other rows; "
            "remove it, or rename it if it is an arm",
            lines[row],
        )
    others = int(numbers.any(axis=1).sum()) - 1
    if others < 2:
        return None
    for row in np.flatnonzero(is_sum & numbers.any(axis=1))[:3].tolist():
        if (text := name(row)) is None:
            continue
        # A few small rows add up by chance, as (1, 0), (0, 1), (1, 1) do.
        unnamed = text.lower() in _VAGUE
        if others >= 4 or (unnamed and (others == 3 or np.abs(numbers[row]).sum() >= 10)):
            advice = "" if others >= 4 else ", or name it in a column given as arm= if it is an arm"
            raise origin.error(
                f"this row is the sum of all the others, like a row of totals; remove it{advice}",
                lines[row],
            )
    return None
