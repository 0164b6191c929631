"""The three shapes of table: counts, rates and logs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.outcomes import MAX_OBSERVATIONS, MAX_REWARD, Outcomes, pool
from manyarms.tables.rows import Rows, read_rows
from manyarms.tables.totals import totals_row


class Selection(NamedTuple):
    """Which rows make which arms, and which arms are kept."""

    arm: str | None
    where: Mapping[str, Sequence[str]]
    min_count: int


class Table(NamedTuple):
    """The arms that were kept, their labels, and how many were not."""

    outcomes: Outcomes
    names: tuple[str, ...] | None
    left_out: int


def read_counts(source: Any, counts: Mapping[str, float], selection: Selection) -> Table:
    """One row per arm, and one column of counts per reward."""
    rows = _count_rows(source, list(counts), selection)
    return _table(rows, np.array(list(counts.values())), rows.numbers, selection)


def read_rates(source: Any, successes: str, trials: str, selection: Selection) -> Table:
    """One row per arm, with its successes and trials."""
    rows = _count_rows(source, [successes, trials], selection)
    wins, tries = rows.numbers.T
    _refuse(rows, (wins > tries)[:, None], [successes], "{} is more than the trials")
    return _table(rows, np.array([0.0, 1.0]), np.column_stack([tries - wins, wins]), selection)


def read_log(
    source: Any, reward: str, reward_range: tuple[float, float] | None, selection: Selection
) -> Table:
    """One row per pull, with its arm and reward."""
    rows = read_rows(source, [reward], selection.arm, selection.where, whole=False)
    _refuse(rows, np.isnan(rows.numbers), [reward], "the cell is empty; fill it or remove the row")
    _refuse(rows, np.abs(rows.numbers) > MAX_REWARD, [reward], "{} is too large")
    rows = _only_arms(rows, selection.arm)
    if reward_range is not None:
        outside = (rows.numbers < reward_range[0]) | (rows.numbers > reward_range[1])
        _refuse(rows, outside, [reward], f"{{}} is outside reward_range {reward_range}")
    return _table(rows, rows.numbers, np.broadcast_to(1, rows.numbers.shape), selection)


def _count_rows(source: Any, columns: list[str], selection: Selection) -> Rows:
    rows = read_rows(source, columns, selection.arm, selection.where, whole=True)
    empty = np.isnan(rows.numbers)
    # A row with no counts at all is an arm that nobody tried. One gap might be lost data.
    gaps = empty & (rows.numbers > 0).any(axis=1, keepdims=True)
    _refuse(rows, gaps, columns, "the cell is empty; write 0 if there were none")
    counts = np.where(empty, 0.0, rows.numbers)
    _refuse(rows, counts < 0, columns, "{} is a negative count")
    _refuse(rows, counts != np.floor(counts), columns, "{} is not a whole count")
    past = np.minimum(counts, 2.0 * MAX_OBSERVATIONS).cumsum() > MAX_OBSERVATIONS
    _refuse(
        rows, past.reshape(counts.shape), columns, "{} takes the sum of counts to 2**53 or more"
    )
    return _only_arms(rows._replace(numbers=counts), selection.arm)


def _refuse(rows: Rows, faults: NDArray[np.bool_], columns: Sequence[str], problem: str) -> None:
    """Raise for the first faulty cell, whose value takes the place of ``{}`` in ``problem``."""
    if faults.any():
        row, column = divmod(int(faults.argmax()), faults.shape[1])
        value = str(rows.numbers[row, column]).removesuffix(".0")
        raise rows.origin.error(problem.format(value), rows.lines[row], columns[column])


def _only_arms(rows: Rows, arm: str | None) -> Rows:
    """Without the row of totals, if any. Every other row must name its arm."""
    total = totals_row(rows.numbers, rows.titled, _namer(rows), rows.lines, rows.origin)
    if total is not None:
        keep = np.arange(len(rows.lines)) != total
        rows = rows._replace(
            lines=rows.lines[keep],
            numbers=rows.numbers[keep],
            arms=rows.arms[keep],
            titled=rows.titled[keep],
        )
    if arm is not None:
        _refuse(rows, (rows.arms < 0)[:, None], [arm], "the row names no arm")
    return rows


def _namer(rows: Rows) -> Callable[[int], str | None]:
    def name(row: int) -> str | None:
        arm = rows.arms[row]
        if rows.names is None or arm < 0:
            return ""
        return rows.names[arm] if (rows.arms == arm).sum() == 1 else None

    return name


def _table(
    rows: Rows, values: NDArray[np.float64], counts: NDArray[Any], selection: Selection
) -> Table:
    """Pool ``counts[row, column]`` rewards of ``values``, broadcast alike, into arms."""
    observations = np.bincount(rows.arms, counts.sum(axis=1))
    kept = observations >= selection.min_count
    if not kept.any():
        raise rows.origin.error(
            f"no arm has min_count={selection.min_count} observations; "
            f"the most is {observations.max():.0f}"
        )
    used = (counts > 0) & kept[rows.arms][:, None]

    def flat(array: NDArray[Any]) -> NDArray[Any]:
        spread = np.broadcast_to(array, counts.shape)
        return spread.reshape(-1) if used.all() else spread[used]  # A whole log needs no copy.

    outcomes = pool(
        flat(rows.arms[:, None]), flat(values), flat(counts).astype(np.int64, copy=False)
    )
    names = None if rows.names is None else tuple(rows.names[k] for k in np.flatnonzero(kept))
    return Table(outcomes, names, int(np.count_nonzero(np.bincount(rows.arms)) - kept.sum()))
