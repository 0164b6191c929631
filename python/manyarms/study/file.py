"""Reads a study, from a file or a mapping, and reports all that is wrong with it at once."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import tomli  # unlike tomllib, it limits the parts of a dotted key, whose cost is quadratic

from manyarms import _core
from manyarms._util import checks
from manyarms._util.errors import Problems
from manyarms._util.files import PathLike
from manyarms._util.text import printable
from manyarms.config import schema
from manyarms.config.keys import Key
from manyarms.policies.base import Check, Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.results.drawing import OPTIONS, Drawing, setting_for
from manyarms.results.figures import format_from
from manyarms.results.metrics import metric_from
from manyarms.simulation.arguments import horizons_from, schedule_from
from manyarms.simulation.job import Job
from manyarms.study import REPLICATIONS
from manyarms.study.grid import (
    Findings,
    Point,
    Table,
    expand,
    places_of,
    policy_grids,
    reservoir_grids,
)

VERSION = 1
MAX_PAIRS = 1000
MAX_BYTES = 100_000
MAX_DEPTH = 32


@dataclass(frozen=True)
class Study:
    """``jobs[reservoir][policy]``, all with a seed of 0 until the folder settles it."""

    jobs: dict[str, dict[str, Job]]
    #: As the study gives them, before they take anything from a reservoir.
    policies: dict[str, Point]
    reservoirs: dict[str, Point]
    #: From `places_of`.
    places: dict[str, dict[str, dict[str, Any]]]
    replications: int
    seed: int | None
    figures: list[str]
    drawings: list[Drawing]


def _several(check: Callable[[Any], str]) -> Check:
    return lambda _, value: list(dict.fromkeys(map(check, _listed(value))))


def _listed(value: Any) -> list[Any]:
    return list(value) if schema.is_list(value) else [value]


def _tables(kind: type, name: str, value: Any) -> list[Table]:
    """From Python, an object may stand for its table, and a mapping may give each its name."""
    key = kind.__name__.lower()
    entries = _listed(value)
    by_name = isinstance(value, Mapping) and value and key not in value
    if by_name and all(isinstance(made, kind) for made in value.values()):
        entries = [{"name": title, key: made} for title, made in value.items()]
    entries = [{key: entry} if isinstance(entry, kind) else entry for entry in entries]
    if not entries or not all(isinstance(entry, Mapping) for entry in entries):
        raise TypeError(f"{name} must be one or more [[{name}]] tables")
    return entries


def _version(name: str, value: Any) -> int:
    if checks.count(name, value) > VERSION:
        raise ValueError(f"this manyarms reads study files of version {VERSION}: upgrade it")
    return VERSION


#: The options of `plot`. A study takes several values of the other two.
_FIGURE_KEYS = {
    name: Key(option.metadata["check"])
    for name, option in OPTIONS.items()
    if name not in ("metric", "against")
}
_KEYS = {
    "version": Key(_version, default=VERSION),
    "horizon": Key(horizons_from, required=True),
    "replications": Key(checks.count, default=REPLICATIONS),
    "seed": Key(checks.seed),
    "checkpoints": Key(),  # checked against the horizon
    "keep_arms": Key(checks.flag, default=False),
    "figures": Key(_several(format_from), default="png"),
    "metrics": Key(_several(metric_from), default="regret"),
    "against": Key(_several(partial(checks.text, "against"))),
    **_FIGURE_KEYS,
    "policies": Key(partial(_tables, Policy), required=True),
    "reservoirs": Key(partial(_tables, Reservoir), required=True),
}


def read_study(source: PathLike | Mapping[str, Any], overrides: Mapping[str, Any]) -> Study:
    """``overrides`` take the place of the study's top-level values."""
    if isinstance(source, Mapping):
        document, folder, findings = source, Path(), Findings("the study")
    else:
        path = Path(source)
        document, folder, findings = _read_toml(path), path.parent, Findings(path.name)
    top, faults = schema.checked_document(_KEYS, {**document, **overrides})
    findings.note_faults("", faults)
    times = None
    with findings.at("checkpoints"):
        times, _ = schedule_from(top.get("horizon", _core.MAX_HORIZON), top.get("checkpoints"))

    grids = (
        list(policy_grids(top.get("policies", []), findings)),
        list(reservoir_grids(top.get("reservoirs", []), folder, findings)),
    )
    first, second = (max(sum(grid.size for grid in each), 1) for each in grids)
    if (pairs := first * second) > MAX_PAIRS:
        findings.note(
            "the grid", f"{pairs:,} policy-reservoir pairs is past the limit of {MAX_PAIRS:,}"
        )
        findings.raise_any()
    policies, reservoirs = (expand(each, findings) for each in grids)

    places = places_of({"policy": policies, "reservoir": reservoirs})
    varied = [key for named in places.values() for at in named.values() for key in at["settings"]]
    drawings = _drawings(top, varied, findings)
    for reservoir in reservoirs.values():
        with findings.at(reservoir.grid.where):
            lines = Drawing(bound=top.get("bound", False), slope=top.get("slope", False))
            lines.check(reservoir.made.describe())
    jobs: dict[str, dict[str, Job]] = {name: {} for name in reservoirs}
    for name, reservoir in reservoirs.items() if "horizon" in top else ():
        for label, policy in policies.items():
            with findings.at(f"{policy.grid.where} on {reservoir.grid.where}"):
                job = Job.checked(policy.made, reservoir.made, top["horizon"], rng=0)
                jobs[name][label] = dataclasses.replace(
                    job,
                    times=job.times if times is None else times,
                    keep_arms=top.get("keep_arms", False),
                )
    findings.raise_any()
    count, seed = top["replications"], top.get("seed")
    return Study(jobs, policies, reservoirs, places, count, seed, top["figures"], drawings)


def _drawings(top: Mapping[str, Any], varied: list[str], findings: Findings) -> list[Drawing]:
    """For each metric: its curves over time, then any box plot and figures against settings."""
    look = {key: top[key] for key in _FIGURE_KEYS if key in top}
    lines = {key: look.pop(key, False) for key in ("bound", "slope")}
    metrics = top.get("metrics", ["regret"])
    if any(lines.values()) and "regret" not in metrics:
        findings.note("metrics", 'bound and slope are about regret, so this must have "regret"')
    kinds: list[dict[str, Any]] = [{"box": True}] * look.pop("box", False)
    for against in top.get("against", []):
        with findings.at("against"):
            kinds.append({"against": setting_for(against, varied)})
    return [
        Drawing(metric=metric, **look, **kind)
        for metric in metrics
        for kind in [lines if metric == "regret" else {}, *kinds]
    ]


def _read_toml(path: Path) -> dict[str, Any]:
    """Its limits keep a refusal quick."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is past the limit of {MAX_BYTES:,} bytes")
        document = tomli.loads(data.decode("utf-8-sig"))
        if _depth(document) <= MAX_DEPTH:
            return document
        raise RecursionError
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"line {line} is not UTF-8, as TOML must be; save the file as UTF-8"
    except RecursionError:
        problem = "it is nested too deeply"
    except tomli.TOMLDecodeError as error:
        # Quoting the line shows up a curly quote, or a space that only looks like one.
        text = error.doc.split("\n")[error.lineno - 1]
        problem = f"{error} in {text.strip(' ')[:100]!a}"
    except ValueError as error:
        problem = str(error)
    raise Problems(printable(f"{path.name}: cannot be read as a study: {problem}"))


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
