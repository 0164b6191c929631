"""The commands for simulations: ``run``, ``show`` and ``plot``."""

import dataclasses
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from manyarms._util import checks
from manyarms._util.extras import require
from manyarms._util.files import check_writable
from manyarms._util.text import printable
from manyarms.cli.flags import (
    ReservoirFlags,
    flag,
    given_flags,
    number_or_list,
    numbers,
    reservoir_from,
)
from manyarms.config.keys import ANY_OTHER, keys_of
from manyarms.config.policies import policies_from
from manyarms.policies import BUILT_IN
from manyarms.results.drawing import OPTIONS, Drawing, extra_metrics
from manyarms.results.exports import as_json, write_replications, write_summary
from manyarms.results.figures import format_from, write_figure
from manyarms.results.key import difference
from manyarms.results.result import Result, load
from manyarms.results.text import with_metrics
from manyarms.simulation.compare import compare, paired_jobs
from manyarms.simulation.job import Job
from manyarms.study import REPLICATIONS
from manyarms.study.run import run_study

_CONNECT_SECONDS = 10

#: Near the start of what Matplotlib writes: its address in a PNG or an SVG, and its own PDF header.
_MATPLOTLIB_MARKS = (b"matplotlib.org", b"%PDF-1.4\n%\xac\xdc \xab\xba\n")

_POLICY_HELP = (
    "NAME or NAME:SETTING=VALUE,... in any case, with or without hyphens (default ucb-air). "
    "Repeat it to compare policies. The names and their settings: "
    + "; ".join(
        f"{p.__name__} ({', '.join(keys_of(p)).replace(ANY_OTHER, 'its parameters')})"
        for p in BUILT_IN
    )
)


def _figure_flags() -> Iterator[tuple[str, Any, None]]:
    for name, option in OPTIONS.items():
        kind: Any = bool if option.type is bool else float if option.type == float | None else str
        yield name, Annotated[kind | None, Parameter(help=option.metadata["summary"])], None


@Parameter(name="*", group="Figure")
class FigureFlags(dataclasses.make_dataclass("Fields", _figure_flags(), kw_only=True)):  # type: ignore[misc]
    """The options of a figure, as text."""

    def options(self) -> dict[str, Any]:
        """Those that were given, as the keywords of `Drawing`."""
        given = given_flags(self)
        return given if self.quantiles is None else given | {"quantiles": numbers(self.quantiles)}


def _numeric(_: type, text: str | None) -> None:
    for word in (text or "0").removesuffix(",").split(","):
        float(word)


def run(
    study: Path | None = None,
    /,
    *,
    policy: Annotated[list[str] | None, Parameter(help=_POLICY_HELP)] = None,
    reservoir: ReservoirFlags = ReservoirFlags(),  # noqa: B008
    horizon: Annotated[str | None, Parameter(validator=_numeric)] = None,
    replications: float | None = None,
    seed: str | None = None,
    checkpoints: str | None = None,
    keep_arms: bool | None = None,
    threads: float | None = None,
    scheduler: str | None = None,
    out: Path | None = None,
    plot: Path | None = None,
    figure: FigureFlags = FigureFlags(),  # noqa: B008
    force: bool = False,
    json: bool = False,
) -> None:
    """Simulate policies on a reservoir, or run a study file.

    Parameters
    ----------
    study
        A TOML study file, which needs --out. The same command resumes it.
    horizon
        The number of rounds, such as 1e8 (default 1e6). With several, as in 1e4,1e5,1e6, a policy
        that uses its horizon runs once for each.
    replications
        The number of independent runs (default 10).
    seed
        A whole number that decides the arms and rewards. By default, that of the result in --out,
        or else a new one, which is printed.
    checkpoints
        How many rounds to record, or which, as in 100,1e4 (default: the powers of two).
    keep_arms
        Also save each arm's pulls and means.
    threads
        How many threads to use (default: one for each core).
    scheduler
        The address of a Dask scheduler whose workers will do the work.
    out
        The .npz file to save the result in, or a study's folder.
    plot
        A .png, .svg or .pdf file to draw the result in.
    force
        Let --out and --plot replace a file that holds something else.
    json
        Print one JSON document in place of the table.
    """
    given: dict[str, Any] = {
        "horizon": number_or_list(horizon),
        "replications": replications,
        "seed": None if seed is None else checks.seed("--seed", seed),
        "checkpoints": number_or_list(checkpoints),
        "keep_arms": keep_arms,
    }
    given = {key: value for key, value in given.items() if value is not None}
    options = figure.options()
    if study is not None:
        unwanted = {"policy": policy, "plot": plot, "force": force or None} | given_flags(reservoir)
        for key, value in unwanted.items():
            if value is not None:
                raise ValueError(f"{flag(key)} cannot go with a study file, which settles that")
        if out is None:
            raise ValueError(f"the study {study} needs --out FOLDER for its results")
        given |= {"metrics" if key == "metric" else key: options[key] for key in options}
        _run_study(study, out, scheduler, json, threads=threads, **given)
        return

    drawing = Drawing(**options)
    extra = extra_metrics(drawing)
    if plot is not None:
        _check_figure_path(plot, force)
    elif unused := [key for key in options if not (extra and key in ("metric", "tolerance"))]:
        raise ValueError(f"{flag(unused[0])} needs --plot")
    if drawing.against is not None:
        raise ValueError("--against needs a study file, whose lists vary the settings")
    policies, arms = policies_from(policy or ["ucb-air"]), reservoir_from(reservoir)
    drawing.check(arms.describe())
    count = checks.count("replications", given.pop("replications", REPLICATIONS))
    held = [] if out is None else _results_in(out, force)
    given = {"horizon": 1e6, "rng": given.pop("seed", held[0].seed if held else None)} | given
    jobs = paired_jobs(policies, arms, **given)
    if out is not None and held:
        _check_same_run(out, held, jobs, count)
        if seed is None:
            note = f"manyarms: repeating the run in {out} with its seed; --force draws a new one"
            print(printable(note), file=sys.stderr)
    given["threads"] = threads
    with _cluster(scheduler) as executor:
        comparison = compare(policies, arms, replications=count, executor=executor, **given)
    outcome = comparison if len(comparison) > 1 else comparison[comparison.baseline]
    try:  # neither a full disk nor a closed pipe should cost the other output
        if out is not None:
            outcome.save(out)
        if plot is not None:
            write_figure(comparison.by_reservoir(), plot, drawing)
    finally:
        print(as_json(outcome.by_reservoir(), extra) if json else with_metrics(outcome, extra))


