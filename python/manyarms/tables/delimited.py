"""Delimited text. Arrow parses all of it, the candidates for the header too."""

import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from statistics import mode, multimode
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from manyarms.tables.arrays import Array
from manyarms.tables.header import HEADER_LINES, check_header, find_header, locate
from manyarms.tables.labels import fold
from manyarms.tables.numbers import is_value
from manyarms.tables.request import Request
from manyarms.tables.rows import SKIP_HINT, Cells, Origin, Positions
from manyarms.tables.totals import is_plain_total

BLOCK_SIZE = 2**20
MAX_HEAD = 2**21  # The header must end within this many bytes of the top.

_SEPARATORS = (",", "\t", ";", "|", "::", " ")
_STAND_IN = "\x1f"  # for a separator of several bytes, which Arrow does not take


def read_delimited(data: bytes, encoding: str, request: Request, origin: Origin) -> Cells:
    """From the text that `read_text` gives. ``encoding`` is the one that its file was in."""
    sep, index, header = _layout(data[:MAX_HEAD], request, origin)
    top = index + request.header * (1 + "".join(header).count("\n"))  # lines above the rows
    data = _for_arrow(data, sep)
    start = sum(map(len, islice(io.BytesIO(data), top)))
    header = _fitted(header, data[start : start + MAX_HEAD], sep, request)
    hint = ""
    if len(header) == 1:
        hint = "; if these are several columns, give their separator as sep="
    elif not encoding.startswith("utf"):
        hint = f"; the file was read as {encoding}, and if that is wrong, pass encoding="
    positions = locate(header, request, origin, index + 1, hint)
    guess = "" if request.encoding or encoding.startswith("utf") else encoding
    body = _Body(data, start, top, sep, len(header), request, origin, guess)
    columns, skipped, line = body.read(positions)
    return Cells(origin, positions, columns, line, skipped, encoding, "," if sep == ";" else ".")


