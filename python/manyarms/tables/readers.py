"""From a source to a reservoir's arguments, for each layout: counts, rates, log and columns."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from manyarms.tables.arrays import filled
from manyarms.tables.filters import filtered
from manyarms.tables.labels import Labels, combined, read_labels
from manyarms.tables.numbers import read_numbers
from manyarms.tables.pooling import pool_counts, pool_log
from manyarms.tables.request import Request
from manyarms.tables.rows import Cells, Rows
from manyarms.tables.sources import check_size, read_cells
from manyarms.tables.totals import is_plain_total, without_totals
from manyarms.tables.validity import (
    refuse_sentinel,
    with_labels,
    with_valid_counts,
    with_valid_rewards,
    without_repeated_headers,
)

_COUNTER = re.compile(r"(?i).*id|index|#|no?\.?|t|row|round|step|trial|run|user|day|week|year")


def read(source: Any, request: Request) -> dict[str, Any]:
    """The arguments of a `TableReservoir`."""
    rows = _rows(filtered(read_cells(source, request), request), request)
    if request.layout == "columns":
        rows = _as_log(rows, request)
    codes, names = rows.arms
    if names is not None and (rows.keep.all() or request.layout == "columns"):
        seen = len(names)  # the arms that have a row, valid or not
    else:
        seen = int(np.count_nonzero(np.bincount(rows.kept(codes))))
    rows = (with_valid_counts if request.rewards else with_valid_rewards)(rows, request)
    if not rows.keep.any():
        raise _no_rows(rows.cells, rows.skipped)
    chosen, outcomes = (pool_counts if request.rewards else pool_log)(rows, request)
    if not request.rewards and request.reward_range is None:
        refuse_sentinel(rows, outcomes.values)
    file = Path(source).name if isinstance(source, str | os.PathLike) else None
    found = {"encoding": rows.cells.encoding, "skipped": dict(rows.skipped)}
    return {
        "outcomes": outcomes,
        "labels": None if names is None else names.take(chosen),
        "left_out": seen - len(chosen),
        "reward_range": request.reward_range or _span(request.rewards or outcomes.values),
        "source": {"file": file, **request.describe(), **{k: v for k, v in found.items() if v}},
    }


def _rows(cells: Cells, request: Request) -> Rows:
    """The rows that belong to an arm, whether or not their numbers are valid."""
    check_size(len(cells), cells.origin)
    if not len(cells):
        raise _no_rows(cells, cells.skipped)
    numbers = read_numbers(cells, request)
    arm_columns = {i: read_labels(cells.columns[i]) for i in cells.positions.arm}
    if arm_columns:
        arms = combined(list(arm_columns.values()))
        started = arms.codes >= 0
    else:  # A row with a first cell and no numbers is an arm that nobody tried.
        arms = Labels(np.arange(len(cells)), None)
        started = filled(cells.columns[cells.positions.all[0]])
    rows = Rows(cells, numbers, arms, started | ~np.isnan(numbers).all(axis=0), cells.skipped)
    if request.header:
        rows = without_repeated_headers(rows)
    if request.totals:
        rows = without_totals(rows, arm_columns)
    return with_labels(rows, request)


def _as_log(rows: Rows, request: Request) -> Rows:
    """A table with a column for each arm as a log, with a row for each of its cells."""
    names, origin = list(rows.cells.positions.numeric.values()), rows.cells.origin
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise origin.error(f"two columns are named {twice[0]!r}; rename one")
    for name, values in zip(names, rows.kept(rows.numbers), strict=True):
        if request.totals and not request.numeric and is_plain_total(name):
            raise origin.error("it looks like a total; name the arms in columns=", column=name)
        enough = len(values) >= (2 if _COUNTER.fullmatch(name) else 10)
        counts_up = enough and np.isfinite(values).all() and (values[:-1] + 1 == values[1:]).all()
        if not request.numeric and (counts_up or (len(values) and np.isinf(values).all())):
            problem = "it numbers the rows" if counts_up else "it holds no numbers"
            raise origin.error(f"{problem}; name the arms in columns=", column=name)
    arms = Labels(np.arange(len(names)).repeat(len(rows.keep)), pa.array(names, pa.string()))
    keep = np.tile(rows.keep, len(names))
    return replace(rows, numbers=rows.numbers.reshape(1, -1), arms=arms, keep=keep)


def _no_rows(cells: Cells, skipped: Counter[str]) -> ValueError:
    causes = "".join(f"; {count:,} left out ({cause})" for cause, count in skipped.items())
    return cells.origin.error(f"there are no rows of data{causes}")


def _span(rewards: ArrayLike) -> tuple[float, float]:
    low, high = float(np.min(rewards)) + 0.0, float(np.max(rewards)) + 0.0
    if low < high:
        return low, high
    return (low, 0.0) if low < 0 else (0.0, max(high, 1.0))
