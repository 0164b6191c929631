"""A reservoir whose means follow a distribution of the user's."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyarms import _core
from manyarms._util import checks
from manyarms.reservoirs.located import LocatedReservoir, first_where
from manyarms.rewards.base import RewardLaw, checked_law
from manyarms.rewards.custom import EDGE, PROBES, ROUNDING
from manyarms.rewards.laws import Bernoulli


@dataclass(frozen=True, init=False, repr=False)
class DistributionReservoir(LocatedReservoir):
    """Arms whose means are drawn from ``dist``.

    Parameters
    ----------
    dist
        Anything with a vectorised quantile function ``ppf`` or ``icdf``, such as a SciPy
        distribution. For `Bernoulli` and `Beta` rewards its values must lie in [0, 1].
    beta, tail_constant
        The tail near the best mean, for policies that need it.
    best_mean
        The top of the distribution; by default ``dist.ppf(1)``. It does not truncate ``dist``.
    rewards
        `Bernoulli`, `Beta`, `Gaussian` or `CustomRewards`.

    Notes
    -----
    With `Gaussian` or `CustomRewards`, the values of ``dist`` must lie within ±10⁶. A value that
    passes an end by up to 10⁻⁹ counts as rounding, and is clipped. ``ppf`` is called from worker
    threads, on batches of arms. To run on other processes, ``dist`` must pickle.

    Examples
    --------
    >>> from scipy import stats
    >>> DistributionReservoir(stats.beta(1, 2, scale=0.9), beta=2)
    DistributionReservoir(beta(1, 2, scale=0.9), beta=2.0, best_mean=0.9, rewards=Bernoulli())
    """

    dist: Any
    beta: float | None = field()
    tail_constant: float | None = field()
    best_mean: float = field()
    rewards: RewardLaw
    _method: str

    def __init__(
        self,
        dist: Any,
        beta: float | None = None,
        tail_constant: float | None = None,
        best_mean: float | None = None,
        rewards: RewardLaw = Bernoulli(),  # noqa: B008
    ) -> None:
        vars(self).update(
            dist=dist,
            beta=checks.optional_number("beta", beta, above=0),
            tail_constant=checks.optional_number("tail_constant", tail_constant, above=0),
            rewards=checked_law(rewards),
            _method=_quantile_method(dist),
        )
        lowest, highest = rewards.location_range
        if best_mean is None:
            best_mean = self._quantiles(np.array([0.5, 1.0]), lowest, highest)[1]
        top = checks.number("best_mean", best_mean, at_least=lowest, at_most=highest)
        probed = self._quantiles(np.array(PROBES), lowest, top)
        if (np.diff(probed) < -ROUNDING * (top - probed.min())).any():
            raise ValueError(f"dist.{self._method} must not decrease")
        self._set_locations(float(probed.min()), top)

    def _quantiles(
        self, shares: NDArray[np.float64], low: float, high: float
    ) -> NDArray[np.float64]:
        """The distribution's quantiles. Refuses one outside [low, high] by more than rounding."""
        name = f"dist.{self._method}"
        try:
            means = np.asarray(getattr(self.dist, self._method)(shares), dtype=np.float64)
        except TypeError as error:
            raise TypeError(
                f"{name} must take one array, as that of stats.beta(2, 3) does: {error}"
            ) from error
        if means.shape != shares.shape:
            raise ValueError(f"{name} must return one value for each item of an array")
        slack = ROUNDING * max(abs(high), 1)
        wrong = ~((means >= low - slack) & (means <= high + slack))
        if wrong.any():
            first = int(np.argmax(wrong))
            lowest, highest = self.rewards.location_range
            problem = (
                f"with {type(self.rewards).__name__} rewards arm means must lie between {lowest:g} "
                f"and {highest:g}: truncate or rescale dist"
            )
            if high < means[first] <= highest:
                problem = (
                    f"no arm's mean can be above best_mean ({high:g}): raise it, or truncate dist"
                )
            elif means[first] == np.inf and highest > 1:
                problem = (
                    "regret needs a best mean: truncate dist, or give a best_mean that no draw "
                    "reaches and take a pool, as in FiniteReservoir(reservoir, size=1000) or "
                    "--pool 1000, whose regret is against its own best arm"
                )
            raise ValueError(f"{name}({shares[first]:.16g}) is {means[first]:g}, but {problem}")
        return np.asarray(np.clip(means, low, high))

    def _drawn(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._quantiles(shares, self.rewards.location_range[0], self._locations[1])

    def _share_near_top(self, gaps: NDArray[np.float64]) -> NDArray[np.float64]:
        def within(shares: NDArray[np.float64]) -> Any:
            return self._locations[1] - self._drawn(shares.ravel()).reshape(shares.shape) < gaps

        return np.asarray(1 - first_where(within, EDGE, 1 - EDGE, gaps))

    def _name(self) -> str:
        family = getattr(getattr(self.dist, "dist", None), "name", None)
        if family is not None:
            named = (f"{key}={value}" for key, value in self.dist.kwds.items())
            return f"{family}({', '.join([*map(str, self.dist.args), *named])})"
        if self._method == "icdf" and type(self.dist).__module__.startswith("scipy."):
            return str(self.dist)
        return str(getattr(self.dist, "name", type(self.dist).__qualname__))

    def describe(self) -> dict[str, Any]:
        return {
            "kind": "distribution",
            "name": self._name(),
            "quantiles": [float(f"{mean:.10g}") for mean in self._drawn(np.array(PROBES))],
            "beta": self.beta,
            "tail_constant": self.tail_constant,
            "best_mean": self.best_mean,
            **self._describe_rewards(),
        }

    def to_core(self) -> _core.Reservoir:
        top = self._locations[1]
        return self._with_true_means(
            _core.Reservoir.from_quantiles(self._drawn, top, self.rewards.to_core())
        )

    def __repr__(self) -> str:
        settings = {
            "beta": self.beta,
            "tail_constant": self.tail_constant,
            "best_mean": self._locations[1],
            "rewards": self.rewards,
        }
        known = [f"{name}={value}" for name, value in settings.items() if value is not None]
        return f"DistributionReservoir({self._name()}, {', '.join(known)})"


def _quantile_method(dist: object) -> str:
    for name in ("ppf", "icdf"):
        if callable(getattr(dist, name, None)):
            return name
    raise TypeError(f"dist must have a quantile function ppf or icdf, and {dist!r:.60} has none")
