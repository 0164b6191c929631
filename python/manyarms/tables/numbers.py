"""Numbers as people write them: with a decimal point or comma, thousands, or a percent sign."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from manyarms.tables.arrays import Array, is_text, joined, matching
from manyarms.tables.labels import FULL_WIDTH
from manyarms.tables.request import Request
from manyarms.tables.rows import Cells

_OTHER_MARK = {".": ",", ",": "."}
_MISSING = ["", "NA", "N/A", "NaN", "NULL", "None", "<NA>", r"\N"]
_PERCENT = "E-2"  # what `_tidy` writes for %. It puts a cell's own exponent in lower case.

#: For each decimal mark, the numbers that can be written with it.
NUMBER = {
    mark: rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '’]\d{{2,3}})*[{other} '’]\d{{3}})"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d{{1,4}})?$"
    for mark, other in _OTHER_MARK.items()
}
#: Numbers such as 1,250, whose mark may be either the decimal one or that of thousands.
EITHER_WAY = rf"^[+-]?[1-9]\d{{0,2}}[.,]\d{{3}}(?:{_PERCENT})?$"


def is_number(text: str) -> bool:
    return any(re.match(pattern, text.strip()) for pattern in NUMBER.values())


def is_value(text: str) -> bool:
    """Whether a column of numbers may have this text, which is not empty, in a cell."""
    words = {"true", "false", *map(str.lower, _MISSING)} - {""}
    return text.strip().lower() in words or is_number(text.strip(" %"))


def read_numbers(cells: Cells, request: Request) -> NDArray[np.float64]:
    """[column, row], with NaN for what is missing and an infinity for what is not a number.

    A doubt about what a number means is refused, and never skipped.
    """
    mark = request.decimal or _decimal_mark(cells, counts=bool(request.rewards))
    numbers = np.empty((len(cells.positions.numeric), len(cells)))
    for values, (position, name) in zip(numbers, cells.positions.numeric.items(), strict=True):
        column, start = cells.columns[position], 0
        for chunk in column.chunks:
            values[start : (start := start + len(chunk))] = _parse(chunk, mark)
        if is_text(column) and len(unread := np.flatnonzero(np.isinf(values))):
            text = _tidy(column.take(unread).combine_chunks())
            foreign = unread[
                matching(text, NUMBER[_OTHER_MARK[mark]]) & ~matching(text, NUMBER[mark])
            ]
            if len(foreign):
                problem = f"has another decimal mark than the table's {mark!r}"
                raise cells.error(f"{column[foreign[0]].as_py()!r:.40} {problem}", foreign[0], name)
        if _has(column, ["%", "％"]):
            percent = matching(column, "[%％]") & np.isfinite(values)
            bare = ~percent & np.isfinite(values) & (values != 0)
            if request.rewards:
                values[percent] = np.inf  # A share is not a count.
            elif percent.any() and bare.any():
                problem = f"{values[bare][0]:g} has no percent sign, unlike others in its column"
                raise cells.error(f"{problem}; write them all in one way", bare.argmax(), name)
    return numbers


def _decimal_mark(cells: Cells, *, counts: bool) -> str:
    """The table's one decimal mark, which is that of the first number that fits only one."""
    columns = {name: cells.columns[i] for i, name in cells.positions.numeric.items()}
    trust_points = not counts and cells.usual_mark == "."
    if not any(_has(column, "," if trust_points else ",.") for column in columns.values()):
        return "."
    doubtful = []  # the name of the column, the row and the text of each such number
    for name, column in columns.items():
        start = 0
        for text in map(_tidy, column.chunks if is_text(column) else []):
            point, comma = (matching(text, NUMBER[mark]) for mark in ".,")
            if (point != comma).any():
                return "." if point[point != comma][0] else ","
            rows = np.flatnonzero(matching(text, EITHER_WAY))
            doubtful += [(name, start + row, text[row].as_py()) for row in rows[:100]]
            start += len(text)
    texts = [text for *_, text in doubtful]
    if not texts or (trust_points and any("." in text for text in texts)):
        return "."
    mark = "," if "," in texts[0] else "."
    # A count cannot be 1.25, but 1.000 may be a count of 1.
    if counts and (mark != cells.usual_mark or not all(text.endswith("000") for text in texts)):
        return _OTHER_MARK[mark]
    name, row, text = doubtful[0]
    readings = " or ".join(f"{float(text.replace(mark, new)):g}" for new in ("", "."))
    problem = f"{text.replace(_PERCENT, '%')!r} may mean {readings}"
    raise cells.error(f"{problem}; name the decimal mark, as in decimal='.'", row, name)


def _parse(chunk: Array, mark: str) -> NDArray[np.float64]:
    if not is_text(chunk):
        return _floats(chunk)
    if _OTHER_MARK[mark].encode() not in joined(chunk):  # Then Arrow can read most chunks alone.
        text = chunk if mark == "." else pc.replace_substring(chunk, ",", ".")
        with suppress(pa.ArrowInvalid):
            return _floats(text)
        with suppress(pa.ArrowInvalid):
            text = pc.ascii_trim_whitespace(text)
            return _floats(pc.if_else(pc.is_in(text, pa.array(_MISSING)), None, text))
    coded = chunk.dictionary_encode()
    text = _tidy(coded.dictionary)
    missing = np.array(pc.is_in(text, pc.ascii_lower(_MISSING)))
    text = pc.if_else(matching(text, NUMBER[mark]), text, "inf")
    for separator in _OTHER_MARK[mark] + " '’+":
        text = pc.replace_substring(text, separator, "")
    values = np.where(missing, np.nan, _floats(pc.replace_substring(text, ",", ".")))
    return np.asarray(values[coded.indices.to_numpy()])


def _tidy(chunk: Array) -> Array:
    """Text in lower case, with plain digits, signs and spaces, and 1 and 0 for true and false."""
    if not joined(chunk).isascii():
        chunk = pa.array(map(_plain_characters, chunk.to_pylist()), pa.string())
    text = pc.ascii_lower(pc.utf8_trim_whitespace(chunk))
    if b"%" in joined(text):  # An exponent, unlike a division by 100, adds no rounding error.
        text = pc.replace_substring_regex(text, r"^(?:% ?(.*\d)|(.*\d) ?%)$", rf"\1\2{_PERCENT}")
    return pc.if_else(pc.equal(text, "true"), "1", pc.if_else(pc.equal(text, "false"), "0", text))


def _plain_characters(text: str) -> str:
    """Not NFKC, which would make 102 of 10², and so a digit of a wrongly decoded letter."""
    text = " ".join(text.translate(FULL_WIDTH).replace("−", "-").split())
    return re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text)


def _has(column: Array, characters: Sequence[str]) -> bool:
    return any(c.encode() in text for text in map(joined, column.chunks) for c in characters)


def _floats(chunk: Array) -> NDArray[np.float64]:
    chunk[:100].cast(pa.float64(), safe=False)  # A cast takes long to fail on many cells.
    return np.asarray(chunk.cast(pa.float64(), safe=False))
