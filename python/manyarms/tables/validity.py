"""Leaving out, or refusing, the rows whose cells cannot be observations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyarms.tables.arrays import Mask, is_text, joined, matching
from manyarms.tables.labels import fold
from manyarms.tables.numbers import is_number
from manyarms.tables.outcomes import MAX_OBSERVATIONS, MAX_REWARD
from manyarms.tables.request import Request
from manyarms.tables.rows import SKIP_HINT, Rows
from manyarms.tables.workbook import UNCALCULATED

#: A reward is taken for a sentinel if it is this many times as far out as the ordinary ones.
STRETCH = 1e5

_SHEET_ERROR = r"#(?:N/A|NAME\?|DIV/0!|(?:REF|VALUE|NUM|NULL|SPILL|CALC|UNCALCULATED)!)"


def without_repeated_headers(rows: Rows) -> Rows:
    position, name = next(iter(rows.cells.positions.numeric.items()))
    again: Any = np.isinf(rows.numbers).all(axis=0)
    if again.any() and is_text(column := rows.cells.columns[position]):
        texts = column.filter(again).dictionary_encode().combine_chunks()
        is_name = [fold(text) == fold(name) for text in texts.dictionary.to_pylist()]
        again[again] = np.take(is_name, texts.indices)
        return rows.without(again, "repeated header")
    return rows


def with_labels(rows: Rows, request: Request) -> Rows:
    codes, names = rows.arms
    rows = rows.without(codes < 0, "no label")
    if names is None or b"#" not in joined(names):
        return rows
    faults = matching(names, _SHEET_ERROR)[codes] & rows.keep
    if faults.any() and not request.skip_invalid:
        problem = "the label is a spreadsheet's error, or a formula with no saved result"
        raise rows.cells.error(f"{problem}; {SKIP_HINT}", faults.argmax(), request.arm[0])
    return rows.without(faults, "no label")


def with_valid_rewards(rows: Rows, request: Request) -> Rows:
    values, (low, high) = rows.numbers, request.reward_range or (-MAX_REWARD, MAX_REWARD)
    rows = rows.without(np.isnan(values[0]), "no reward")
    rows = _reject(rows, request, np.isinf(values), "not a number", "{}")
    too_large = (values < -MAX_REWARD) | (values > MAX_REWARD)
    rows = _reject(rows, request, too_large, "too large", "{} is too large")
    outside, problem = (values < low) | (values > high), f"{{}} is outside reward_range {low, high}"
    return _reject(rows, request, outside, "outside reward_range", problem)


def with_valid_counts(rows: Rows, request: Request) -> Rows:
    counts = rows.numbers
    # A row with no counts at all is an arm that nobody tried. One gap might be lost data.
    gaps = np.isnan(counts) & (counts > 0).any(axis=0)
    rows = _reject(rows, request, np.isinf(counts), "not a number", "{}")
    rows = _reject(rows, request, gaps, "missing count", "{}; write 0 if there were none")
    rows = _reject(rows, request, counts < 0, "negative count", "{} is a negative count")
    fractional = counts > np.floor(counts)
    rows = _reject(rows, request, fractional, "fractional count", "{} is not a whole count")
    if request.layout == "rates":
        beyond, problem = counts[:1] > counts[1:], "{} is more than the trials"
        rows = _reject(rows, request, beyond, "more successes than trials", problem)
    counted = rows.keep & (counts > 0)
    with np.errstate(over="ignore"):
        if counts.sum(where=counted) > MAX_OBSERVATIONS:
            past = np.where(counted, counts, 0).T.cumsum() > MAX_OBSERVATIONS
            row, column = divmod(int(past.argmax()), len(counts))
            raise _error(rows, column, row, "{} takes the sum of counts to 2**53 or more")
    return rows


def refuse_sentinel(rows: Rows, rewards: NDArray[np.float64]) -> None:
    """Refuse a reward that stretches the default range until the others are lost in rounding.

    ``rewards`` are those of the arms that are kept. Chances, from 0 to 1, may be of any size.
    """
    low, high = rewards.min(), rewards.max()
    sample = np.r_[rewards[:: len(rewards) // 10_000 + 1], low, high]  # It clears most tables.
    if (low >= 0 and high <= 1) or not _ordinary_span(sample):
        return
    if span := _ordinary_span(rewards):
        far = low if span[0] - low > high - span[1] else high
        problem = (
            "{} is so far from the other rewards that rounding would blur them; if it stands for a "
            f"missing value, pass reward_range={span} and skip_invalid=True, and if it is real, "
            "a reward_range that holds it"
        )
        raise _error(rows, 0, int((rows.keep & (rows.numbers[0] == far)).argmax()), problem)


def _ordinary_span(rewards: NDArray[np.float64]) -> tuple[float, float] | None:
    """The span of most of the distinct rewards, if all the others are far outside it."""
    values = np.unique(rewards)
    for middle in values[[(len(values) - 1) // 2, len(values) // 2]]:
        distances = np.sort(abs(values - middle))[max((len(values) - 1) // 2, 1) :]
        # Rewards that differ only in their last digits are no measure of what is far.
        gaps = distances[1:] > STRETCH * distances[:-1]
        if len(inner := distances[:-1][gaps & (distances[:-1] > 1e-12 * abs(middle))]):
            ordinary = values[abs(values - middle) <= inner[0]]
            return float(ordinary[0]), float(ordinary[-1])
    return None


def _reject(rows: Rows, request: Request, faults: Mask, cause: str, problem: str) -> Rows:
    """Leave out or refuse the rows with ``faults[column, row]``."""
    faulty: Any = faults.any(axis=0) & rows.keep
    if faulty.any() and not request.skip_invalid:
        row = int(faulty.argmax())
        raise _error(rows, int(faults[:, row].argmax()), row, f"{problem}; {SKIP_HINT}")
    return rows.without(faulty, cause)


def _error(rows: Rows, column: int, row: int, problem: str) -> ValueError:
    """``{}`` in the problem becomes the cell's number, or what keeps it from being one."""
    value = rows.numbers[column, row]
    later, row = divmod(row, len(rows.cells))  # `from_columns` puts its columns end to end.
    position, name = list(rows.cells.positions.numeric.items())[column + later]
    text = str(rows.cells.columns[position][row].as_py() or "").strip()
    if np.isfinite(value):
        shown = str(value).removesuffix(".0")
    elif text == UNCALCULATED:
        shown = "the formula has no saved result; open and save the file in a spreadsheet"
    elif text in ("", "nan"):
        shown = "the cell is empty"
    elif is_number(text.strip(" %")):
        shown = f"{text[:40]!r} is {'a percentage, not a count' if '%' in text else 'too large'}"
    else:
        shown = f"{text[:40]!r} is not a number"
    return rows.cells.error(problem.replace("{}", shown, 1), row, name)
