"""Runs what a study's folder lacks, and writes its results, summary and figures."""

import dataclasses
import io
from collections.abc import Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyarms._util.files import PathLike, replacing
from manyarms.results.comparison import Comparison
from manyarms.results.figures import update_figure
from manyarms.results.result import Result
from manyarms.simulation import dispatch
from manyarms.simulation.progress import Progress, ProgressOption
from manyarms.study.results import StudyResults

if TYPE_CHECKING:
    from manyarms.study.file import Study
    from manyarms.study.folder import Folder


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
        of other settings.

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
    with Progress(progress, "study") as report, locked(Path(out)):
        folder = Folder(Path(out), study)
        folder.claim()
        _run_missing(folder, study.replications, width, threads, executor, report)
        results = _gather(folder, study)
        _write_outputs(folder, results)
    return results


def _run_missing(
    folder: "Folder",
    count: int,
    width: int,
    threads: int | None,
    executor: Executor | None,
    report: Progress,
) -> None:
    """``width`` replications fit on this machine at once."""
    from concurrent.futures import ThreadPoolExecutor

    by_folder = {parts.folder: parts for row in folder.parts.values() for parts in row.values()}
    distinct = list(by_folder.values())
    work = [(parts.job, parts.missing) for parts in distinct]
    left = sum(len(gap) for parts in distinct for gap in parts.missing)
    report.begin(done=1 - left / (count * len(work)))

    def receive(index: int, replications: range, result: Result) -> None:
        distinct[index].add(replications, result)

    if executor is not None:
        dispatch.distribute(work, executor, threads or 1, receive, report)
        return
    with ThreadPoolExecutor(width) as pool:
        dispatch.distribute(work, pool, 1, receive, report, tasks_out=2 * width)


def _gather(folder: "Folder", study: "Study") -> StudyResults:
    results = StudyResults()
    for reservoir, row in folder.parts.items():
        named = {}
        for name, parts in row.items():
            result = parts.gather()
            own = {"policy": name, "reservoir": reservoir}
            places = {sort: study.places[sort][own[sort]]._asdict() for sort in own}
            named[name] = dataclasses.replace(result, metadata=result.metadata | {"study": places})
        results[reservoir] = Comparison(named)
    return results


def _write_outputs(folder: "Folder", results: StudyResults) -> None:
    from manyarms.results.exports import write_summary

    summary = io.StringIO()
    write_summary(results, summary)
    with replacing(folder.summary_path) as file:
        file.write(summary.getvalue().encode())
    for reservoir, comparison in results.items():
        comparison.save(folder.result_path(reservoir))
    for path, (only, drawing) in folder.figures().items():
        update_figure(results if only is None else {only: results[only]}, path, drawing)
