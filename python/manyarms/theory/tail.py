"""The tail exponent β, estimated from arms' means.

Under a power tail the best arms' gaps are, up to a scale, sorted uniform numbers to the power 1/β.
Hill's sum of their log spacings is free of that scale. With the gaps measured from the best mean
seen, it is free of μ* too. Either way its law depends on β alone and falls as β rises, so simulated
quantiles give an interval that is exact for any number of arms.

A table's means are noisy. Noise hardly changes how many arms lie more than a few standard errors
behind the best, so the arms nearer than that are counted, but their gaps are not used.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manyarms._util import checks
from manyarms.reservoirs.table import TableReservoir

_FEWEST = 10
_RANKS = 48  # more order statistics than these, spread on a log scale, add almost nothing
_DRAWS = 4000
_LEVELS = (0.025, 0.5, 0.975)
#: How many standard errors behind μ*, or behind the best mean seen, a gap must be to be used.
_CLEAR_OF_KNOWN = 4
_CLEAR_OF_SEEN = 6
#: The tail must have this many times the arms that noise has made unusable.
_TAIL_OVER_BLURRED = 3


@dataclass(frozen=True, repr=False)
class BetaEstimate:
    """An estimate of β. Infinity stands for a tail that is thinner than any power's.

    Attributes
    ----------
    beta
        As likely to be above the truth as below it.
    interval
        The 95% interval, for a power tail.
    tail
        How many of the best arms it rests on.
    standard_error
        That of a table's best means, which the interval allows for. 0 for means taken as exact.
    """

    beta: float
    interval: tuple[float, float]
    tail: int
    standard_error: float = 0.0

    def __repr__(self) -> str:
        low, high = self.interval
        error = self.standard_error
        noise = f"of standard error {error:.2g}" if error else "taken as exact"
        return (
            f"beta {self.beta:.3g} (95% interval {low:.3g} to {high:.3g}), "
            f"from the best {self.tail:,} means, {noise}"
        )


def estimate_beta(
    means: ArrayLike | TableReservoir,
    *,
    best_mean: float | None = None,
    maximize: bool | None = None,
    tail: float | None = None,
) -> BetaEstimate:
    """Estimate β, where a new arm is within ε of the best with a chance of order ε**β.

    A list of means is taken as exact. For a table, the estimate and its interval allow for the
    noise in each row's mean, and are refused where that swamps the tail.

    Parameters
    ----------
    means
        The means of at least ten arms drawn independently, or a table.
    best_mean
        μ*, if it is known: the best that any arm could have, not the best among these. It narrows
        the interval. Means at or beyond it count only as being among the best.
    maximize
        False when the means are losses. By default True, or as the table has it.
    tail
        How many of the best arms to use. By default the number of arms to the power 2/3, and at
        least ten. More narrow the interval, but the power law must hold across them.

    Notes
    -----
    A table with one observation a row cannot show its noise, and is refused. When a table is
    refused for too much noise, the message gives a ``tail`` that would do, if there is one.

    Examples
    --------
    >>> means = 1 - np.random.default_rng(1).random(10_000) ** (1 / 2)
    >>> estimate_beta(means, best_mean=1)
    beta 2.08 (95% interval 1.89 to 2.28), from the best 464 means, taken as exact
    >>> estimate_beta(means)
    beta 2.05 (95% interval 1.79 to 2.5), from the best 464 means, taken as exact
    """
    if maximize is not None:
        maximize = checks.flag("maximize", maximize)
    table = means if isinstance(means, TableReservoir) else None
    if table is not None:
        if maximize not in (None, table.maximize):
            raise ValueError(f"maximize={maximize} contradicts the table")
        maximize, means = table.maximize, table.means
    sign = 1 if maximize is False else -1
    losses = sign * _checked(means)
    order = np.argsort(losses, kind="stable")
    losses = losses[order]
    if tail is None:
        tail = max(round(len(losses) ** (2 / 3)), _FEWEST)
    tail = checks.count("tail", tail, at_least=_FEWEST, at_most=len(losses))
    best_mean = checks.optional_number("best_mean", best_mean)
    # Halving keeps the differences finite, and only their ratios matter.
    gaps = losses / 2 - (losses[0] if best_mean is None else sign * best_mean) / 2
    error = 0.0 if table is None else _standard_error(table, order[:tail])
    clear = _CLEAR_OF_SEEN if best_mean is None else _CLEAR_OF_KNOWN
    blurred = 0
    if error:
        gaps = _untied(gaps)
        blurred = int((gaps < clear * error / 2).sum())
        # Noise blurs the worst end of the table too.
        usable = int((gaps < gaps[-1] - _CLEAR_OF_KNOWN * error / 2).sum())
        if max(blurred * _TAIL_OVER_BLURRED, _FEWEST) > min(tail, usable):
            raise ValueError(_swamped(error, blurred, tail, usable))
        tail = min(tail, usable)
    # With μ* unknown, the gaps are measured from the last of the blurred arms.
    skipped = max(blurred - 1, 0) if best_mean is None else 0
    gaps = gaps[skipped:tail] - (gaps[skipped] if skipped else 0)

    # A gap of 0 has no logarithm. Starting after such arms leaves the law of the rest as it is.
    level = int((gaps <= (error / 2 if skipped else 0)).sum())
    level = level if best_mean is None else max(level, blurred)
    if len(np.unique(gaps[level:])) < 3:
        cause = "are tied" if best_mean is None else "are tied, or at or beyond best_mean"
        raise ValueError(
            f"too many of the best {tail:,} means {cause} to show a tail: "
            "use a larger tail, or means that rest on more observations"
        )
    ranks = _ranks(level + 1, len(gaps))
    observed = float(_hill(np.log(gaps[ranks - 1]), ranks))
    if best_mean is not None:
        ends = _quantiles_at_one(level + 1, tail) / observed
    else:
        log_betas, curves = _calibration(level + 1, len(gaps), skipped)
        ends = np.exp(
            [np.interp(-math.log(observed), -row, log_betas, -np.inf, np.inf) for row in curves]
        )
    low, beta, high = map(float, ends)
    # What bias the noise leaves is of the order of its share of the tail's width.
    margin = 1 + float(error / 2 / gaps[-1])
    return BetaEstimate(beta, (low / margin, high * margin), tail, error)


def _standard_error(table: TableReservoir, rows: NDArray[np.intp]) -> float:
    """The typical one of these rows' means, from their pooled variance."""
    offsets, values, counts = table.outcomes
    deviations = (values - np.repeat(table.means, np.diff(offsets))) / table.scale.width
    squares = np.add.reduceat(deviations**2 * counts, offsets[:-1])[rows]
    sizes = table.observations[rows]
    if (freedom := (sizes - 1).sum()) < _FEWEST:
        raise ValueError(
            f"the best {len(rows):,} rows have {sizes.sum():,} observations, too few to show the "
            "noise in their means: it takes more a row, or if the means are exact, pass "
            f"table.means{'' if table.maximize else ' and maximize=False'}"
        )
    return math.sqrt(squares.sum() / freedom * np.mean(1 / sizes)) * table.scale.width


