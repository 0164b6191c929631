"""Results for other programs: as frames, CSV and JSON."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from manyarms._util.extras import require
from manyarms._util.text import printable
from manyarms.results.metrics import CHECKPOINT_COLUMNS, COLUMNS, Estimate, mean_interval

if TYPE_CHECKING:
    from manyarms.results.result import ByReservoir, Comparison, Result

JSON_VERSION = 1

_ESTIMATES = [
    f"{name}_{end}" for name in (*CHECKPOINT_COLUMNS, "difference") for end in Estimate._fields
]
_SUMMARY = ["reservoir", "policy", "replications", "time", *_ESTIMATES]
_AXES = ["policy", "replication", "time"]
#: The titles that a setting's column cannot have.
FIXED_TITLES = {*_SUMMARY, *_AXES, *COLUMNS}


def to_xarray(self: "Result | Comparison") -> Any:
    """An xarray dataset over ``replication`` and ``time``, and a comparison's ``policy``.

    Needs the ``frames`` extra.

    Examples
    --------
    >>> import manyarms as ma
    >>> ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1), 1000, rng=1).to_xarray().regret.dims
    ('replication', 'time')
    """
    dataset = _dataset(self.by_name())
    return dataset if isinstance(self, Mapping) else dataset.squeeze("policy")


def to_frame(self: "Result | Comparison") -> Any:
    """A pandas frame with a row for each policy, replication and checkpoint.

    A study's results also have a column for each setting that it varies. Needs the
    ``frames`` extra.

    Examples
    --------
    >>> import manyarms as ma
    >>> list(ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1), 1000, rng=1).to_frame())
    ['policy', 'replication', 'time', 'regret', 'simple_regret', 'arms', 'stopped']
    """
    named = self.by_name()
    dataset = _dataset(named)
    rows = dataset.to_dataframe(_AXES).reset_index()
    for setting in _varied(named.values()):
        values = {name: result.settings.get(setting) for name, result in named.items()}
        rows[setting] = rows["policy"].map(values)
    rows.attrs = dataset.attrs
    return rows


def _dataset(named: Mapping[str, "Result"]) -> Any:
    xarray = require("xarray", "frames")
    first = next(iter(named.values()))
    axes = dict(zip(_AXES, (list(named), range(first.replications), first.times), strict=True))
    variables = {}
    for name in COLUMNS:
        values = np.stack([result.columns[name] for result in named.values()])
        variables[name] = (_AXES[: values.ndim], values)
    facts = ("seed", "package_version", "tape_version")
    return xarray.Dataset(variables, axes, {key: first.metadata[key] for key in facts})


def write_summary(results: "ByReservoir", file: TextIO) -> None:
    """CSV with the means and intervals of each policy at each checkpoint, and its settings."""
    varied = _varied(result for named in results.values() for result in named.values())
    _write_rows([[*_SUMMARY, *varied]], file)
    for reservoir, name, result, estimates in _summaries(results):
        settings = list(map(result.settings.get, varied))
        ends = (_plain(values) for estimate in estimates.values() for values in estimate)
        cells = zip(result.times.tolist(), *ends, strict=True)
        _write_rows(([reservoir, name, result.replications, *c, *settings] for c in cells), file)


def write_replications(named: Mapping[str, "Result"], file: TextIO) -> None:
    """CSV with the rows of `to_frame`."""
    varied = _varied(named.values())
    _write_rows([[*_AXES, *COLUMNS, *varied]], file)
    for name, result in named.items():
        settings = list(map(result.settings.get, varied))
        for replication, rows in enumerate(zip(*result.columns.values(), strict=True)):
            lists = (values.tolist() for values in np.broadcast_arrays(result.times, *rows))
            cells = zip(*lists, strict=True)
            _write_rows(([name, replication, *c, *settings] for c in cells), file)


def as_json(results: "ByReservoir") -> str:
    """One strict document. Its top-level ``mean_regret`` is that of the first result."""
    summaries = list(_summaries(results))
    entries: list[dict[str, Any]] = [
        {
            "name": name,
            "reservoir_name": reservoir,
            "mean_regret": float(estimates["regret"].mean[-1]),
            "policy": result.metadata["policy"],
            "reservoir": result.metadata["reservoir"],
            **{
                key: dict(zip(estimate._fields, map(_plain, estimate), strict=True))
                for key, estimate in estimates.items()
            },
            "settings": result.settings,
            "columns_are_runs": result.columns_are_runs,
            "stopped": int((result.stopped > 0).sum()),
        }
        for reservoir, name, result, estimates in summaries
    ]
    first = summaries[0][2]
    document = {
        "version": JSON_VERSION,
        "horizon": first.horizon,
        "replications": first.replications,
        "seed": str(first.seed),
        "mean_regret": entries[0]["mean_regret"],
        "package_version": first.metadata["package_version"],
        "tape_version": first.metadata["tape_version"],
        "times": first.times.tolist(),
        "results": entries,
    }
    return json.dumps(document, allow_nan=False)


def _summaries(results: "ByReservoir") -> Iterator[tuple[str, str, "Result", dict[str, Estimate]]]:
    for reservoir, named in results.items():
        baseline = next(iter(named.values()))
        for name, result in named.items():
            estimates = {key: mean_interval(result.columns[key]) for key in CHECKPOINT_COLUMNS}
            estimates["difference"] = mean_interval(result.regret - baseline.regret)
            yield reservoir, name, result, estimates


def _varied(results: Iterable["Result"]) -> list[str]:
    return list(dict.fromkeys(setting for result in results for setting in result.settings))


def _plain(values: Any) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _write_rows(rows: Iterable[list[Any]], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows([_inert(c) if isinstance(c, str) else c for c in row] for row in rows)


def _inert(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" * name.lstrip().startswith(("=", "+", "-", "@")) + printable(name)
