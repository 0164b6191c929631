"""Expands a study's ``[[policies]]`` and ``[[reservoirs]]`` into named objects with settings."""

import itertools
import math
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manyarms._util import checks
from manyarms._util.errors import Problems
from manyarms._util.text import printable
from manyarms.config import schema
from manyarms.config.calls import label, shown
from manyarms.config.keys import Key, Keys, build, keys_of
from manyarms.config.reservoirs import RESERVOIR_KEYS, keys_for, make_reservoir
from manyarms.policies import by_name
from manyarms.policies.base import Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.reservoirs.distribution import DistributionReservoir
from manyarms.reservoirs.finite import FiniteReservoir
from manyarms.reservoirs.rotting import RottingReservoir
from manyarms.results.exports import FIXED_TITLES
from manyarms.results.text import reservoir_name, rewards_name
from manyarms.rewards.base import RewardLaw
from manyarms.rewards.custom import CustomRewards

Table = Mapping[str, Any]


class Findings:
    """Collects what is wrong with a study, so that it can all be reported at once."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._lines: dict[str, None] = {}  # in order, and once each however large the grid

    def note(self, where: str, problem: object) -> None:
        self._lines[printable(f"{self._source}: {where:.200}: {problem}")] = None

    def note_faults(self, prefix: str, faults: list[schema.Fault]) -> None:
        for key, item, message in faults:
            self.note(f"{prefix}{key}" + f"[{item}]" * (item is not None), message)

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Notes an error from the block, and carries on after it."""
        try:
            yield
        except (TypeError, ValueError, ImportError) as error:
            self.note(where, error)
        except OSError as error:
            self.note(where, f"{error.filename}: {error.strerror}")

    def raise_any(self) -> None:
        if self._lines:
            raise Problems("\n".join(self._lines))


class Grid(NamedTuple):
    """One table, with the checked choices for each of its keys."""

    where: str
    name: str
    choices: dict[str, list[Any]]
    #: The keys that were given as lists.
    spanned: list[str]
    #: The keys whose values follow the name in a label.
    labelled: list[str]
    make: Callable[[dict[str, Any]], Any]
    #: Whether the study gave the object itself, in place of its settings.
    ready_made: bool = False

    @property
    def size(self) -> int:
        return math.prod(map(len, self.choices.values()))


class Point(NamedTuple):
    """A policy or a reservoir, and the table that it comes from."""

    grid: Grid
    made: Any
    #: Those that are set, each as a number or as text.
    settings: dict[str, Any]
    #: Whether it runs code that the user wrote, of which no description can be complete.
    user_code: bool


def policy_grids(tables: list[Table], findings: Findings) -> Iterator[Grid]:
    for index, table in enumerate(tables):
        where, rest = f"policies[{index}]", dict(table)
        policies = rest.pop("policy", None)
        # A list of policies stands for a table each, since each has settings of its own.
        for policy in policies if schema.is_list(policies) and len(policies) else [policies]:
            with findings.at(f"{where}.policy"):
                if policy is None:
                    raise ValueError(
                        'this key is missing; name the policy, as in policy = "UCBAIR"'
                    )
                if isinstance(policy, Policy):
                    name = repr(policy).removesuffix("()")
                    yield from _ready_made(where, name, policy, rest, findings)
                    continue
                if not (isinstance(policy, type) and issubclass(policy, Policy)):
                    policy = by_name(checks.text("policy", policy))
                keys = keys_of(policy)
                make = partial(build, policy, keys)
                yield from _grid(where, policy.__name__, keys, make, rest, findings, True)


def reservoir_grids(tables: list[Table], folder: Path, findings: Findings) -> Iterator[Grid]:
    for index, table in enumerate(tables):
        where = f"reservoirs[{index}]"
        if isinstance(reservoir := table.get("reservoir"), Reservoir):
            rest = {key: value for key, value in table.items() if key != "reservoir"}
            description = reservoir.describe()
            name = ", ".join([reservoir_name(description), *rewards_name(description)])
            yield from _ready_made(where, name, reservoir, rest, findings)
            continue
        source = table.get("table", table.get("distribution"))
        name = ""
        if isinstance(source, str | os.PathLike):
            name = Path(source).stem if "table" in table else str(source)
        make = partial(make_reservoir, folder=folder)
        yield from _grid(where, name, keys_for(table), make, table, findings, not name)


def _ready_made(
    where: str, name: str, made: object, table: Table, findings: Findings
) -> Iterator[Grid]:
    for grid in _grid(where, name, {}, lambda _: made, table, findings, False):
        yield grid._replace(ready_made=True)


