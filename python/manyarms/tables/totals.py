"""Telling totals from arms, by the three rules of the manual.

1. A label that plainly means a total is enough: `_by_label`, `_refuse_impossible_total`.
2. A label that may mean one needs numbers that prove it: `_by_proof`, `_refuse_ends`.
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
FEW = 4  # A total may have an average or a note between it and the end of the table.
LARGE = 100  # Smaller numbers add up by chance, as 1, 2 and 3 do.

_TOTAL = (
    r"(?:sub\W?)?(?:totale?s?|totaal|totalt)|gesamt|insgesamt|summe|ergebnis"
    "|razem|ogółem|celkem|összesen|toplam|итого?|всего|合计|合計|总计|總計|総計|小计|小計|集計|합계"
)
_ALL = "all|both|overall|combined"
_AVERAGE = "averages?|avg|mittelwert|durchschnitt|moyenne|promedio|média|среднее|平均|평균"
_STATISTIC = f"{_AVERAGE}|mean|median|max|maximum|min|minimum|count|std|stdev|stddev"
_ANY_WORD = f"(?i){_TOTAL}|{_ALL}|sum|{_STATISTIC}"
_DECORATION = r"""[ *_=:.()\[\]<>"-]*"""  # as in **Total:**

# Patterns for a label that is one of the words, and for one that has one of them.
_IS = rf"(?i)^{_DECORATION}(?:{{}}){_DECORATION}$".format
_HAS = r"(?i)(?:^|\PL)(?:{})(?:\PL|$)".format

_PLAIN = _IS(
    rf"{_TOTAL}|(?:grand\W?|sous-|zwischen|gesamt|общий )(?:{_TOTAL})(?::.*)?|sub\W?total:.*"
    f"|grand (?:sum|{_STATISTIC})|totale? (?:g[eé]n[eé]rale?|geral|complessivo)"
)
_QUALIFIED = _IS(rf"(?:{_TOTAL}) ?(?:[:(]|[-–—] ).+")  # Total: Account
_DOUBTFUL = _HAS(_TOTAL) + "|" + _IS(r"overall|all(?: \pL+s)?")  # Account total, All campaigns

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
        totals |= _by_proof(rows, labels, beside, totals | _statistics(rows, labels, totals))
        totals |= _statistics(rows, labels, totals)
        _refuse_ends(rows, labels, totals)
        _refuse_impossible_total(rows, labels, totals)
        rows = rows.without(totals, "total")
        _refuse_hidden_subtotals(rows, totals)
    _refuse_sum(rows)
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
    """Total anywhere; North Total and Total: Account unless their numbers say otherwise."""
    totals: Mask = rows.keep & _say(labels, _PLAIN)
    # Bert Max may be an arm beside Bert, but not in a table that has a Grand Max.
    has_grand = totals.any() and _say(labels, _IS(f"grand (?:{_STATISTIC})")).any()
    for column in labels:
        for words in [_TOTAL, _STATISTIC] if has_grand else [_TOTAL]:
            totals[_subtotals(rows, column, words)] = True
    ends = np.logical_or(*_ends(rows, labels, totals))
    own = ends & ~totals & _with_numbers(rows) & _say(labels, _QUALIFIED)
    total = rows.numbers.sum(1, where=~ends & ~totals & np.isfinite(rows.numbers), keepdims=True)
    falls_short = (abs(rows.numbers[:, own]) < (1 - ABOUT) * abs(total)).any(axis=0)
    return totals if falls_short.all() else totals | own


def _subtotals(rows: Rows, column: Labels, words: str) -> Any:
    """The one row called North Total or Total for North, beside rows of North, of each group."""
    word = rf"(?i)^(?:{words}):? (?:for |of )?| (?:- )?(?:{words}){_DECORATION}$"
    own = np.flatnonzero(column.matching(word))
    if len(own := own[np.bincount(column.codes[own])[column.codes[own]] == 1]) < 2:
        return []
    names = pc.replace_substring_regex(column.names.take(column.codes[own]), word, "")
    naming = map(rows.cells.columns.get, rows.cells.positions.arm + rows.cells.positions.beside)
    texts = map(pc.utf8_trim_whitespace, filter(is_text, naming))
    group = np.max([pc.index_in(text, names).fill_null(-1) for text in texts], axis=0)
    group[own] = -1
    values, has_rows = rows.numbers[:, own].T, np.isin(np.arange(len(own)), group)
    total, low, high = (np.full((len(own), len(rows.numbers)), x) for x in (0.0, np.nan, np.nan))
    for result, combine in (total, np.add), (low, np.fmin), (high, np.fmax):
        combine.at(result, group[group >= 0], np.nan_to_num(rows.numbers.T[group >= 0]))
    is_rate = (low <= values) & (values <= high) & (len(rows.numbers) == 1)
    fits = (is_rate | ~(abs(values - total) > ABOUT * abs(values))).all(axis=1)
    own, fits = own[has_rows], fits[has_rows] | (words != _TOTAL)
    if fits.any() and not fits.all():
        raise rows.cells.error(_DOUBT, own[fits.argmin()])
    return own[fits & (len(own) > 1)]


def _refuse_impossible_total(rows: Rows, labels: list[Labels], totals: Mask) -> None:
    """A lone Total that can be neither a sum nor a pooled rate may be a firm's name."""
    own, rest = _with_numbers(rows) & totals, _with_numbers(rows) & ~totals
    if own.sum() != 1 or not (own & _say(labels, _PLAIN)).any() or not rest.any():
        return
    values, others = rows.numbers[:, own], rows.numbers[:, rest]
    is_rate = len(values) == 1 and others.min() <= values.item() <= others.max()
    total = others.sum(1, where=np.isfinite(others), keepdims=True)
    falls_short = (abs(values) < (1 - ABOUT) * abs(total)).all()
    if falls_short and not is_rate and not _judge_sums(rows, own, rest, partial=False)[0]:
        raise rows.cells.error(_DOUBT, int(own.argmax()))


def _statistics(rows: Rows, labels: list[Labels], totals: Mask) -> Any:
    """Rows such as Median below a total at the foot."""
    _, foot = _ends(rows, labels, totals)
    return np.logical_or.accumulate(foot & totals) & _say(labels, _IS(_STATISTIC))


def _refuse_ends(rows: Rows, labels: list[Labels], totals: Mask) -> None:
    """Refuse what is left at the head or the foot with a total's word, or above a total there."""
    left, doubtful = _with_numbers(rows) & ~totals, _say(labels, _DOUBTFUL)
    if 0 in rows.cells.positions.beside and occurs(first := rows.cells.columns[0], _ANY_WORD):
        plain = _say([read_labels(first)], f"{_PLAIN}|{_QUALIFIED}")
        doubtful = doubtful | (plain & (left & ~plain).any())
    head, foot = _ends(rows, labels, totals | doubtful)
    above_a_total = np.logical_or.accumulate((foot & totals)[::-1])[::-1]
    if (refused := left & (head | foot) & (doubtful | (foot & above_a_total))).any():
        raise rows.cells.error(_DOUBT, refused.argmax())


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
    kinds = [(labels, pattern) for pattern in (sums, _HAS("sum"), means, bare_mean)]
    for columns, pattern in [(beside, sums), (beside, means), *kinds]:
        own = left & ~proved & _say(columns, pattern)
        # A label may run on into the next cell, as North | Total, but one such row is no pattern.
        if own.sum() < (2 if columns is beside else 1):
            continue
        values, rest = rows.numbers[:, own], plain & ~own & ~proved
        # One short number, such as 0.83, is too often the mean of a few others to say anything.
        if pattern == bare_mean and len(values) == 1 and _decimals(values).max() <= 4:
            continue
        if pattern in (means, bare_mean):
            fits, is_proof = _judge_means(rows, own, rest)
        else:
            fits, is_proof = _judge_sums(rows, own, rest, partial=pattern == sums)
        if fits and not is_proof:
            raise rows.cells.error(_DOUBT, own.argmax())
        proved |= own & is_proof
    return proved


def _judge_sums(rows: Rows, own: Mask, rest: Mask, partial: bool) -> tuple[bool, bool]:
    """Whether the own rows may be their blocks' sums, and whether that is beyond chance."""
    values, sums = rows.numbers[:, own], [total for total, _ in _blocks(rows, own, rest)]
    exact, large = any(_agree(values, total) for total in sums), _is_large(values)
    about = any(_agree(values, total, ABOUT * abs(values)) for total in sums)
    # An export may show only some of the rows that its total counts.
    exceeds = partial and any(not (abs(values) < abs(total)).any() for total in sums)
    return about or (exceeds and large), exact and large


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


def _is_large(values: Floats) -> bool:
    return bool((abs(values) >= LARGE).any())


def _decimals(values: Floats) -> Any:
    """How many decimals each number has, up to 10."""
    return sum(abs(values.round(places) - values) > 1e-13 * abs(values) for places in range(10))


def _refuse_sum(rows: Rows) -> None:
    """Refuse one of the last rows that is the sum of those above, and likewise one of the first."""
    codes, beside, counted = rows.arms.codes, rows.cells.positions.beside, _with_numbers(rows)
    places: Any = range(len(codes)) if (arms := counted & (codes >= 0)).all() else arms.nonzero()[0]
    if len(places) > 2 and _agree(*rows.numbers.T[[places[0], places[-1]]]):  # one at both ends
        arms[places[0]] = counted[places[0]] = codes[places[0]] != codes[places[-1]]
    suspects: list[Any] = [(row, slice(row + 1, None), False) for row in places[:FEW]]
    suspects += [(row, slice(row), False) for row in places[-FEW:]]
    if beside and not rows.cells.positions.arm:
        nameless = arms & ~filled(rows.cells.columns[beside[0]])
        suspects += [(nameless.argmax(), ~nameless, True)] if nameless.sum() == 1 else []
    suspects = [x for x in suspects if np.count_nonzero(arms & (codes == codes[x[0]])) == 1]
    for among in (arms, counted) if suspects else ():  # Rows with no label may or may not count.
        numbers = np.where(among & np.isfinite(rows.numbers), rows.numbers, 0)
        for row, side, hinted in suspects:
            if _is_sum(rows.numbers[:, row], numbers[:, side], numbers, hinted):
                problem = "this row is about the sum of the others, like a row of totals"
                raise rows.cells.error(f"{problem}; {_REMEDY}", row)


def _is_sum(values: Floats, parts: Floats, table: Floats, hinted: bool) -> bool:
    total = parts.sum(axis=1)
    if not np.isfinite(total).all() or not _agree(values, total, ABOUT * abs(values)):
        return False
    count, exact, large = parts.any(axis=0).sum(), _agree(values, total), _is_large(values)
    enough = count > 2 or (count == 2 == table.any(axis=0).sum() - 1 and (large or hinted))
    # If the parts cancel, or any row is larger, then being close is no sign.
    if not any((abs(values) > abs(parts).max(1, initial=0)) & (abs(values) >= abs(table).max(1))):
        return bool(enough and exact and large)
    # Nor is it for one rate beside a few others, unless they are shares of 1 or of 100.
    is_rate = len(values) == 1 and count < 10 and not large and 0.01 < abs(values[0] - 1) < 98
    return bool((enough and (exact or not is_rate)) or (exact and large))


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
