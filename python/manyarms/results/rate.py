"""The exponent that a run's regret shows, beside those of the theorems."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from manyarms._util import checks
from manyarms.results.intervals import student
from manyarms.results.result import Result
from manyarms.results.text import decay_uses_horizon, policy_name
from manyarms.theory.exponents import exponents

_RESAMPLES = 1000


@dataclass(frozen=True, repr=False)
class RateFit:
    """Mean regret grows about as ``n**exponent`` over the rounds in ``span``.

    Attributes
    ----------
    exponent
        The least-squares slope of ln(mean regret) on ln n.
    interval
        It aims at 95%, for the chance in the replications alone. NaN for one replication.
    span
        The first and the last checkpoint in the fit.
    theorem_3, theorem_4
        The exponents of the lower bound for every policy, and of the upper bound for UCB-AIR.
        None if the reservoir has no ``beta``, is finite, or has unbounded rewards.
    log_lift
        What a factor of (ln n)², as in Theorem 4, adds to a slope over these checkpoints.
    """

    exponent: float
    interval: tuple[float, float]
    span: tuple[int, int]
    theorem_3: float | None
    theorem_4: float | None
    log_lift: float

    def __repr__(self) -> str:
        (low, high), (first, last) = self.interval, self.span
        spread = "no interval" if math.isnan(low) else f"interval {low:.3f} to {high:.3f}"
        lines = [f"exponent   {self.exponent:.3f} ({spread}), rounds {first:,} to {last:,}"]
        if self.theorem_3 is None:
            lines.append(
                "theorems   none: they need a beta, bounded rewards, endless arms and no decay"
            )
        else:
            lines.append(f"Theorem 3  {self.theorem_3:.3f}, the least for any policy as n grows")
            lines.append(f"Theorem 4  {self.theorem_4:.3f}, the most for UCB-AIR but for (ln n)^2")
        lines.append(f"Log factors lift a fitted exponent: (ln n)^2 adds {self.log_lift:.3f} here.")
        return "\n".join(lines)


def fit_rate(result: Result, *, since: float | None = None) -> RateFit:
    """Fit the exponent of regret over the late checkpoints or horizons.

    Log factors lift a fitted exponent, so one above Theorem 4's does not contradict it. The
    interval comes from a bootstrap over replications, and is the same on every call.

    Parameters
    ----------
    result
        From `simulate` or `load`, or one of a comparison's. A policy that uses its horizon must
        have been run with a list of horizons.
    since
        The first round to use, at least 2. By default a hundredth of the horizon or its square
        root, whichever is later, but early enough to take in two checkpoints.

    Examples
    --------
    >>> import manyarms as ma
    >>> result = ma.simulate(ma.UCBAIR(), ma.PowerReservoir(beta=1), 1e7, replications=10, rng=1)
    >>> fit = fit_rate(result)
    >>> round(fit.exponent, 1), fit.theorem_4, round(fit.log_lift, 2)
    (0.5, 0.5, 0.14)
    """
    if not isinstance(result, Result):
        raise TypeError(
            "result must be a Result; from a comparison take one, as in results['name'], "
            f"not a {type(result).__name__}"
        )
    if not result.columns_are_runs:
        policy = result.metadata["policy"]
        own = "" if policy.get("built_in") else ", or set uses_horizon = False if it ignores it"
        cause = f"{policy_name(result)} was told its horizon, so its"
        if decay_uses_horizon(result):
            cause, own = "the decay uses the horizon, so the", ""
        raise ValueError(
            f"{cause} checkpoints are not shorter runs "
            f"and show no rate: simulate it with a list such as horizon=[1e4, 1e5, 1e6]{own}"
        )
    if since is None:
        since = min([max(result.horizon / 100, math.sqrt(result.horizon)), *result.times[-2:-1]])
        since = max(math.ceil(since), 2)
    late = result.times >= checks.count("since", since, at_least=2)
    times, regret = result.times[late], result.regret[:, late]
    if len(times) < 2:
        raise ValueError(
            f"a fit needs two checkpoints from round {since:,.0f} on, and has {len(times)}"
        )
    mean = regret.mean(axis=0)
    if not mean.all():
        raise ValueError(f"regret is 0 at round {times[mean == 0][-1]:,}, so it has no exponent")
    logs = np.log(times)
    weights = (logs - logs.mean()) / (logs.var() * len(logs))
    exponent = float(weights @ np.log(mean))
    half_width = _half_width(regret, weights)
    lower, upper = exponents(result.metadata["reservoir"]) or (None, None)
    return RateFit(
        exponent=exponent,
        interval=(exponent - half_width, exponent + half_width),
        span=(int(times[0]), int(times[-1])),
        theorem_3=lower,
        theorem_4=upper,
        log_lift=float(weights @ np.log(logs**2)),
    )


def _half_width(regret: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """Half the interval: Student's multiple of the bootstrap's standard error.

    The bootstrap's own percentiles would be too close together for few replications. A replication
    is resampled whole, since its checkpoints are far from independent.
    """
    size = len(regret)
    if size < 2:
        return math.nan
    generator = np.random.default_rng(0)
    slopes = []
    for _ in range(_RESAMPLES):
        total = np.bincount(generator.integers(size, size=size), minlength=size) @ regret
        if not total.all():  # so few runs have any regret that the slope could be anything
            return math.inf
        slopes.append(weights @ np.log(total))
    return student(size - 1) * math.sqrt(size / (size - 1)) * float(np.std(slopes))