class _Body(NamedTuple):
    """The rows below the header. They begin at ``data[start]``, after ``top`` lines."""

    data: bytes
    start: int
    top: int
    sep: str
    width: int
    request: Request
    origin: Origin
    guess: str  # the code page, if it was detected

    def read(
        self, positions: Positions
    ) -> tuple[dict[int, Array], Counter[str], Callable[[int], int]]:
        """The wanted columns, the rows left out by cause, and a function for a row's line."""
        quoted = self.data.find(b'"', self.start) >= 0  # Then any cell may have line breaks.
        columns, ragged = self._parse(range(self.width) if quoted else positions.all, quoted)
        top, records = self.top, len(columns[positions.all[0]]) + len(ragged)
        hidden_breaks = self.data.count(b"\n") - top - records if quoted else 0
        texts = pa.array([], pa.string())
        if hidden_breaks > 0:
            texts = pc.binary_join_element_wise(*columns.values(), self.sep)
        breaks = np.array(pc.count_substring(texts, "\n"), np.int64)

        def line(row: int) -> int:
            return int(top + 1 + np.delete(np.arange(records), [*ragged])[row] + breaks[:row].sum())

        tall = np.flatnonzero(breaks)
        for row, text in zip(tall.tolist(), texts.take(tall).to_pylist(), strict=True):
            has_the_last_break = row == len(texts) - 1 and breaks.sum() > hidden_breaks
            if has_the_last_break or self._rows_in(text, positions) > 1:
                last = line(row) + breaks[row] - has_the_last_break
                problem = f"a quote opens here and swallows the rows down to line {last}"
                raise self.origin.error(f"{problem}; close or remove it", line(row))
        return {i: columns[i] for i in positions.all}, Counter(filter(None, ragged.values())), line

    def _parse(
        self, positions: Sequence[int], quoted: bool
    ) -> tuple[dict[int, Array], dict[int, str]]:
        """These columns as text, and why each row of another width was left out, by its index."""
        ragged, faults = {}, []

        def on_ragged(row: Any) -> str:
            if (cause := self._cause(row)) is None:
                faults.append(row)
                return "error"
            ragged[row.number - 1] = cause
            return "skip"

        text = pa.py_buffer(self.data)[self.start :] or b"\n"  # Arrow needs at least an empty row.
        names, wanted = list(map(str, range(self.width))), list(map(str, positions))
        types = dict.fromkeys(wanted, pa.string())
        # A row must fit in a block. One that does not is rare, and usually has an unclosed quote.
        for block_size in BLOCK_SIZE, 2**30:
            with suppress(pa.ArrowInvalid):
                columns = read_csv(
                    pa.BufferReader(text),
                    ReadOptions(use_threads=False, block_size=block_size, column_names=names),
                    _parse_options(self.sep, quoted, on_ragged),
                    ConvertOptions(check_utf8=False, column_types=types, include_columns=wanted),
                ).columns
                if quoted and _delimiter(self.sep) != self.sep:
                    columns = [pc.replace_substring(each, _STAND_IN, self.sep) for each in columns]
                return dict(zip(positions, columns, strict=True)), ragged
            if faults:
                raise self._ragged_error(faults[0])
        raise self.origin.error("a row is past the limit of 1 GiB; is a quote not closed?")

    def _cause(self, row: Any) -> str | None:
        """Why a row of the wrong width is left out: "" if it is blank, or None if it may not be."""
        cells = row.text.split(_delimiter(self.sep))
        if "\n" in row.text or self._may_be_misread(row):  # A stray quote may join several rows.
            return None
        if not "".join(cells).replace('""', "").strip():
            return ""
        if self.request.totals and row.actual_columns < self.width and is_plain_total(cells[0]):
            return "total"
        return "wrong number of cells" if self.request.skip_invalid else None

    def _may_be_misread(self, row: Any) -> bool:
        """In East Asian code pages, the byte of ``|`` can also be part of a character."""
        return bool(self.guess and self.sep == "|" and re.search(r"[^\0-\x7f]\|", row.text))

    def _ragged_error(self, row: Any) -> ValueError:
        remedy = f"complete or remove {row.text!r:.40}"
        if row.actual_columns > self.width:
            remedy = (
                f"put quotes around a cell with {self.sep!r}, or name every column in the header"
            )
        problem = f"expected {self.width} cells, found {row.actual_columns}; {remedy}; {SKIP_HINT}"
        if self._may_be_misread(row):
            problem = f"read as {self.guess}, which is a guess, this row has {row.actual_columns} "
            problem += f"cells and not {self.width}; pass the right encoding as encoding="
        if row.text.count('"') % 2:
            problem = "unbalanced quotes; close or remove the quote"
        # Arrow counts rows and not lines, so the row is found by its text.
        found = self.data.find(b"\n%s\n" % row.text.encode(), max(self.start - 1, 0))
        line = self.data.count(b"\n", 0, found + 1) + 1
        return self.origin.error(problem, max(line, self.top + row.number))

    def _rows_in(self, text: str, positions: Positions) -> int:
        """How many of the lines would be rows on their own. Stray separators may shift a cell."""
        return sum(
            all(is_value(cells[i]) or is_value(cells[i - self.width]) for i in positions.numeric)
            for cells in (line.split(self.sep) for line in text.split("\n"))
            if len(cells) >= self.width
        )


def _layout(head: bytes, request: Request, origin: Origin) -> tuple[str, int, list[str]]:
    """The separator, and the index and the cells of the header."""
    present = [sep for sep in _SEPARATORS if sep == "," or sep.encode() in head]
    by_name = request.header and request.numeric
    for count in (
        1,
        HEADER_LINES,
    ):  # Most headers are on the first line, and each line costs a parse.
        grids = {
            sep: rows
            for sep in ([request.sep] if request.sep else present)
            if any(rows := _first_rows(_for_arrow(head, sep), sep, count))
        }
        if by_name and any(find_header(grids[sep], request)[0] == 0 for sep in grids if sep != " "):
            break
    if not grids:
        raise origin.error(f"no header in the first {HEADER_LINES} lines; is the file empty?")

    def rank(sep: str) -> tuple[int, ...]:
        # A title may have the wanted words between spaces, so spaces are the last resort.
        missing, index = find_header(grids[sep], request)
        return missing > 0, sep == " ", missing, 0 if missing else index, -len(grids[sep][index])

    sep = min(grids, key=rank) if by_name else _splitting(grids, origin)
    missing, index = find_header(grids[sep], request)
    if not missing:
        check_header(grids[sep], index, request, origin)
    return sep, index, grids[sep][index]


