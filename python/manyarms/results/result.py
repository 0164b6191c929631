"""The outcomes of `simulate` and `compare`."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manyarms._util import checks
from manyarms._util.files import PathLike
from manyarms.policies.base import Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.results import exports, plots, storage, text
from manyarms.results.intervals import Estimate
from manyarms.results.key import RunKey, difference, run_key
from manyarms.results.metrics import COLUMNS, Arms, measure, metric_from

#: Results by the name of their reservoir, then of their policy.
ByReservoir = Mapping[str, Mapping[str, "Result"]]

#: Runs that agree in these met the same arms and rewards.
_PAIRING = ("reservoir", "seed", "checkpoints", "replications", "rewards_revision", "tape_version")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Regret over time, in the reservoir's own units. Printing it gives a short table.

    Attributes
    ----------
    times
        The checkpoints, of which the last is the horizon; or the horizons, if there were several.
    regret
        ``[replication, checkpoint]``: the sum over rounds of the gap between the best mean and
        the mean of the arm pulled. Rotting arms count with their means at the time.
    simple_regret
        The same shape: that gap for the arm that the policy would recommend.
    arms
        The same shape: the number of arms tried.
    stopped
        For each replication, the round after which the policy declared its answer, or 0 if it
        had not by the horizon. Of the built-in policies, only `KLLUCB` ever does.
    final_arms
        With ``keep_arms``, each replication's `Arms`; otherwise None.
    seed
        ``rng=result.seed`` repeats the run.
    policy, reservoir
        What ran, the policy with the settings that it took from the reservoir. After `load`,
        None for what a file only describes: a table, or a user's distribution or policy.
    metadata
        The same as JSON values, with the versions of the package and the tape.

    Examples
    --------
    >>> import manyarms as ma
    >>> result = ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1), 100, replications=5, rng=1)
    >>> result.times
    array([  1,   2,   4,   8,  16,  32,  64, 100])
    >>> result.estimate("arms").mean
    array([ 1.,  2.,  2.,  3.,  4.,  6.,  8., 10.])
    """

    times: NDArray[np.int64]
    regret: NDArray[np.float64]
    simple_regret: NDArray[np.float64]
    arms: NDArray[np.int64]
    stopped: NDArray[np.int64]
    final_arms: tuple[Arms, ...] | None
    seed: int
    policy: Policy | None
    reservoir: Reservoir | None
    metadata: dict[str, Any]

    plot = plots.plot
    save = storage.save
    to_frame = exports.to_frame
    to_xarray = exports.to_xarray

    @property
    def horizon(self) -> int:
        """The number of rounds, which is the last of ``times``."""
        return int(self.times[-1])

    @property
    def replications(self) -> int:
        """The number of independent runs."""
        return len(self.regret)

    @property
    def across_horizons(self) -> bool:
        """Whether ``times`` are the horizons that were asked for, as opposed to checkpoints."""
        return bool(self.metadata["across_horizons"])

    @property
    def columns_are_runs(self) -> bool:
        """Whether column j is what a run with the horizon ``times[j]`` would end with.

        It is not where one run was stopped at checkpoints, and its policy or its reservoir's decay
        uses the horizon.
        """
        return self.across_horizons or not self.metadata["uses_horizon"]

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        """The arrays that have a row for each replication, by name."""
        return {name: getattr(self, name) for name in COLUMNS}

    @property
    def settings(self) -> dict[str, Any]:
        """Its values of the settings that its study varies. Empty if it is not from a study."""
        places = self.metadata.get("study", {}).values()
        return {name: value for place in places for name, value in place["settings"].items()}

    def key(self) -> RunKey:
        return run_key(self.metadata, self.times, self.final_arms is not None)

    def estimate(self, metric: str = "regret", *, tolerance: float | None = None) -> Estimate:
        """The ``mean`` at each checkpoint, and the ``low`` and ``high`` ends of its interval.

        The interval allows for skew and aims at 95%, which takes about 100 replications.

        Parameters
        ----------
        metric
            ``"regret"``, ``"regret_per_round"``, ``"simple_regret"`` or ``"arms"``. Or
            ``"correct"``, the share of runs that recommend a best arm, with a binomial interval.
            Or ``"stopped"``, the round after which a run declared its answer. Its mean is NaN
            at a checkpoint by which some run has not. Where a policy ran once for each of several
            horizons, it is NaN before the longest.
        tolerance
            For ``"correct"``: the largest simple regret that counts as correct. By default 0.

        Examples
        --------
        >>> import manyarms as ma
        >>> two = ma.FiniteReservoir([0.7, 0.8])
        >>> result = ma.simulate(ma.UCB1(), two, 100, replications=200, rng=1)
        >>> [round(float(each[-1]), 2) for each in result.estimate("correct", tolerance=0.1)]
        [1.0, 0.98, 1.0]
        """
        chosen = measure(metric, tolerance)
        return chosen.interval(chosen.samples(self))

    def quantiles(self, metric: str, levels: ArrayLike) -> NDArray[np.float64]:
        """Quantiles over the replications, as ``[level, checkpoint]``.

        It interpolates between replications as ``numpy.quantile`` does.

        Parameters
        ----------
        metric
            As for `estimate`.
        levels
            A list of numbers from 0 to 1. A single number gives a single row, as in NumPy.

        Examples
        --------
        >>> import manyarms as ma
        >>> result = ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1), 100, replications=50, rng=1)
        >>> result.quantiles("regret", [0.05, 0.5, 0.95]).shape
        (3, 8)
        """
        samples = measure(metric).samples(self)
        given = np.asarray(levels, dtype=object)
        shares = [checks.number("levels", level, at_least=0, at_most=1) for level in given.flat]
        return np.asarray(np.quantile(samples, np.reshape(shares, given.shape), axis=0))

    def by_name(self) -> Mapping[str, "Result"]:
        return {text.policy_name(self): self}

    def by_reservoir(self) -> ByReservoir:
        return {text.reservoir_name(self.metadata["reservoir"]): self.by_name()}

    def __repr__(self) -> str:
        return text.of_result(self)


