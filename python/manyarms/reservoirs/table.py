"""A reservoir made of observed arms."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from functools import cached_property
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from manyarms import _core
from manyarms._util import checks
from manyarms._util.text import counted, hint
from manyarms.reservoirs.base import Reservoir
from manyarms.tables.outcomes import Outcomes, sealed
from manyarms.tables.summary import reading_facts

Column = str | int


class Options(TypedDict, total=False):
    """The keywords of every reader. `TableReservoir.from_counts` describes them."""

    min_count: int
    where: Mapping[Any, Any] | None
    reward_range: tuple[float, float] | None
    maximize: bool
    beta: float | None
    tail_constant: float | None
    skip_invalid: bool
    totals: bool
    header: bool
    sep: str | None
    decimal: str | None
    encoding: str | None


@dataclass(frozen=True, eq=False, repr=False)
class TableReservoir(Reservoir):
    """Arms that were really observed: rated captions, tested headlines, logged runs.

    Each new arm is a row drawn with replacement, and pays by that row's observed distribution.
    Make one with `from_counts`, `from_rates`, `from_log` or `from_columns`. Two are equal when
    their descriptions are, apart from the source.

    Attributes
    ----------
    means
        Each row's mean reward, in the table's own units.
    observations
        How many rewards each row's distribution rests on.
    left_out
        The number of arms dropped for having no or too few observations.
    outcomes
        Each row's rewards and their counts. Rows are in order of first appearance.
    digest
        The SHA-256 of ``outcomes``: the same for any spelling of the same table.

    Examples
    --------
    >>> TableReservoir.from_counts({"no": [9, 5], "yes": [1, 5]}, {"no": 0, "yes": 1})
    <TableReservoir: 2 rows, 20 observations, rewards 0 to 1, best mean 0.5 from 10 observations>
    """

    rewards = None

    outcomes: Outcomes
    labels: Any = None  # an Arrow array, which `names` converts when it is first needed
    left_out: int = 0
    _: KW_ONLY
    reward_range: tuple[float, float]
    maximize: bool = True
    beta: float | None = None
    tail_constant: float | None = None
    source: InitVar[Mapping[str, Any] | None] = None
    means: NDArray[np.float64] = field(init=False)
    observations: NDArray[np.int64] = field(init=False)
    best_mean: float = field(init=False)
    digest: str = field(init=False)
    _source: dict[str, Any] = field(init=False)

    def __post_init__(self, source: Mapping[str, Any] | None) -> None:
        outcomes = sealed(self.outcomes)
        means, observations = outcomes.means(), outcomes.observations()
        means.setflags(write=False)
        observations.setflags(write=False)
        low, high = checks.interval("reward_range", self.reward_range)
        if outcomes.values.min() < low or outcomes.values.max() > high:
            raise ValueError(f"outcomes has values outside reward_range {(low, high)}")
        if self.labels is not None and len(self.labels) != len(means):
            raise ValueError(f"labels must have one label for each of the {len(means)} rows")
        vars(self).update(
            _settings(self.maximize, self.beta, self.tail_constant),
            outcomes=outcomes,
            left_out=checks.count("left_out", self.left_out, at_least=0),
            reward_range=(low, high),
            means=means,
            observations=observations,
            best_mean=float(means.max() if self.maximize else means.min()),
            digest=outcomes.digest(),
            _source=copy.deepcopy(dict(source or {})),
        )

    @classmethod
    def from_counts(
        cls,
        source: Any,
        counts: Mapping[Any, float],
        *,
        arm: Column | Sequence[Column] | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Read a table with a row per arm and a column per rating.

        Parameters
        ----------
        source
            The path of a delimited text, JSON, Parquet or workbook file, which may be
            compressed; a data frame; or a mapping of names to columns. Names match whatever their
            case, spaces or underscores.
        counts
            The reward that each column counts.
        arm
            The column of labels, or several that together name an arm. Rows of one arm are pooled.
        min_count
            Leave out arms with fewer observations than this (default 1).
        where
            Keep only the rows in which each of these columns has the given value, or one of a
            list of values.
        reward_range
            The lowest and highest possible reward. By default, those in ``counts``.
        maximize
            False when the rewards are losses.
        beta, tail_constant
            The tail of the arms' means, for policies that need it.
        skip_invalid
            Leave out and count impossible rows, such as those with more clicks than views, and do
            not refuse the table.
        totals
            Whether to look for rows of totals (the default). If not, no row is taken for one.
        header
            Whether the table has a header (the default). Without one, columns are positions that
            count from 0.
        sep
            The text between cells, where the file does not show it. A space stands for any blanks.
        decimal
            The decimal mark, a point or a comma, where the numbers do not show it.
        encoding
            A text file's encoding, such as cp1250. By default it is detected.

        Raises
        ------
        ValueError
            If the table is ambiguous or impossible. The message names the line and column.

        Examples
        --------
        >>> ratings = {"Unfunny": [6, 1], "Somewhat funny": [3, 2], "Funny": [1, 5]}
        >>> rewards = {"unfunny": 1, "somewhat_funny": 2, "funny": 3}
        >>> TableReservoir.from_counts(ratings, rewards).means
        array([1.5, 2.5])
        """
        return cls._read(source, "counts", {"counts": counts}, arm, options)

    @classmethod
    def from_rates(
        cls,
        source: Any,
        successes: Column,
        trials: Column,
        *,
        arm: Column | Sequence[Column] | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Read a table with each arm's successes and trials. A success pays 1, a failure 0.

        Parameters
        ----------
        successes, trials
            The columns that hold these two counts.
        source, arm, **options
            As for `from_counts`. The range is (0, 1) by default.

        Examples
        --------
        >>> days = {"ad": ["a", "b", "a"], "clicks": [1, 9, 4], "views": [40, 90, 60]}
        >>> ads = TableReservoir.from_rates(days, successes="clicks", trials="views", arm="ad")
        >>> ads.names, ads.means
        (('a', 'b'), array([0.05, 0.1 ]))
        """
        return cls._read(source, "rates", {"successes": successes, "trials": trials}, arm, options)

    @classmethod
    def from_log(
        cls, source: Any, arm: Column | Sequence[Column], reward: Column, **options: Unpack[Options]
    ) -> Self:
        """Read a log with a row per observation.

        Parameters
        ----------
        arm, reward
            The columns that say which arm was tried and what it paid.
        source, **options
            As for `from_counts`. By default the range spans the rewards of the arms kept. If
            these are all equal it is (0, 1), or from 0 to a reward outside that. Without a
            ``reward_range``, a reward that lies far from all the others is refused.

        Examples
        --------
        >>> log = {"host": ["a", "b", "a", "b"], "ms": [30, 80, 50, 60]}
        >>> TableReservoir.from_log(log, arm="host", reward="ms", maximize=False).best_mean
        40.0
        """
        return cls._read(source, "log", {"reward": reward}, [None] if arm is None else arm, options)

    @classmethod
    def from_columns(
        cls, source: Any, columns: Sequence[Column] | None = None, **options: Unpack[Options]
    ) -> Self:
        """Read a table with a column per arm and a reward in each cell.

        Parameters
        ----------
        columns
            The columns that are arms, in a table with a column per arm. By default, every column
            that has a name and is not in where.
        source, **options
            As for `from_log`.

        Examples
        --------
        >>> TableReservoir.from_columns({"red": [1, 0, 0, 0], "blue": [1, 0]}).means
        array([0.25, 0.5 ])
        """
        return cls._read(source, "columns", {"columns": columns}, None, options)

    @classmethod
    def _read(
        cls, source: Any, layout: str, columns: dict[str, Any], arm: Any, options: Mapping[str, Any]
    ) -> Self:
        """Check every argument, then read."""
        from manyarms.tables import readers, request  # They import pyarrow, which is slow to load.

        for name in options.keys() - Options.__optional_keys__:
            raise TypeError(f"unknown option {name!r}{hint(name, Options.__annotations__)}")
        rest = dict(options)
        settings = _settings(
            rest.pop("maximize", True), rest.pop("beta", None), rest.pop("tail_constant", None)
        )
        return cls(
            **readers.read(source, request.Request(layout, columns, arm, **rest)), **settings
        )

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """Each row's label, or None if no ``arm`` column was given."""
        return None if self.labels is None else tuple(self.labels.to_pylist())

    @property
    def skipped(self) -> dict[str, int]:
        """The number of the source's rows that were left out, by cause."""
        return dict(self._source.get("skipped", {}))

    @cached_property
    def binary(self) -> bool:
        """Whether every reward lies at one end of the range."""
        return bool(np.isin(self.outcomes.values, self.reward_range).all())

    @cached_property
    def revision(self) -> int:
        """2 if some row has more distinct rewards than the core can count in blocks."""
        return 1 if np.diff(self.outcomes.offsets).max() <= _core.MOST_RATINGS else 2

    def share_within(self, gaps: NDArray[np.float64]) -> NDArray[np.float64]:
        """The share of rows whose scaled mean is less than each gap below the best."""
        behind = np.sort(np.abs(self.means - self.best_mean)) / self.scale.width
        return np.searchsorted(behind, np.asarray(gaps, dtype=np.float64)) / len(self)

    def describe(self) -> dict[str, Any]:
        """JSON values that identify the table, and under ``"source"`` how it was read."""
        source = {**copy.deepcopy(self._source), "best_observations": self._best_observations}
        return {**self._identity(), "source": source}

    def to_core(self) -> _core.Reservoir:
        return self._in_core

    def in_own_units(self, rewards: NDArray[np.float64]) -> NDArray[np.float64]:
        # The core has rounded the rewards to its grid, so each becomes the nearest of the table's.
        values, between = self._distinct_values
        return values[np.searchsorted(between, self.scale.from_unit(rewards))]

    @cached_property
    def _in_core(self) -> _core.Reservoir:
        offsets, values, counts = self.outcomes
        scaled = self.scale.to_unit
        return _core.Reservoir.from_table(scaled(self.means), offsets, scaled(values), counts)

    @cached_property
    def _distinct_values(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The table's distinct rewards in order, and the points half way between them."""
        values = np.unique(self.outcomes.values)
        return values, values[:-1] + np.diff(values) / 2

    @cached_property
    def _best_observations(self) -> int:
        """The observations behind the best mean. Of arms that tie, the one with most counts."""
        return int(self.observations[self.means == self.best_mean].max())

    def _identity(self) -> dict[str, Any]:
        return {
            "kind": "table",
            "rows": len(self),
            "left_out": self.left_out,
            "digest": self.digest,
            "best_mean": self.best_mean,
            "reward_range": list(self.reward_range),
            "maximize": self.maximize,
            "beta": self.beta,
            "tail_constant": self.tail_constant,
        }

    def __len__(self) -> int:
        return len(self.means)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TableReservoir):
            return NotImplemented
        return self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for array in (*self.outcomes, self.means, self.observations):
            array.setflags(write=False)  # Copies and pickles come back writable.

    def __repr__(self) -> str:
        how = self.describe()["source"]
        file, support = how.get("file"), counted(how["best_observations"], "observation")
        low, high = self.reward_range
        facts = [
            counted(len(self), "row"),
            self.left_out and f"{self.left_out:,} left out",
            counted(int(self.observations.sum()), "observation"),
            f"{'rewards' if self.maximize else 'losses'} {low:.7g} to {high:.7g}",
            f"best mean {self.best_mean:.7g} from {support}",
            self.beta and f"beta {self.beta:g}",
            *reading_facts(how),
        ]
        title = f"TableReservoir from {file!r}" if file else "TableReservoir"
        return f"<{title}: {', '.join(str(fact) for fact in facts if fact)}>"


def _settings(maximize: bool, beta: float | None, tail_constant: float | None) -> dict[str, Any]:
    """The checked options that say nothing of how the table is read."""
    tail = {"beta": beta, "tail_constant": tail_constant}
    return {"maximize": checks.flag("maximize", maximize)} | {
        name: None if value is None else checks.number(name, value, above=0)
        for name, value in tail.items()
    }
