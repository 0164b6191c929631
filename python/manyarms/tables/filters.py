"""Keeping only the rows that ``where=`` asks for.

A value and a cell match when they share a meaning: a text, a number, or a time.
"""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from difflib import get_close_matches

import numpy as np

from manyarms.tables.arrays import Mask, filled, is_text
from manyarms.tables.labels import label, read_labels
from manyarms.tables.numbers import EITHER_WAY, NUMBER
from manyarms.tables.request import Request
from manyarms.tables.rows import Cells

_TRUTH = {"true": "1", "false": "0"}
_DIGITS = re.compile(r"\d+(?:\.\d+)?")  # As text, 1.10 may be a version and 007 a code.


def filtered(cells: Cells, request: Request) -> Cells:
    if not request.where or not len(cells):
        return cells
    conditions = zip(cells.positions.where, request.where, strict=True)
    keep = np.all([_matches(cells, position, name, request) for position, name in conditions], 0)
    if not keep.any():
        raise cells.origin.error(f"no row has the values asked for in all of {list(request.where)}")
    some = min(cells.positions.numeric), cells.positions.where[0]
    has_data = np.any([filled(cells.columns[i]) for i in some], 0)  # Empty rows are not counted.
    rows, line = np.flatnonzero(keep), cells.line
    return replace(
        cells,
        columns={i: column.filter(keep) for i, column in cells.columns.items()},
        line=lambda row: line(int(rows[row])),
        skipped=cells.skipped + Counter(where=int((has_data & ~keep).sum())),
    )


def _matches(cells: Cells, position: int, name: str, request: Request) -> Mask:
    """Whether each row has one of the values. One that no row has is probably misspelt."""
    codes, names = read_labels(column := cells.columns[position])
    texts = [*names.to_pylist(), *[""] * bool((codes < 0).any())]  # so that the code -1 finds ""
    having, ambiguous = defaultdict(list), set()  # the codes of the cells, by meaning
    for code, text in enumerate(map(_key, texts)):
        numbers = _numbers(text, is_text(column), cells, request)
        meanings = [text, *_times(text), *numbers]
        if not (is_text(column) and _DIGITS.fullmatch(text)):
            meanings += [("respelled", number) for number in numbers]
        for meaning in meanings:
            having[meaning].append(code)
        if len(numbers) > 1:
            ambiguous.add(code)

    chosen, values = set(), request.where[name]
    for value in values:
        text = _key(label(value))
        numbers = _numbers(text, isinstance(value, str), cells, request)
        if isinstance(value, str) and _DIGITS.fullmatch(text):
            numbers = {("respelled", number) for number in numbers}
        meanings = [text, *_times(text)[:1], *(numbers if len(numbers) == 1 else ())]
        if not (found := {code for meaning in meanings for code in having[meaning]}):
            close = get_close_matches(label(value), texts[:1000], 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the first has {texts[codes[0]]!r}"
            raise cells.origin.error(f"no row has {name} = {label(value):.200}; {hint:.200}")
        chosen |= found
    as_written = {code for value in values for code in having[_key(label(value))]}
    for code in sorted(chosen & ambiguous - as_written):
        problem = f"{texts[code]!r} may or may not match; give it to where= as this text"
        raise cells.error(problem, (codes == code).argmax(), name)
    return np.isin(np.arange(len(texts)), list(chosen)).take(codes)


def _key(text: str) -> str:
    """A label without its case, or a full stop after a word."""
    text = re.sub(r"(?<=[^\W\d])\.$", "", text.casefold())
    return _TRUTH.get(text, text)


def _numbers(text: str, was_text: bool, cells: Cells, request: Request) -> set[object]:
    """Each number that the text may stand for."""
    marks = request.decimal or ".,"
    is_fraction = (
        marks != "," and cells.usual_mark == "." and "." in text and re.match(EITHER_WAY, text)
    )
    return {
        Decimal(re.sub(rf"[^\de+{mark}-]", "", text).replace(",", "."))
        for mark in (marks if was_text and not is_fraction else ".")
        if re.match(NUMBER[mark], text)
    }


def _times(text: str) -> list[object]:
    """An ISO date or time, and then what else it matches: a day has all its hours."""
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d", text):
            time = datetime.fromisoformat(text.upper())
            meanings: list[object] = [time, time.replace(tzinfo=None), time.date()]
            return meanings[::-1] if len(text) == 10 else meanings
    return []