class Comparison(Mapping[str, Result]):
    """A mapping of names to results that met the same arms and rewards.

    Printing it gives each policy's regret at the horizon, and its difference from the first's.

    Parameters
    ----------
    results
        They must share their reservoir, seed, checkpoints and number of replications.

    Examples
    --------
    >>> import manyarms as ma
    >>> policies = {"anytime": ma.UCBAIR(), "fixed": ma.UCBF()}
    >>> results = ma.compare(policies, ma.PowerReservoir(1), 1000, replications=10, rng=1)
    >>> list(results), results["fixed"].regret.shape
    (['anytime', 'fixed'], (10, 11))
    """

    plot = plots.plot
    save = storage.save
    to_frame = exports.to_frame
    to_xarray = exports.to_xarray

    def __init__(self, results: Mapping[str, Result]) -> None:
        self._results = dict(results)
        if not results or not all(
            isinstance(name, str) and isinstance(result, Result) for name, result in results.items()
        ):
            raise TypeError("results must map one or more names to results")
        keys = {name: r.key() | {"replications": r.replications} for name, r in self.items()}
        for name, key in keys.items():
            if change := difference(keys[self.baseline], key, _PAIRING):
                raise ValueError(f"{name!r} cannot be paired with {self.baseline!r} ({change})")

    @property
    def baseline(self) -> str:
        """The first name."""
        return next(iter(self))

    @property
    def seed(self) -> int:
        """``rng=comparison.seed`` repeats the run."""
        return self[self.baseline].seed

    def difference(
        self,
        name: str,
        baseline: str | None = None,
        *,
        metric: str = "regret",
        tolerance: float | None = None,
    ) -> Estimate:
        """One policy's regret less another's, paired by replication.

        Parameters
        ----------
        name, baseline
            The two policies. The baseline is by default the first.
        metric, tolerance
            What to compare in place of regret, as for `Result.estimate`.

        Returns
        -------
        Estimate
            At each checkpoint, the ``mean``, ``low`` and ``high``, as from `Result.estimate`.

        Examples
        --------
        >>> import manyarms as ma
        >>> policies = {"few": ma.UCBV(arms=2), "more": ma.UCBV(arms=5)}
        >>> results = ma.compare(policies, ma.PowerReservoir(1), 100, replications=10, rng=1)
        >>> float(results.difference("more", metric="arms").mean[-1])
        3.0
        """
        other = self[self.baseline if baseline is None else baseline]
        chosen = measure(metric, tolerance)
        rules = difference(other.key(), self[name].key(), ["recommendation_revision"])
        if rules and metric_from(metric) in ("simple_regret", "correct"):
            raise ValueError(
                f"these results recommend by different rules ({rules}): run both again"
            )
        return chosen.interval(chosen.samples(self[name]) - chosen.samples(other), paired=True)

    def by_name(self) -> Mapping[str, Result]:
        return self

    def by_reservoir(self) -> ByReservoir:
        return {text.reservoir_name(self[self.baseline].metadata["reservoir"]): self}

    def __getitem__(self, name: str) -> Result:
        if name not in self._results:
            raise KeyError(f"there is no result called {name!r}, only {list(self)}")
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return text.of_comparison(self)


def load(path: PathLike) -> Result | Comparison:
    """Read what `Result.save` or `Comparison.save` wrote.

    Built-in policies are rebuilt, and reservoirs that need no table or function of the user's.
    Others are described in ``metadata``, with None in their place.
    Nothing in the file is run.

    Raises
    ------
    ValueError
        If the file is damaged, of another kind, or in a newer format.
    MemoryError
        Before unpacking, if its arrays would not fit.

    Examples
    --------
    >>> import tempfile
    >>> import manyarms as ma
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ma.simulate(ma.UCBV(arms=5), ma.PowerReservoir(2), 100, rng=3).save(f"{folder}/a.npz")
    ...     result = load(f"{folder}/a.npz")
    >>> result.policy, result.reservoir.beta, result.seed
    (UCBV(arms=5), 2.0, 3)
    """
    with storage.reading(path) as (kind, entries):
        results = Comparison({name: Result(**fields) for name, fields in entries.items()})
        for result in results.values():
            repr(result)  # reads every part of the description that tables and plots use
    return results if kind == "comparison" else results[results.baseline]


def joined(parts: Sequence[Result], replications: int | None = None) -> Result:
    """Consecutive parts of one job as one result, cut to so many replications."""
    rows: dict[str, Any] = {
        name: np.concatenate([part.columns[name] for part in parts])[:replications]
        for name in COLUMNS
    }
    if parts[0].final_arms is not None:
        kept = [arms for part in parts for arms in part.final_arms or ()]
        rows["final_arms"] = tuple(kept[:replications])
    return dataclasses.replace(parts[0], **rows)
