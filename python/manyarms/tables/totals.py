"""Telling totals from arms, by the three rules of the manual.

1. A label that plainly means a total is enough: `_by_label`.
2. A label that may mean one needs numbers that prove it: `_by_proof`.
3. Numbers alone leave no row out, but may have the table refused: `_refuse_sum`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from manyarms.tables.arrays import Mask, filled, is_text, matching, occurs
from manyarms.tables.labels import Labels, label, read_labels
from manyarms.tables.rows import Rows

Floats = NDArray[np.float64]

ABOUT = 0.05  # A total may be this far from the sum of the rows that an export shows.
LARGE = 100  # Smaller numbers add up by chance, as 1, 2 and 3 do.

_TOTAL = (
    r"(?:sub\W?)?(?:totale?s?|totaal|totalt)|gesamt|insgesamt|summe|ergebnis"
    "|razem|ogółem|celkem|összesen|toplam|итого?|всего|合计|合計|总计|總計|総計|小计|小計|集計|합계"
)
_ALL = "all|both|overall|combined"
_AVERAGE = "averages?|avg|mittelwert|durchschnitt|moyenne|promedio|média|среднее|平均|평균"
_STATISTIC = f"{_AVERAGE}|mean|median|sum|max|maximum|min|minimum|count|std|stdev|stddev"
_ANY_WORD = f"(?i){_TOTAL}|{_ALL}|{_STATISTIC}"
_DECORATION = r"""[ *_=:.()\[\]<>"-]*"""  # as in **Total:**

# Patterns for a label that is one of the words, and for one that has one of them.
_IS = rf"(?i)^{_DECORATION}(?:{{}}){_DECORATION}$".format
_HAS = r"(?i)(?:^|\PL)(?:{})(?:\PL|$)".format

_PLAIN = _IS(
    rf"{_TOTAL}|(?:grand\W?|sous-|zwischen|gesamt|общий )(?:{_TOTAL})(?::.*)?|sub\W?total:.*"
    f"|grand (?:{_STATISTIC})|totale? (?:g[eé]n[eé]rale?|geral|complessivo)"
)
_QUALIFIED = _IS(rf"(?:{_TOTAL}) ?(?:[:(]|[-–—] ).+")  # Total: Account

_REMEDY = "remove it, or if it is an arm, pass totals=False (--no-totals)"
_DOUBT = f"this row looks like a total or an average, but might be an arm; {_REMEDY}"


def is_plain_total(cell: str) -> bool:
    return any(re.match(pattern, label(cell)) for pattern in (_PLAIN, _QUALIFIED))


@np.errstate(all="ignore")  # Numbers too large to be added are refused at a later stage.
def without_totals(rows: Rows, arm_columns: Mapping[int, Labels]) -> Rows:
    """``arm_columns`` are the columns that name the arms, each on its own, by position."""
    own = [column for i, column in arm_columns.items() if i not in rows.cells.positions.where]
    if arm_columns and not own:
        return rows  # Each arm was asked for by name.
    labels, beside = _labels(rows, own)
    if labels or beside:
        totals = _by_label(rows, labels)
        totals |= _by_proof(rows, labels, beside, totals | _statistics(rows, labels, totals)[0])
        below, above = _statistics(rows, labels, totals)
        if above.any():
            raise rows.cells.error(_DOUBT, above.argmax())
        totals |= below
        rows = rows.without(totals, "total")
        _refuse_hidden_subtotals(rows, totals)
    _refuse_sum(rows, labels + beside)
    return rows


def _labels(rows: Rows, arm_columns: list[Labels]) -> tuple[list[Labels], list[Labels]]:
    """The rows' labels, and the cells beside them. Only those with one of the words are kept.

    A row that has nothing in the arms' columns is labelled by its first filled cell.
    """
    labels = [_worded(column) for column in arm_columns if occurs(column.names, _ANY_WORD)]
    others = [rows.cells.columns[i] for i in rows.cells.positions.beside]
    if not any(occurs(cells, _ANY_WORD) for cells in others):
        return labels, []
    beside, labelled = [], _say(arm_columns, r"[\pL\pN]")  # A cell of dashes counts as empty.
    for cells in others:
        if occurs(cells, _ANY_WORD):
            codes, names = _worded(read_labels(cells))
            labels.append(Labels(np.where(labelled, -1, codes), names))
            beside.append(Labels(np.where(labelled, codes, -1), names))
        labelled |= matching(cells, r"[\pL\pN]") if is_text(cells) else filled(cells)
    return labels, beside


def _worded(column: Labels) -> Labels:
    """Only the labels with one of the words, so that each later search is quick."""
    has_word = np.append(matching(column.names, _ANY_WORD), False)  # The last is for the code -1.
    codes = np.where(has_word, has_word.cumsum(dtype=np.int32) - 1, -1)
    return Labels(codes[column.codes], column.names.filter(pa.array(has_word[:-1])))


def _say(columns: list[Labels], pattern: str) -> Any:
    """Whether each row has the pattern in one of these columns."""
    return np.any([column.matching(pattern) for column in columns], axis=0)


def _by_label(rows: Rows, labels: list[Labels]) -> Mask:
    """Total anywhere, Total: Account above or below all the arms, and North Total."""
    totals: Mask = rows.keep & _say(labels, _PLAIN)
    # Bert Max may be an arm beside Bert, but not in a table that has a Grand Max.
    has_grand = totals.any() and _say(labels, _IS(f"grand (?:{_STATISTIC})")).any()
    for column in labels:
        totals |= _subtotals(rows, column, f"{_TOTAL}|{_STATISTIC}" if has_grand else _TOTAL)
    head, foot = _ends(rows, labels, totals)
    return np.asarray(totals | (_say(labels, _QUALIFIED) & (head | foot)))


def _subtotals(rows: Rows, column: Labels, words: str) -> Mask:
    """One row called North Total or Total for North, beside rows of North, for several groups."""
    word = rf"(?i)^(?:{words}):? (?:for |of )?| (?:- )?(?:{words}){_DECORATION}$"
    codes, sizes = np.unique(column.codes[column.matching(word)], return_counts=True)
    if len(once := codes[sizes == 1]) > 1:
        naming = rows.cells.positions.arm + rows.cells.positions.beside
        groups = pc.replace_substring_regex(column.names.take(once), word, "")
        texts = map(pc.utf8_trim_whitespace, filter(is_text, map(rows.cells.columns.get, naming)))
        once = once[np.any([np.array(pc.is_in(groups, text)) for text in texts], axis=0)]
    return np.isin(column.codes, once if len(once) > 1 else [])


def _statistics(rows: Rows, labels: list[Labels], totals: Mask) -> tuple[Any, Any]:
    """Rows such as Median at the foot: those below a total there, and those above one."""
    _, foot = _ends(rows, labels, totals)
    statistics = foot & ~totals & _say(labels, _IS(_STATISTIC))
    below_a_total = np.logical_or.accumulate(foot & totals)
    return statistics & below_a_total, statistics & ~below_a_total & below_a_total[-1]


def _ends(rows: Rows, labels: list[Labels], totals: Mask) -> tuple[Any, Any]:
    """The head and the foot: the rows above, and below, all those with ordinary labels."""
    ordinary = _with_numbers(rows) & ~totals & ~_say(labels, f"{_QUALIFIED}|{_IS(_STATISTIC)}")
    head = ~np.logical_or.accumulate(ordinary)
    return head, ~np.logical_or.accumulate(ordinary[::-1])[::-1] & ~head


def _by_proof(rows: Rows, labels: list[Labels], beside: list[Labels], totals: Mask) -> Mask:
    """Rows such as All or North Average. Those with one kind of word stand or fall together."""
    sums, means, bare_mean = _HAS(f"{_TOTAL}|{_ALL}"), _HAS(_AVERAGE), _IS("mean")
    left, proved = _with_numbers(rows) & ~totals, np.zeros_like(totals)
    plain = left & ~_say(labels, f"{sums}|{means}|{_IS(_STATISTIC)}")
    kinds = [(beside, sums), (beside, means), (labels, sums), (labels, means), (labels, bare_mean)]
    for columns, pattern in kinds:
        own = left & ~proved & _say(columns, pattern)
        # A label may run on into the next cell, as North | Total, but one such row is no pattern.
        if own.sum() < (2 if columns is beside else 1):
            continue
        # One short number, such as 0.83, is too often the mean of a few others to say anything.
        if pattern == bare_mean and _is_short(rows.numbers[:, own]):
            continue
        judge = _judge_sums if pattern == sums else _judge_means
        fits, is_proof = judge(rows, own, plain & ~own & ~proved)
        if fits and not is_proof:
            raise rows.cells.error(_DOUBT, own.argmax())
        proved |= own & is_proof
    return proved


def _judge_sums(rows: Rows, own: Mask, rest: Mask) -> tuple[bool, bool]:
    """Whether the own rows may be their blocks' sums, and whether that is beyond chance."""
    values, sums = rows.numbers[:, own], [total for total, _ in _blocks(rows, own, rest)]
    exact, large = any(_agree(values, total) for total in sums), _is_large(values)
    # An export may show only some of the rows that its total counts.
    exceeds = any(not (abs(values) < abs(total)).any() for total in sums)
    return exact or (exceeds and large), exact and large


def _judge_means(rows: Rows, own: Mask, rest: Mask) -> tuple[bool, bool]:
    """Whether the own rows may be their blocks' means, and whether that is beyond chance."""
    values, others = rows.numbers[:, own], rows.numbers[:, rest]
    means = [total / size for total, size in _blocks(rows, own, rest)]
    rounding = np.minimum(0.5 * 0.1 ** _decimals(values), ABOUT * abs(values))
    if not any(_agree(values, mean, rounding) for mean in means) or not np.ptp(others, 1).any():
        return False, False
    has_more_decimals = (_decimals(values).max(axis=1) > _decimals(others).max(axis=1)).any()
    several = len(np.unique(rows.arms.codes[own])) > 1
    exact = any(_agree(values, mean) for mean in means)
    return True, bool(has_more_decimals) or (several and exact and _is_large(values))


def _blocks(rows: Rows, own: Mask, rest: Mask) -> Iterator[tuple[Floats, Floats]]:
    """The sum and size of the rest from each own row back to the last one; then on to the next."""
    numbers, blocks = rows.numbers[:, rest], own.cumsum()[rest]
    totals, sizes = (
        np.array([np.bincount(blocks, column, own.sum() + 1) for column in cells])
        for cells in (np.where(np.isfinite(numbers), numbers, 0), np.isfinite(numbers))
    )
    for side in slice(-1), slice(1, None):
        has_rows = sizes[:, side].any(axis=0)  # A row with no block of its own covers all of them.
        total, size = (np.where(has_rows, x[:, side], x.sum(1)[:, None]) for x in (totals, sizes))
        if size.max() > 1 and total.any():
            yield total, size


def _agree(values: Floats, expected: Floats, rounding: Any = 0) -> bool:
    """An empty cell agrees with anything."""
    return not (abs(values - expected) > rounding + 1e-9 * abs(expected)).any()


def _is_short(values: Floats) -> bool:
    return len(values) == 1 and bool(_decimals(values).max() <= 4)


def _is_large(values: Floats) -> bool:
    return bool((abs(values) >= LARGE).any())


def _decimals(values: Floats) -> Any:
    """How many decimals each number has, up to 10."""
    return sum(abs(values.round(places) - values) > 1e-13 * abs(values) for places in range(10))


def _refuse_sum(rows: Rows, columns: list[Labels]) -> None:
    """Refuse a first or last row, or the only one with no label, that is the sum of the others."""
    codes, beside, counted = rows.arms.codes, rows.cells.positions.beside, _with_numbers(rows)
    arms, hinted = counted & (codes >= 0), _say(columns, _HAS(f"{_TOTAL}|{_ALL}|sum"))
    suspects = [int(arms.argmax()), arms.tobytes().rfind(True)]
    if beside and not rows.cells.positions.arm:
        nameless = arms & ~filled(rows.cells.columns[beside[0]])
        if nameless.sum() == 1:
            suspects, hinted = [*suspects, int(nameless.argmax())], hinted | nameless
    for row in suspects:
        is_alone = np.count_nonzero(arms & (codes == codes[row])) == 1
        is_hinted = np.broadcast_to(hinted, len(arms))[row]
        # A total may or may not include the rows that have no label.
        if is_alone and any(_is_sum(rows, row, among, is_hinted) for among in (arms, counted)):
            problem = "this row is about the sum of all the others, like a row of totals"
            raise rows.cells.error(f"{problem}; {_REMEDY}", row)


def _is_sum(rows: Rows, row: int, among: Mask, hinted: bool) -> bool:
    values, others = rows.numbers[:, row], among & np.isfinite(rows.numbers)
    others[:, row] = False
    total = rows.numbers.sum(axis=1, where=others)
    if not np.isfinite(total).all() or not _agree(values, total, ABOUT * abs(values)):
        return False
    parts = np.where(others, abs(rows.numbers), 0)
    if (count := np.count_nonzero(parts.any(axis=0))) < 2:
        return False
    if (abs(values) > parts.max(axis=1)).any():
        return bool(count > 2 or hinted or _is_large(values))
    # The others cancel, or one is nearly all of their sum. Then being close is no sign.
    return _agree(values, total) and _is_large(values)


def _refuse_hidden_subtotals(rows: Rows, totals: Mask) -> None:
    """A pivot table may put a subtotal under its group's bare name, which counts each row twice."""
    rest = np.nan_to_num(rows.kept(rows.numbers))
    for row in np.flatnonzero(totals)[-3:]:
        total = rows.numbers[:, row]
        is_rate = (total <= rest.max(axis=1, initial=0)).all()  # as 50 is, below 40 and 60
        if not is_rate and any(np.allclose(rest.sum(axis=1), k * total, 1e-9, 0) for k in (2, 3)):
            problem = "the other rows add up to a multiple of this total; remove their subtotals"
            raise rows.cells.error(problem, row)


def _with_numbers(rows: Rows) -> Mask:
    return np.asarray(rows.keep & np.isfinite(rows.numbers).any(axis=0))
