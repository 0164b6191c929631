"""Runs what a study's folder lacks, and writes its results, summary and figures."""

import dataclasses
import io
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyarms._util.extras import require
from manyarms._util.files import PathLike, replacing
from manyarms._util.text import printable
from manyarms.results import plots, text
from manyarms.results.drawing import Drawing, extra_metrics
from manyarms.results.exports import write_summary
from manyarms.results.figures import update_figure
from manyarms.results.metrics import Metric
from manyarms.results.result import ByReservoir, Comparison, Result
from manyarms.simulation import dispatch
from manyarms.simulation.job import Job
from manyarms.simulation.progress import Progress, ProgressOption

if TYPE_CHECKING:
    from manyarms.study.file import Study
    from manyarms.study.folder import Folder

#: The time after which the check of a user's code starts no more replications.
REPLAY_SECONDS = 1.0


class StudyResults(dict[str, Comparison]):
    """A dictionary of the policies' `Comparison` on each reservoir, by the reservoir's name.

    Examples
    --------
    >>> import tempfile
    >>> import manyarms as ma
    >>> study = {"horizon": 1000, "policies": [ma.UCBAIR()], "reservoirs": {"beta": [1, 2, 3]}}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     results = ma.run_study(study, folder, figures=[])
    >>> results.to_frame()["beta"].unique()
    array([1., 2., 3.])
    >>> results.plot(against="beta").get_xlabel()
    'beta'
    """

    #: The figures that the study asks for. Its tables also show their metrics.
    drawings: Sequence[Drawing] = ()

    plot = plots.plot

    @property
    def extra_metrics(self) -> Mapping[str, Metric]:
        return extra_metrics(*self.drawings)

    def by_reservoir(self) -> ByReservoir:
        return self

    def to_frame(self) -> Any:
        """The frames of the comparisons as one, with their names in the column ``reservoir``."""
        pandas = require("pandas", "frames")
        frames = {name: comparison.to_frame() for name, comparison in self.items()}
        return pandas.concat(frames, names=["reservoir"]).reset_index(0).reset_index(drop=True)

    def __str__(self) -> str:
        return "\n\n".join(
            f"== {printable(name)} ==\n{text.with_metrics(comparison, self.extra_metrics)}"
            for name, comparison in self.items()
        )


def run_study(
    path: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: ProgressOption = None,
    **overrides: Any,
) -> StudyResults:
    """Run a study, or carry on from where an earlier run into ``out`` ended.

    Parameters
    ----------
    path
        A TOML file of policies and reservoirs, or a mapping with the same keys. A mapping may
        also hold policies, their classes, reservoirs and reward laws as Python objects.
    out
        The folder for the replications as they finish, and then for a result file and figures
        for each reservoir, and ``summary.csv``.
    threads, executor, progress
        As for `simulate`.
    **overrides
        Values in place of the file's top-level ones, such as ``replications=200``.

    Returns
    -------
    StudyResults
        The `Comparison` of the policies on each reservoir, by the reservoir's name.

    Raises
    ------
    ValueError
        Before any work, with a line for each problem in the file; or if the folder holds results
        of other settings, or results that your own policy, law or distribution no longer repeats.

    Examples
    --------
    >>> import tempfile
    >>> study = {
    ...     "horizon": 1000,
    ...     "policies": [{"policy": "ucb-air"}, {"policy": "ucb-v", "arms": [5, 50]}],
    ...     "reservoirs": [{"beta": [1, 2]}],
    ... }
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     results = run_study(study, folder, figures=[])
    >>> list(results), list(results["beta=2"])
    (['beta=1', 'beta=2'], ['UCBAIR', 'UCBV arms=5', 'UCBV arms=50'])
    """
    # These bring in pydantic and the file lock, which `import manyarms` should not pay for.
    from manyarms.study.file import read_study
    from manyarms.study.folder import Folder, locked

    study = read_study(path, overrides)
    jobs = [job for row in study.jobs.values() for job in row.values()]
    width = dispatch.check(jobs, study.replications, threads, executor)
    play = partial(_play, width, threads, executor)
    with Progress(progress, "study") as report, locked(Path(out)):
        folder = Folder(Path(out), study)
        for parts in (parts for row in folder.parts.values() for parts in row.values()):
            if parts.missing:
                parts.job.refuse_part_of_list()
        _check_user_code(folder, play, progress)
        folder.claim()
        _run_missing(folder, study.replications, play, report)
        results = _gather(folder, study)
        _write_outputs(folder, results)
    return results


def _check_user_code(folder: "Folder", play: Callable[..., None], progress: ProgressOption) -> None:
    """No description shows what a user's code does, so stored replications are played again.

    One can miss an edit by chance, so the number doubles for as long as that is quick.
    """
    bar = None if progress in (None, True) else False  # a user's function follows only the study
    stored = folder.to_replay()
    pairs, start, deadline = list(stored), 0, time.monotonic() + REPLAY_SECONDS
    while start == 0 or time.monotonic() < deadline:
        work = [(parts.job, parts.stored(start, 2 * start + 1)) for parts in stored.values()]
        if not any(ranges for _, ranges in work):
            return
        with Progress(bar, "checking stored runs") as report:
            play(work, lambda index, *part: folder.check_replay(*pairs[index], *part), report)
        start = 2 * start + 1


def _run_missing(folder: "Folder", count: int, play: Callable[..., None], report: Progress) -> None:
    by_folder = {parts.folder: parts for row in folder.parts.values() for parts in row.values()}
    distinct = list(by_folder.values())

    def receive(index: int, replications: range, result: Result) -> None:
        distinct[index].add(replications, result)

    play([(parts.job, parts.missing) for parts in distinct], receive, report, count * len(distinct))


def _play(
    width: int,
    threads: int | None,
    executor: Executor | None,
    work: list[tuple[Job, list[range]]],
    receive: dispatch.Receive,
    report: Progress,
    total: int = 0,
) -> None:
    """Run these ranges, ``width`` at once if here. ``total`` also counts those done earlier."""
    from concurrent.futures import ThreadPoolExecutor

    left = sum(len(gap) for _, gaps in work for gap in gaps)
    report.begin(done=1 - left / (total or left))
    if executor is not None:
        dispatch.distribute(work, executor, threads or 1, receive, report)
        return
    with ThreadPoolExecutor(width) as pool:
        dispatch.distribute(work, pool, 1, receive, report, tasks_out=2 * width)


def _gather(folder: "Folder", study: "Study") -> StudyResults:
    results = StudyResults()
    results.drawings = study.drawings
    for reservoir, row in folder.parts.items():
        named = {}
        for name, parts in row.items():
            result = parts.gather()
            own = {"policy": name, "reservoir": reservoir}
            places = {sort: study.places[sort][own[sort]] for sort in own}
            named[name] = dataclasses.replace(result, metadata=result.metadata | {"study": places})
        results[reservoir] = Comparison(named)
    return results


def _write_outputs(folder: "Folder", results: StudyResults) -> None:
    summary = io.StringIO()
    write_summary(results, summary, results.extra_metrics)
    with replacing(folder.summary_path) as file:
        file.write(summary.getvalue().encode())
    for reservoir, comparison in results.items():
        comparison.save(folder.result_paths[reservoir])
    for path, (only, drawing) in folder.figures.items():
        update_figure(results if only is None else {only: results[only]}, path, drawing)
