"""A study's folder: who may write to it, what may be added, and what its files are called."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from manyarms._util.files import UNFINISHED, check_writable
from manyarms.results.drawing import Drawing
from manyarms.results.figures import FORMATS, is_figure
from manyarms.results.statistics import METRICS
from manyarms.study import history
from manyarms.study.file import Study
from manyarms.study.manifest import manifest_for, read_manifest
from manyarms.study.parts import Parts

MANIFEST = "study.json"
SUMMARY = "summary.csv"
RUNS = "runs"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it. The lock ends with the process."""
    if path.is_file():
        raise ValueError(f"{path} is a file, and a study's results need a folder")
    path.mkdir(parents=True, exist_ok=True)
    if not (path / ".lock").is_file():  # one that exists may be open in another run
        check_writable(path / ".lock")
    try:
        lock = filelock.FileLock(path / ".lock").acquire(timeout=0.2)
    except filelock.Timeout:
        raise OSError(f"{path}: another run is using it") from None
    with lock:
        yield


class Folder:
    """A locked folder that has been checked against a study. Nothing changes until `claim`.

    Attributes
    ----------
    parts
        The finished replications, by reservoir and policy.
    """

    def __init__(self, path: Path, study: Study) -> None:
        self.path, self._study = path, study
        self.summary_path = path / SUMMARY
        self._held = held = read_manifest(path / MANIFEST)
        self._manifest = manifest = manifest_for(study, held, path)
        self._stems = {name: _stem(n, name) for n, name in enumerate(manifest.reservoirs, 1)}
        self._refuse_strangers()
        seed = int(manifest.shared.seed)
        jobs = {
            reservoir: {name: dataclasses.replace(job, seed=seed) for name, job in row.items()}
            for reservoir, row in study.jobs.items()
        }
        manifest.runs = history.assign_folders(path / RUNS, jobs, manifest, held)
        self.parts = {
            reservoir: {
                name: Parts(
                    path / RUNS / manifest.runs[reservoir][name],
                    job,
                    study.policies[name],
                    study.replications,
                )
                for name, job in row.items()
            }
            for reservoir, row in jobs.items()
        }
        for reservoir in self.parts:
            self._refuse_mixing(reservoir)
        for output in (self.summary_path, *map(self.result_path, study.jobs), *self.figures()):
            check_writable(output)

    def claim(self) -> None:
        """Record the study's settings, and move away the outputs that it would outdate."""
        for path in [*self.path.glob(UNFINISHED), *self.path.glob(f"{RUNS}/*/{UNFINISHED}")]:
            path.unlink()
        if self._held is not None and self._manifest.shown != self._held.shown:
            self._set_aside(self._outdated(self._manifest.shown.covers(self._held.shown)))
        self._manifest.write(self.path / MANIFEST)

    def result_path(self, reservoir: str) -> Path:
        return self.path / f"{self._stems[reservoir]}.npz"

    def figures(self) -> dict[Path, tuple[str | None, Drawing]]:
        """Those that the study asks for, each with its reservoir, or None if it shows them all."""
        return {
            self._figure_path(reservoir, drawing, kind): (reservoir, drawing)
            for drawing in self._study.drawings
            for reservoir in ([None] if drawing.against else [*self._study.jobs])
            for kind in self._study.figures
        }

    def _figure_path(self, reservoir: str | None, drawing: Drawing, kind: str) -> Path:
        stem = f"against-{drawing.against}" if reservoir is None else self._stems[reservoir]
        return self.path / f"{stem}.{drawing.metric}{'-box' * drawing.box}.{kind}"

    def _refuse_strangers(self) -> None:
        """Somebody else's files may have the names of this study's outputs."""
        known = {} if self._held is None else self._held.reservoirs
        patterns = [f"{stem}.*" for name, stem in self._stems.items() if name not in known]
        patterns += [SUMMARY, RUNS] * (self._held is None)
        strangers = [path for pattern in patterns for path in self.path.glob(pattern)]
        for path, (_, drawing) in self.figures().items():
            if (drawing.against or drawing.box) and path.exists() and not is_figure(path):
                strangers.append(path)
        if strangers:
            raise ValueError(
                f"{strangers[0]} is not this study's, and would be lost: use another folder"
            )

    def _refuse_mixing(self, reservoir: str) -> None:
        """What an earlier release ran differently can be shown, but nothing can be added to it."""
        row = self.parts[reservoir]
        unfinished = any(parts.missing for parts in row.values())
        for name, parts in row.items():
            # Policies are compared on the same rewards, so a change to those closes the whole row.
            if parts.rewards_change is not None and unfinished:
                change, renamed = parts.rewards_change, f"the reservoir {reservoir!r}"
            elif parts.policy_change is not None and parts.missing:
                change, renamed = parts.policy_change, f"the policy {name!r}"
            else:
                continue
            raise ValueError(
                f"{self.path} holds runs of {name!r} on {reservoir!r} that this release would make "
                f"differently ({change}), so nothing can be added to them: give {renamed} a new "
                "name to run it afresh, use another folder, or finish the study with manyarms "
                f"{parts.package_version}"
            )

    def _outdated(self, covered: bool) -> list[Path]:
        """The outputs that would be lost, or would stay and show other runs than the new ones."""
        against = [path for path in self.path.glob("against-*.*") if is_figure(path)]
        if not covered:
            patterns = [SUMMARY, *(f"{stem}.*" for stem in self._stems.values())]
            return against + [path for pattern in patterns for path in self.path.glob(pattern)]
        possible = [
            self._figure_path(reservoir, Drawing(metric=metric, box=box), kind)
            for reservoir in self._stems
            for metric, box, kind in itertools.product(METRICS, (False, True), FORMATS)
        ]
        redrawn = self.figures()
        return [path for path in against + possible if path not in redrawn and path.exists()]

    def _set_aside(self, paths: list[Path]) -> None:
        places = (self.path / f"earlier-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        for path in paths:
            place.mkdir(exist_ok=True)
            path.rename(place / path.name)


def _stem(number: int, name: str) -> str:
    """The number keeps apart names that differ only in what a file name cannot hold."""
    words = re.findall(r"[a-z0-9]+(?:\.[0-9]+)?", name.lower())
    return "-".join([str(number), *words])[:80]
