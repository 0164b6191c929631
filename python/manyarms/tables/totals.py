"""Telling a row of totals from an arm."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.layout import Cells, Origin

_WORDS = ("total", "totaal", "gesamt", "summe", "итого", "всего", "合计", "合計", "总计", "합계")
_TOTAL = re.compile(
    rf"\W*(?:grand|sub|ins)?\W?(?:{'|'.join(_WORDS)})(?:e?s?|ergebnis|summe| g[eé]n[eé]ral)\W*"
)
# These may head a row of totals, but are also fair names for an arm.
_VAGUE = re.compile(r"^\W*$|\b(?:all|both|combined|overall|sum|totals?)\b", re.IGNORECASE)


def says_total(cells: Cells) -> NDArray[np.bool_]:
    """Whether each cell is a word for "total"."""
    if not isinstance(cells, np.ndarray) or cells.dtype.kind in "OUT":
        texts = [cell if isinstance(cell, str) else "" for cell in cells]
        joined = " ".join(texts).lower()
        if any(word in joined for word in _WORDS):  # Most blocks need no closer look.
            return np.array([bool(_TOTAL.fullmatch(text.lower())) for text in texts])
    return np.zeros(len(cells), bool)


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
        # A few small rows add up by chance, as (1, 0), (0, 1) and (1, 1) do.
        if _VAGUE.search(text):
            suspect = others >= 3 or np.abs(numbers[row]).sum() >= 10
            remedy = "give it a name of its own in the arm= column"
        else:
            suspect = others >= 4 and row in (0, len(numbers) - 1)
            remedy = "move it among the other rows"
        if suspect:
            raise origin.error(
                "this row is the sum of all the others, like a row of totals; "
                f"remove it, or if it is an arm, {remedy}",
                lines[row],
            )
    return None