def _grid(
    where: str,
    name: str,
    keys: Keys,
    make: Callable[[dict[str, Any]], Any],
    table: Table,
    findings: Findings,
    label_all: bool,
) -> Iterator[Grid]:
    """The table's grid, or nothing if it has a fault."""
    keys = {**keys, "name": Key(checks.text, default="")}
    choices, faults = schema.checked_grid(keys, table)
    if schema.is_list(table.get("name")):
        faults = [schema.Fault("name", None, "name must be some text, not a list")]
    findings.note_faults(f"{where}.", faults)
    if not faults:
        name = choices.pop("name", [name])[0]
        spanned = [key for key in choices if schema.spans_grid(keys.get(key), table[key])]
        labelled = list(choices) if label_all and "name" not in table else spanned
        yield Grid(where, name, choices, spanned, labelled, make)


def expand(grids: list[Grid], findings: Findings) -> dict[str, Point]:
    """Each point of each grid, by its label."""
    points: dict[str, Point] = {}
    for grid in grids:
        for chosen in itertools.product(*grid.choices.values()):
            values = dict(zip(grid.choices, chosen, strict=True))
            name = label(grid.name, {key: values[key] for key in grid.labelled})
            with findings.at(grid.where):
                if name in points:
                    raise ValueError(
                        f"{points[name].grid.where} is also called {name!r}; give each its own name"
                    )
                points[name] = _point(grid, values)
    return points


def _point(grid: Grid, values: dict[str, Any]) -> Point:
    made = grid.make(values)
    given = _own_settings(made) if grid.ready_made else values
    fresh = made.reservoir if isinstance(made, RottingReservoir) else made
    if isinstance(fresh, FiniteReservoir) and (grid.ready_made or "means" in values):
        size = None if "pool" in values else fresh.size
        given = {"size": size} | given  # a decay may have a parameter of that name
    settings = {key: _plain(value) for key, value in given.items() if value is not None}
    from_scipy = isinstance(made, Reservoir) and isinstance(values.get("distribution"), str)
    return Point(grid, made, settings, _has_user_code(made.rewards if from_scipy else made))


def _own_settings(made: Policy | Reservoir) -> dict[str, Any]:
    description = made.describe()
    if isinstance(made, Reservoir):
        flat = description.get("rewards", {}) | description
        own = {key: flat[key] for key in flat if key in RESERVOIR_KEYS and key != "rewards"}
        return {**own, **description.get("rotting", {})}
    described = description.get("settings", {})
    # The description of a policy written in Python has its attributes only as text.
    values = described if description.get("built_in") else vars(made)
    return {key: value for key, value in values.items() if key in described}


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    exact = isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))
    return value if exact else shown(value)


def _has_user_code(made: object) -> bool:
    """Whether it, or a part of it, is of the user's class or calls the user's function."""
    if not type(made).__module__.startswith("manyarms."):
        return True
    parts = (part for part in vars(made).values() if isinstance(part, Reservoir | RewardLaw))
    return isinstance(made, CustomRewards | DistributionReservoir) or any(
        map(_has_user_code, parts)
    )


def places_of(points: Mapping[str, Mapping[str, Point]]) -> dict[str, dict[str, dict[str, Any]]]:
    """What a result stores of each point, under ``"policy"`` or ``"reservoir"`` and its name."""
    varied = {sort: _varied(named.values()) for sort, named in points.items()}
    taken = set.intersection(*varied.values()) | FIXED_TITLES

    def place(sort: str, name: str, point: Point) -> dict[str, Any]:
        settings = {
            f"{sort}_{key}" if key in taken else key: value
            for key, value in point.settings.items()
            if key in varied[sort]
        }
        kind = type(point.made).__name__
        return {"name": name, "family": point.grid.name, "kind": kind, "settings": settings}

    return {sort: {n: place(sort, n, p) for n, p in points[sort].items()} for sort in points}


def _varied(points: Collection[Point]) -> set[str]:
    """The keys that a list spans, or in which points of one name or of one class differ."""
    seen = defaultdict[tuple[object, str], set[Any]](set)
    for point, key in itertools.product(points, {key for each in points for key in each.settings}):
        value = point.settings.get(key)
        seen[point.grid.name, key].add(value)
        # Between reservoirs of different names, text such as a table's columns is not a setting.
        if value is not None and not (isinstance(value, str) and isinstance(point.made, Reservoir)):
            seen[type(point.made), key].add(value)
    spanned = {key for point in points for key in point.grid.spanned}
    return spanned | {key for (_, key), values in seen.items() if len(values) > 1}
