"""The proof of Theorem 3, as a number.

For a whole κ < n and 0 < δ′ < μ*, with δ = κδ′/n, expected regret is at least δ′·κ·(1 − p)^κ.
Here p = G(δ) / (G(δ) + 1 − G(δ′)), and G(x) is the share of arms less than x behind the best.
Either a policy finds no arm within δ, and loses nδ = κδ′; or it tries each arm up to the first such
one, and with a chance of (1 − p)^κ at least κ of those are δ′ behind.
"""

from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from manyarms import _core
from manyarms._util import checks
from manyarms.reservoirs.base import Reservoir
from manyarms.reservoirs.rotting import RottingReservoir

Floats = NDArray[np.float64]

_LEAST_GAP = 1e-40  # as a share of μ*; negligible even when multiplied by the longest horizon
_TOLERANCE = 1e-7
_KEPT = 32
_PIECES = 4
#: Shrinks a bound by more than rounding can have added, so that it is never above the exact one.
_MARGIN = 1 - 1e-12


@overload
def lower_bound(reservoir: Reservoir, horizon: float) -> float: ...
@overload
def lower_bound(reservoir: Reservoir, horizon: list[Any] | NDArray[Any]) -> Floats: ...
def lower_bound(reservoir: Reservoir, horizon: Any) -> float | Floats:
    """An expected regret that no policy can beat on this reservoir: Theorem 3.

    It is the best that the theorem's proof gives at this horizon, with no limit taken, and it needs
    no β. It is 0 for a single round, and where all arms are equally good.

    Parameters
    ----------
    reservoir
        Any reservoir but a finite one. The bound is in its own units.
    horizon
        The number of rounds, or a list of them for an array of bounds.

    References
    ----------
    Wang, Audibert and Munos, "Algorithms for Infinitely Many-Armed Bandits", NIPS 2008.

    Examples
    --------
    >>> import manyarms as ma
    >>> round(lower_bound(ma.PowerReservoir(beta=1), 1e6), 1)
    214.5
    >>> lower_bound(ma.PowerReservoir(beta=2), [1, 1e3, 1e6]).round()
    array([   0.,   36., 3614.])
    """
    if not isinstance(reservoir, Reservoir):
        raise TypeError(
            f"reservoir must be a reservoir, such as PowerReservoir(1), not {reservoir!r:.60}"
        )
    if isinstance(reservoir, RottingReservoir):
        raise ValueError("lower_bound is for arms that keep their means, and these rot")
    if reservoir.supply is not None:
        raise ValueError(
            "lower_bound is for arms that never run out, with regret against the best mean "
            "possible, so it does not hold for a finite reservoir"
        )
    several = isinstance(horizon, list | tuple | range) or np.ndim(horizon) > 0
    rounds = checks.rounded_counts(
        "horizon", list(horizon) if several else [horizon], _core.MAX_HORIZON
    )
    bounds = np.array([_search(reservoir, each) for each in rounds]) * reservoir.scale.width
    return bounds if several else float(bounds[0])


class _Spans(NamedTuple):
    """Ranges of gaps. Each row has a range's two ends, or G at those."""

    gaps: Floats
    shares: Floats

    def refined(self, ceilings: Floats, floor: float, reservoir: Reservoir) -> "_Spans":
        """Splits the ranges with the highest ceilings. Where G is flat, there is no need to."""
        kept = np.argsort(-ceilings, kind="stable")[: min(_KEPT, int((ceilings > floor).sum()))]
        gaps, shares = self.gaps[kept], self.shares[kept]
        flat = shares[:, 0] == shares[:, 1]
        pieces = _cut(gaps[~flat], _PIECES, reservoir)
        return _Spans(
            np.vstack([gaps[flat], pieces.gaps]), np.vstack([shares[flat], pieces.shares])
        )


def _cut(ends: Floats, pieces: int, reservoir: Reservoir) -> _Spans:
    gaps = np.geomspace(ends[:, 0], ends[:, 1], pieces + 1, axis=1)
    shares = reservoir.share_within(gaps)
    return _Spans(*(np.dstack([a[:, :-1], a[:, 1:]]).reshape(-1, 2) for a in (gaps, shares)))


def _search(reservoir: Reservoir, rounds: int) -> float:
    """Branch and bound over δ and δ′, in scaled rewards.

    It assumes only that G never falls, so a table's steps do not mislead it. Over a pair of ranges,
    the upper ends give a bound with G taken there, and a ceiling with G taken at the lower ends.
    """
    top = reservoir.scale.to_unit(reservoir.best_mean) * _MARGIN
    if rounds < 2 or top * _LEAST_GAP <= 0:
        return 0.0
    near = far = _cut(np.array([[top * _LEAST_GAP, top]]), _KEPT * _PIECES, reservoir)
    best = 0.0
    for _ in range(20):  # by then a range is narrower than the margin
        ceilings, bounds = (
            _best_over_counts(
                rounds, near.gaps[:, 1:], near.shares[:, [end]], far.gaps[:, 1], far.shares[:, end]
            )
            for end in (0, 1)
        )
        best = max(best, float(bounds.max()))
        floor = best * (1 + _TOLERANCE)
        if ceilings.max() <= floor:
            break
        near = near.refined(ceilings.max(axis=1), floor, reservoir)
        far = far.refined(ceilings.max(axis=0), floor, reservoir)
    return best * _MARGIN


def _best_over_counts(
    rounds: int, near: Floats, within_near: Floats, far: Floats, within_far: Floats
) -> Floats:
    """The largest over κ, with δ at most ``near`` and δ′ at most ``far``.

    The logarithm of min(κδ′, nδ)·(1 − p)^κ is concave in κ, so the best κ is next to its peak.
    """
    with np.errstate(all="ignore"):
        decay = np.where(within_far < 1, np.log1p(within_near / (1 - within_far)), np.inf)
        below = np.floor(np.minimum(1 / decay, rounds * near / far))
        counts = np.clip([below, below + 1], 1, rounds - 1)
        values = np.minimum(counts * far, rounds * near) * np.exp(-counts * decay)
    return np.asarray(values.max(axis=0))
