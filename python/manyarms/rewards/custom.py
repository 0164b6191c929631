"""A reward law of the user's, given by its quantile function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyarms import _core
from manyarms._util import checks
from manyarms._util.scale import Scale
from manyarms.rewards.base import LARGEST_MEAN, UNBOUNDED, CurveCheck, Floats, RewardLaw
from manyarms.rewards.chebyshev import Curve, Ints, Pieces, TooRough, fit

#: The core's uniform numbers come no nearer than this to 0 or 1.
EDGE = 2.0**-53
#: The values of u at which a quantile function is checked, and recorded in a description.
PROBES = (EDGE, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 1 - EDGE)
#: A quantile that passes an end of its range by this share of the range is clipped, not refused.
ROUNDING = 1e-9

# The intervals of integration shrink towards both ends, where a quantile function may be steep.
_LOWER_EDGES = np.ldexp(1.0, np.arange(-53, 0, 4))
_EDGES = np.r_[_LOWER_EDGES, 1 - _LOWER_EDGES[-2::-1]]
#: The error allowed in one interval of an integral, as a share of the rewards' size.
_TOLERANCE = 1e-11
#: The same for what lies beyond `EDGE`. A Pareto law of index 2 is just within it.
_UNSEEN_TAIL = 3e-9
#: How many arms' means are integrated together. It limits the memory that their pieces take.
_ARMS_AT_ONCE = 17
#: The least spread of rewards, once scaled. It is about 2,000 steps of the core's grid.
_LEAST_SPREAD = 1e-6


@dataclass(frozen=True, repr=False)
class CustomRewards(RewardLaw):
    """Rewards from any law: an arm for which the reservoir drew m pays ``ppf(u, m)``, u uniform.

    The arm's true mean is the integral of ``ppf`` over u, which need not be m. Regret and
    ``best_mean`` use true means.

    Parameters
    ----------
    ppf
        The quantile function. It takes two flat arrays of one length, u in (0, 1) and m, and
        returns a reward for each pair. It must draw no random numbers of its own.
    reward_range
        The lowest and highest possible reward, which policies see as 0 and 1. Without it, the
        rewards count as unbounded, and policies see them as they are.

    Notes
    -----
    ``ppf`` is called from worker threads, usually with thousands of values for many arms. To run on
    other processes it must pickle. Flags and study files cannot give one.

    True means are computed to about 10⁻⁹ of the rewards' size, and one that close to m is taken to
    be m. Where they differ from m, a power reservoir keeps its ``beta`` and has no
    ``tail_constant``.

    These laws are refused when the reservoir is made, or else by the first run that meets the
    fault:

    - one that returns NaN or infinity, or leaves its ``reward_range``;
    - an unbounded one that pays more than 5·10⁷ in size;
    - one whose rewards, over all arms, span less than 10⁻⁶, or less than that share of its
      ``reward_range``, since rounding would blur them;
    - one with no finite mean, or with a tail heavier than a Pareto law of index 2 or a lognormal
      one with σ = 2.5, whose mean cannot be computed. ``np.clip(rewards, -1e6, 1e6)`` mends that;
    - one whose mean falls as m rises, or has a narrow bump, except in a list of arms.

    Examples
    --------
    >>> import manyarms as ma
    >>> clipped = CustomRewards(lambda u, m: np.clip(m + u - 0.5, 0, 1), reward_range=(0, 1))
    >>> round(ma.PowerReservoir(beta=1, rewards=clipped).best_mean, 9)
    0.875
    """

    kind = "custom"
    from_text = False
    location_range = (-LARGEST_MEAN, LARGEST_MEAN)
    bytes_per_arm = 224
    bytes_per_run = 80 << 20

    ppf: Callable[[Floats, Floats], Any]
    reward_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not callable(self.ppf):
            raise TypeError(
                "ppf must be a function of two arrays, such as lambda u, m: m + stats.t.ppf(u, 3), "
                f"not {self.ppf!r:.60}"
            )
        if self.reward_range is not None:
            vars(self).update(reward_range=checks.interval("reward_range", self.reward_range))

    @property
    def support(self) -> tuple[float, float]:
        return self.reward_range or UNBOUNDED

    def to_core(self) -> _core.Rewards:
        return _core.Rewards.custom(self._scaled, bounded=self.reward_range is not None)

    def describe(self, locations: Sequence[float] = ()) -> dict[str, Any]:
        shares = np.array(PROBES[1:-1])
        paid = [self._quantiles(shares, np.full_like(shares, each)) for each in locations]
        return {
            "kind": self.kind,
            "name": self._name(),
            "reward_range": self.reward_range and list(self.reward_range),
            "quantiles": [[float(f"{reward:.10g}") for reward in row] for row in paid],
        }

    def true_means(self, locations: Floats) -> Floats:
        distinct, places = np.unique(locations, return_inverse=True)
        self._check_spread(distinct)
        means, errors = self._integrals(distinct)
        return np.where(np.abs(means - distinct) <= errors, distinct, means)[places]

    def mean_curve(self, low: float, high: float) -> tuple[Curve | None, CurveCheck | None]:
        tried: list[Floats] = []  # from each call: the locations, their means, and the errors

        def means_at(locations: Floats, owners: Ints) -> Floats:
            tried.append(np.vstack([locations, self._integrals(locations)]))
            return np.asarray(tried[-1][1])

        def good(pieces: Pieces) -> Any:
            narrow = pieces.highs - pieces.lows <= 1e-13 * (high - low)
            return narrow | (pieces.errors() <= max(errors.max() for *_, errors in tried))

        # The ends are left out, since a law such as Beta(5m, 5(1 − m)) has no quantiles there.
        inset = (high - low) * 2.0**-50
        self._check_spread(np.linspace(low + inset, high - inset, 9))
        try:
            pieces = fit(means_at, 1, np.array([low + inset, high - inset]), good, 2000)
        except TooRough:
            raise ValueError("the mean of ppf(u, m) has too many jumps as m changes") from None
        locations, means, errors = np.concatenate(tried, axis=1)
        order = np.argsort(locations)
        _check_rising(locations[order], means[order], 2 * errors.max())
        check = _BumpCheck(self, pieces, locations[order], errors.max())
        check(np.linspace(low + inset, high - inset, 2001))
        return None if (np.abs(means - locations) <= errors).all() else Curve(pieces), check

    def _check_spread(self, locations: Floats) -> None:
        """Refuse rewards that lie so close together that the core would round them to one value."""
        shares = np.array(PROBES)
        paid = self._quantiles(np.repeat(shares, len(locations)), np.tile(locations, len(shares)))
        # The farthest tails count only if all else is one value, as when rewards are rare.
        spread = np.ptp(paid[len(locations) : -len(locations)]) or np.ptp(paid)
        width = self.reward_range[1] - self.reward_range[0] if self.reward_range else 1
        if 1e-14 * np.abs(paid).min() < spread < _LEAST_SPREAD * width:
            raise ValueError(
                f"the rewards of ppf(u, m) span only {spread:.3g}, and would be lost in rounding "
                f"to steps of {_core.GRID_STEP * width:.1g}: scale them up, or give a reward_range "
                "that fits them closely"
            )

    def _scaled(self, shares: Floats, locations: Floats) -> Floats:
        """The rewards as the core takes them."""
        if self.reward_range is not None:
            return Scale(*self.reward_range).to_unit(self._quantiles(shares, locations))
        return self._quantiles(shares, locations, _core.LARGEST_REWARD)

    def _quantiles(self, shares: Floats, locations: Floats, largest: float = 1e300) -> Floats:
        try:
            rewards = np.asarray(self.ppf(shares.copy(), locations.copy()), dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise type(error)(f"ppf(u, m) failed on two arrays of numbers: {error}") from error
        if rewards.shape != shares.shape:
            raise ValueError(
                f"ppf(u, m) must return one reward for each item of its arrays, but for "
                f"{shares.size} items it returned the shape {rewards.shape}"
            )
        low, high = self.reward_range or (-largest, largest)
        if low <= rewards.min() and rewards.max() <= high:
            return rewards
        slack = ROUNDING * (high - low)
        wrong = ~((rewards >= low - slack) & (rewards <= high + slack))
        if not wrong.any():
            return np.clip(rewards, low, high)
        at = int(np.argmax(wrong))
        rule = "rewards must be finite numbers"
        if np.isfinite(rewards[at]):
            rule = f"rewards must lie between {low:g} and {high:g}"
            rule += ", the reward_range" if self.reward_range else ": scale them down"
        raise ValueError(
            f"ppf({shares[at]:.16g}, {locations[at]:g}) is {rewards[at]:g}, but {rule}"
        )

    def _integrals(self, locations: Floats) -> Floats:
        """The true means in one row, and a bound on the error of each in another."""
        groups = np.split(locations, range(_ARMS_AT_ONCE, len(locations), _ARMS_AT_ONCE))
        return np.concatenate([self._integrate(group) for group in groups], axis=1)

    def _integrate(self, locations: Floats) -> Floats:
        tolerances = _TOLERANCE * self._checked_sizes(locations)

        def errors_of(pieces: Pieces) -> Floats:
            return pieces.errors() * (pieces.highs - pieces.lows)

        try:
            pieces = fit(
                lambda shares, owners: self._quantiles(shares, locations[owners]),
                len(locations),
                _EDGES,
                lambda pieces: errors_of(pieces) <= tolerances[pieces.owners],
                most_pieces=10**6,
            )
        except TooRough:
            raise ValueError(
                "ppf(u, m) has too many jumps in u to be integrated: interpolate between them, "
                "or give observed rewards as a TableReservoir"
            ) from None
        means = np.clip(np.bincount(pieces.owners, pieces.integrals()), *self.support)
        errors = np.sqrt(np.bincount(pieces.owners, errors_of(pieces) ** 2))
        return np.array([means, 4 * errors + 50 * tolerances])

    def _checked_sizes(self, locations: Floats) -> Floats:
        """The typical size of the rewards at each location. Refuses a law that has no mean."""
        tails = np.array([EDGE, 1024 * EDGE])
        shares = np.r_[tails, 1 - tails, 0.01, 0.5, 0.99, 0.001, 0.999]
        arguments = np.repeat(shares, len(locations)), np.tile(locations, len(shares))
        rewards = self._quantiles(*arguments).reshape(len(shares), -1)
        if not np.allclose(rewards.ravel(), self._quantiles(*arguments), rtol=1e-9, atol=0):
            raise ValueError("ppf(u, m) must depend on u and m alone, and draw no random numbers")
        if self.reward_range is not None:
            return np.full(len(locations), np.abs(self.reward_range).max())
        # If the mean is finite, a tail's part of the integral shrinks as u nears 0 or 1.
        outer, inner = (np.abs(rewards[[i, i + 2]] - rewards[5]) * tails[i] for i in (0, 1))
        sizes = np.maximum(np.abs(rewards[4:7]).max(axis=0), 1e-3)
        with_rare_payouts = np.maximum(sizes, 0.01 * np.abs(rewards[7:]).max(axis=0))
        # While a tail still grows, what lies beyond the last u is about as large as `outer`.
        unseen = outer > np.maximum(_UNSEEN_TAIL * with_rare_payouts, _core.GRID_STEP)
        heavy = (unseen & (outer > inner / 512)).any(axis=0)
        if heavy.any():
            raise ValueError(
                f"ppf(u, {locations[np.argmax(heavy)]:g}) has no finite mean, or a tail too heavy "
                "to compute one accurately: truncate it, as with np.clip(rewards, -1e6, 1e6)"
            )
        usual = slice(4 * len(locations), 7 * len(locations))
        self._scaled(arguments[0][usual], arguments[1][usual])  # refuses rewards that are too large
        return np.asarray(sizes)

    def _name(self) -> str:
        return str(getattr(self.ppf, "__name__", type(self.ppf).__name__))

    def __repr__(self) -> str:
        ends = f", reward_range={self.reward_range}" if self.reward_range else ""
        return f"CustomRewards({self._name()}{ends})"


class _BumpCheck:
    """Refuses a law whose mean does something between the points at which it was integrated.

    An integral for every arm would be too slow. So a few quantiles are interpolated from the same
    points as the mean, and an arm is integrated only if one of its own departs from that.
    """

    _SHARES = np.array(PROBES[1:-1])

    def __init__(self, law: CustomRewards, means: Pieces, nodes: Floats, error: float) -> None:
        self._law, self._means, self._nodes, self._error = law, Curve(means), nodes, error
        self._at_nodes = self._paid(nodes)
        self._edges = np.append(np.sort(means.lows), means.highs.max())
        pieces = fit(
            lambda locations, owners: law._quantiles(self._SHARES[owners], locations),
            len(self._SHARES),
            self._edges,
            lambda pieces: np.full(len(pieces.lows), True),
            most_pieces=10**6,
        )
        # One curve has a value for each share.
        by_share = pieces.coefficients.reshape(-1, len(self._SHARES), len(self._edges) - 1)
        pieces = Pieces(means.owners, self._edges[:-1], self._edges[1:], by_share)
        self._quantiles, self._roughness = Curve(pieces), 100 * pieces.errors()

    def __call__(self, locations: Floats) -> None:
        locations = np.clip(locations, self._edges[0], self._edges[-1])
        paid = self._paid(locations)
        piece = np.searchsorted(self._edges[1:-1], locations, side="right")
        strays = np.abs(paid - self._quantiles(locations)) - self._roughness[:, piece]
        # A discrete law's quantiles are rough, but they stay level between equal neighbours.
        node = np.searchsorted(self._nodes[1:-1], locations)
        before, after = self._at_nodes[:, node], self._at_nodes[:, node + 1]
        strays = np.where(before == after, np.abs(paid - before), strays).max(axis=0)
        worst = np.argsort(-strays)[:_ARMS_AT_ONCE]
        if not (suspects := locations[worst[strays[worst] > self._error]]).size:
            return
        (means, errors), fitted = self._law._integrals(suspects), self._means(suspects)
        for at in np.flatnonzero(np.abs(means - fitted) > 10 * (errors + self._error)):
            raise ValueError(
                f"the mean of ppf(u, m) is {means[at]:.9g} at m = {suspects[at]:.9g}, where its "
                f"neighbours lead to {fitted[at]:.9g}. It must rise with m, with no narrow bump: "
                "smooth it, or list the arms in a FiniteReservoir"
            )

    def _paid(self, locations: Floats) -> Floats:
        """As ``[share, location]``."""
        shares, locations = np.broadcast_arrays(self._SHARES[:, None], locations)
        return self._law._quantiles(shares.ravel(), locations.ravel()).reshape(shares.shape)


def _check_rising(locations: Floats, means: Floats, slack: float) -> None:
    falls = np.maximum.accumulate(means) - means
    if falls.max() > slack:
        later = int(np.argmax(falls))
        earlier = int(np.argmax(means[:later]))
        raise ValueError(
            f"the mean of ppf(u, m) must not fall as m rises, but it is {means[earlier]:g} at "
            f"m = {locations[earlier]:g} and {means[later]:g} at m = {locations[later]:g}"
        )