def show(
    file: Path,
    /,
    *,
    json: bool = False,
    csv: bool = False,
    raw: bool = False,
    metric: str = "regret",
    tolerance: float | None = None,
) -> None:
    """Print a saved result as a table, JSON or CSV.

    Parameters
    ----------
    file
        A .npz file from `run --out`, a study or `save`.
    json
        Print one JSON document.
    csv
        Print CSV with the means and their intervals at each checkpoint.
    raw
        Print CSV with every replication.
    metric
        Also print correct, regret-per-round or stopped.
    tolerance
        For the metric correct: the largest simple regret that counts (default 0).
    """
    if json and (csv or raw):
        raise ValueError("--json cannot go with --csv or --raw")
    extra = extra_metrics(Drawing(metric=metric, tolerance=tolerance))
    if raw and extra:
        raise ValueError("--metric cannot go with --raw, which prints what the runs recorded")
    outcome = load(file)
    if raw:
        write_replications(outcome.by_name(), sys.stdout)
    elif csv:
        write_summary(outcome.by_reservoir(), sys.stdout, extra)
    else:
        print(as_json(outcome.by_reservoir(), extra) if json else with_metrics(outcome, extra))


def plot(
    file: Path,
    /,
    out: Path,
    *,
    figure: FigureFlags = FigureFlags(),  # noqa: B008
    title: str | None = None,
    force: bool = False,
) -> None:
    """Draw a saved result.

    Parameters
    ----------
    file
        A .npz file from `run --out`, a study or `save`.
    out
        The figure to write: a .png, .svg or .pdf file.
    title
        By default, the reservoir.
    force
        Replace a file that is not a figure.
    """
    drawing = Drawing(**figure.options())
    _check_figure_path(out, force)
    write_figure(load(file).by_reservoir(), out, drawing, title)


def _run_study(study: Path, out: Path, scheduler: str | None, json: bool, **options: Any) -> None:
    try:
        with _cluster(scheduler) as executor:
            results = run_study(study, out, executor=executor, **options)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("interrupted; the same command resumes the study") from None
    saved = printable(f"Saved in {out}")
    print(as_json(results, results.extra_metrics) if json else f"{results}\n\n{saved}")


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    distributed = require("distributed", "cluster")
    try:  # given an address that it cannot parse, a client hangs as it closes
        distributed.comm.get_address_host_port(address)
    except (ValueError, NotImplementedError):
        raise ValueError(f"--scheduler must be like tcp://HOST:PORT, not {address!r:.60}") from None
    for name in ("distributed", "distributed.client"):  # their errors also reach us
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        yield client.get_executor(pure=False)


def _results_in(path: Path, force: bool) -> list[Result]:
    """Those that writing to ``path`` would replace. Any other content is refused."""
    if path.suffix.lower() != ".npz":
        raise ValueError(f"without a study file, --out must be a .npz file, not {path}")
    check_writable(path)
    if force or _holds_nothing(path):
        return []
    try:
        return list(load(path).by_name().values())
    except (ValueError, MemoryError):
        raise _refusal(path, "is not a result that this manyarms can read") from None


def _check_same_run(
    path: Path, held: Sequence[Result], jobs: Mapping[str, Job], replications: int
) -> None:
    """Refuse before the work to replace a result with a different one."""
    size = {"policies": len(jobs), "replications": replications}
    for result, job in zip(held, jobs.values(), strict=False):
        held_size = {"policies": len(held), "replications": result.replications}
        if change := difference(held_size | result.key(), size | job.key()):
            raise _refusal(path, f"holds another run ({change})")


def _check_figure_path(path: Path, force: bool) -> None:
    """A figure can be drawn again, so it may be replaced. Any other file may not."""
    format_from(path.suffix)
    check_writable(path)
    if force or _holds_nothing(path):
        return
    with path.open("rb") as file:
        start = file.read(1024)
    if not any(mark in start for mark in _MATPLOTLIB_MARKS):
        raise _refusal(path, "is not a figure that Matplotlib drew")


def _refusal(path: Path, reason: str) -> ValueError:
    return ValueError(f"{path} {reason}: choose another name, or give --force to replace it")


def _holds_nothing(path: Path) -> bool:
    return not path.exists() or path.stat().st_size == 0