def _untied(gaps: NDArray[np.float64]) -> NDArray[np.float64]:
    """Means of equally many pulls lie on a lattice. This spreads each tie out to its neighbours."""
    values, sizes = np.unique(gaps, return_counts=True)
    return np.asarray(np.interp(np.arange(len(gaps)), sizes.cumsum() - (sizes + 1) / 2, values))


def _swamped(error: float, blurred: int, tail: int, usable: int) -> str:
    least = max(_TAIL_OVER_BLURRED * blurred, _FEWEST)
    needed = min(math.ceil(1.2 * least), usable)  # the error changes with the tail
    wider = f", or about tail={needed} if the power law holds that far" if least <= usable else ""
    return (
        f"noise swamps the tail of {tail:,} means: their standard error is {error:.2g}, which "
        f"blurs the best {blurred:,} rows; it takes more observations a row{wider}"
    )


def _checked(means: Any) -> NDArray[np.float64]:
    values: NDArray[Any] = np.asarray(means)
    if values.ndim != 1 or values.dtype.kind not in "iuf":
        raise TypeError(f"means must be a list of numbers or a TableReservoir, not {means!r:.60}")
    if not np.isfinite(values).all():
        place = int(np.argmin(np.isfinite(values)))
        raise ValueError(f"means[{place}] must be a finite number, not {values[place]}")
    if len(values) < _FEWEST:
        raise ValueError(f"means must have at least {_FEWEST} arms, not {len(values)}")
    return np.asarray(values, np.float64)


def _ranks(first: int, last: int) -> NDArray[np.int64]:
    return np.unique(np.rint(np.geomspace(first, last, _RANKS)).astype(np.int64))


def _hill(log_gaps: NDArray[np.float64], ranks: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.asarray(np.diff(log_gaps) @ ranks[:-1])


def _log_uniforms(ranks: NDArray[np.int64], skipped: int = 0) -> NDArray[np.float64]:
    """Draws of many uniform numbers, up to a scale: the least, and then those of these ranks.

    The ranks count from the first number that is not skipped.
    """
    steps = np.diff([-skipped, 1, *ranks])
    sums = np.random.default_rng(0).gamma(steps, size=(_DRAWS, len(steps))).cumsum(axis=1)
    return np.asarray(np.log(sums))


@lru_cache(maxsize=32)
def _quantiles_at_one(first: int, last: int) -> NDArray[np.float64]:
    """Of the sum with μ* known, for β = 1. Any other β just divides it."""
    ranks = _ranks(first, last)
    return np.asarray(np.quantile(_hill(_log_uniforms(ranks)[:, 1:], ranks), _LEVELS))


@lru_cache(maxsize=32)
def _calibration(
    first: int, last: int, skipped: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Values of ln β, and for each level the ln of that quantile of the sum with μ* unknown."""
    ranks = _ranks(first, last)
    logs = _log_uniforms(ranks, skipped)
    above_least = logs[:, 1:] - logs[:, :1]
    betas = 2.0 ** np.r_[-20, -10, -6, -4 : 7.1 : 1 / 3]
    sums = [_hill(above_least / b + np.log(-np.expm1(-above_least / b)), ranks) for b in betas]
    return np.log(betas), np.log(np.quantile(sums, _LEVELS, axis=1))
