"""Pooling the rows that are kept into the outcomes of each arm.

Arrow's ``group_by`` would do, but on continuous rewards it alone takes three times pandas' time.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from manyarms.tables.outcomes import Outcomes
from manyarms.tables.request import Request
from manyarms.tables.rows import Rows

Ints = NDArray[Any]
Floats = NDArray[np.float64]

PART = 2**17  # So many rows stay in the cache. It must be a power of two.


def pool_counts(rows: Rows, request: Request) -> tuple[Ints, Outcomes]:
    """The arms that have enough observations, and their outcomes."""
    arms, counts = rows.kept(rows.arms.codes), np.fmax(rows.kept(rows.numbers), 0).astype(np.int64)
    if request.layout == "rates":
        counts = [counts[1] - counts[0], counts[0]]  # failures and successes
    values = np.unique(request.rewards)
    pooled = np.zeros((arms.max() + 1, len(values)), np.int64)
    for reward, column in zip(request.rewards, counts, strict=True):
        np.add.at(pooled[:, np.searchsorted(values, reward)], arms, column)
    chosen = _chosen(rows, request, arms, sum(pooled.T))
    return chosen, _of_counts(values, pooled.take(chosen, axis=0))


def pool_log(rows: Rows, request: Request) -> tuple[Ints, Outcomes]:
    """The same for a log."""
    arms, rewards = rows.kept(rows.arms.codes), rows.kept(rows.numbers[0])
    sizes = _tally(arms, arms.max() + 1)
    chosen = _chosen(rows, request, arms, sizes)
    if not np.array_equal(chosen, np.arange(len(sizes))):
        places = np.full(len(sizes), -1, np.int32)
        places[chosen] = np.arange(len(chosen))
        arms, sizes = places[arms], sizes[chosen]
        arms, rewards = arms[arms >= 0], rewards[arms >= 0]
    values = np.unique(rewards[:10_000])
    few = len(values) <= min(1000, len(rewards) / len(sizes))  # Clicks and ratings need no sorting.
    if few and not (codes := pc.index_in(rewards, pa.array(values))).null_count:
        counts = _tally(arms * len(values) + codes.to_numpy(), len(sizes) * len(values))
        return chosen, _of_counts(values, counts.reshape(len(sizes), -1))
    bounds = np.r_[0, sizes.cumsum()]
    return chosen, _of_sorted(_sorted(arms, rewards, bounds), bounds)


def _chosen(rows: Rows, request: Request, arms: Ints, observations: Any) -> Ints:
    """The arms with enough observations, in the order in which the kept rows show them."""
    if (most := observations.max()) < request.min_count:
        problem = f"no arm has min_count={request.min_count} observations; the most is {most}"
        raise rows.cells.origin.error(problem)
    in_order = rows.keep.all() or (arms[1:] >= arms[:-1]).all()
    order = np.arange(len(observations)) if in_order else pa.array(arms).unique().to_numpy()
    return np.asarray(order[observations[order] >= request.min_count])


def _tally(codes: Ints, size: int) -> Ints:
    """``np.bincount``, without its copy of the codes in 64 bits."""
    counts = np.zeros(size, np.int64)
    np.add.at(counts, codes, 1)
    return counts


def _of_counts(values: Floats, counts: Ints) -> Outcomes:
    """From ``counts[arm, reward]`` of the ascending ``values``."""
    seen = counts > 0
    offsets, places = np.r_[0, np.cumsum(sum(seen.T))], np.flatnonzero(seen)
    return _frozen(offsets, np.tile(values, len(counts)).take(places), counts.take(places))


def _sorted(arms: Ints, rewards: Floats, bounds: Ints) -> Floats:
    """The rewards by arm, and ascending within each. Arm k's begin at ``bounds[k]``."""
    values, free, sizes = np.empty(len(rewards)), bounds[:-1].copy(), np.diff(bounds)
    for start in range(0, len(arms), PART):  # a counting sort by arm
        part = arms[start : start + PART].astype(np.int64)
        order = np.sort(part * PART + np.arange(len(part))) & (PART - 1)  # a quicker argsort
        here = np.bincount(part, minlength=len(sizes))
        free += here
        places = np.repeat(free - here.cumsum(), here) + np.arange(len(part))
        values[places] = rewards[start:].take(order)
    for arm in np.flatnonzero(sizes > 50):
        values[bounds[arm] : bounds[arm + 1]].sort()
    for size in range(2, min(sizes.max(), 50) + 1):  # A call for each small arm would be slow.
        entries = bounds[:-1][sizes == size, None] + np.arange(size)
        values[entries] = np.sort(values[entries])
    return values


def _of_sorted(values: Floats, bounds: Ints) -> Outcomes:
    new = np.r_[True, values[1:] != values[:-1]]  # False where an arm's reward repeats
    new[bounds[:-1]] = True
    values, repeats = values[new], np.flatnonzero(~new)
    counts = np.ones(len(values), np.int64)
    np.add.at(counts, repeats - np.arange(1, len(repeats) + 1), 1)
    return _frozen(bounds - np.searchsorted(repeats, bounds), values, counts)


def _frozen(*arrays: NDArray[Any]) -> Outcomes:
    for array in arrays:
        array.setflags(write=False)  # `sealed` would copy them otherwise.
    return Outcomes(*arrays)