def _splitting(grids: dict[str, list[list[str]]], origin: Origin) -> str:
    """Where no names show the separator, it is the one that splits most rows."""
    found = [sep for sep, rows in grids.items() if mode(map(len, filter(None, rows[::-1]))) > 1]
    # Labels have spaces, and beside tabs or semicolons, numbers have commas.
    weak = {" ", ","} if {"\t", ";"} & {*found} else {" "}
    if len(strong := [sep for sep in found if sep not in weak]) > 1:
        raise origin.error(f"cells may be separated by {strong[0]!r} or {strong[1]!r}; pass sep=")
    return next(iter(strong or found or grids))


def _fitted(header: list[str], body: bytes, sep: str, request: Request) -> list[str]:
    """The header, as wide as the rows if they differ from it only by empty cells or row names."""
    fits = [len(row) for row in _first_rows(body, sep, 1)] == [len(header)]
    if fits or not (rows := list(filter(None, _first_rows(body, sep)))):
        return header
    width = min(multimode(map(len, rows)), key=lambda width: abs(width - len(header)))
    if not any(cell.strip() for row in [header, *rows] for cell in row[min(width, len(header)) :]):
        return [*header, *[""] * width][:width]
    if not request.header or {len(row) for row in rows} != {len(header) + 1}:
        return header
    # R writes no heading over its row names, but the extra cell might as well be the last one.
    like_r = body.startswith(b'"1"') and body.splitlines()[0].count(b'"') < 2 * width
    numeric = [i for i, name in enumerate(header) if fold(name) in map(fold, request.numeric)]
    must_shift = any(not any(is_value(row[i]) for row in rows) for i in numeric)
    may_be_split = sep in ", " and not re.match(rb'"|\d+[, ]', body)  # as Smith, J. would be
    return (
        ["", *header]
        if like_r or "" in request.wanted or (must_shift and not may_be_split)
        else header
    )


def _first_rows(text: bytes, sep: str, count: int = HEADER_LINES) -> list[list[str]]:
    """The row that starts on each line, so that a stray quote in a title harms no other row."""
    lines = list(islice(io.BytesIO(text[: text.rfind(b"\n") + 1]), HEADER_LINES))  # whole ones
    options = (
        ReadOptions(use_threads=False, block_size=MAX_HEAD),
        _parse_options(sep, True, lambda _: "skip"),
    )
    rows: list[list[str]] = [[] for _ in lines[:count]]
    for start, line in enumerate(lines[:count]):
        with suppress(pa.ArrowInvalid):
            rest = b"".join(lines[start:]) if line.count(b'"') % 2 else line
            cells = [
                name.strip(" ") for name in read_csv(pa.BufferReader(rest), *options).column_names
            ]
            rows[start] = cells if "".join(cells).strip() else []
    return rows


def _parse_options(sep: str, quoted: bool, on_ragged: Callable[[Any], str]) -> Any:
    return ParseOptions(
        delimiter=_delimiter(sep),
        newlines_in_values=quoted,
        ignore_empty_lines=False,
        invalid_row_handler=on_ragged,
    )


def _delimiter(sep: str) -> str:
    return sep if len(sep.encode()) == 1 else _STAND_IN


def _for_arrow(data: bytes, sep: str) -> bytes:
    """The text with one byte between cells, and no space before a quoted one, as in ``a, "b"``."""
    delimiter = _delimiter(sep).encode()
    if sep == " ":  # It stands for any run of blanks.
        data = data.replace(b"\t", b" ")
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        return data.replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")
    if delimiter != sep.encode():
        data = data.replace(sep.encode(), delimiter)
    end = rb"[%s\n]" % re.escape(delimiter)
    spaced = re.compile(rb' (?<=%s ) *"' % end).search(data, 0, data.rfind(b'"') + 1)
    # Quoted cells are matched whole, so that nothing changes inside one.
    return re.sub(rb'(^|%s) *("(?:[^"]++|"")*+")' % end, rb"\1\2", data) if spaced else data
