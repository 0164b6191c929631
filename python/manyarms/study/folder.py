"""A study's folder: who may write to it, which runs may be reused, and which files are its own."""

import dataclasses
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from manyarms._util.files import UNFINISHED, check_writable
from manyarms.results.drawing import Drawing
from manyarms.results.result import Result
from manyarms.study.file import Study
from manyarms.study.manifest import manifest_for, read_manifest
from manyarms.study.parts import Parts, folder_name, folder_of_version_1, unlisted_folders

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
    result_paths
        By reservoir.
    figures
        Those that the study asks for, each with its reservoir, or None if it shows them all.
    """

    def __init__(self, path: Path, study: Study) -> None:
        self.path, self._study = path, study
        self._held = read_manifest(path)
        self._manifest = manifest_for(study, self._held, path)
        stems = self._manifest.stems()
        self.summary_path = path / SUMMARY
        self.result_paths = {name: path / f"{stems[name]}.npz" for name in study.jobs}
        self.figures: dict[Path, tuple[str | None, Drawing]] = {}
        for drawing, kind in itertools.product(study.drawings, study.figures):
            for name in [None] if drawing.against else [*study.jobs]:
                stem = f"against-{drawing.against}" if name is None else stems[name]
                ending = f"{drawing.metric}{'-box' * drawing.box}.{kind}"
                self.figures[path / f"{stem}.{ending}"] = name, drawing
        self._outputs = [self.summary_path, *self.result_paths.values(), *self.figures]
        self._refuse_foreign_files()
        listed = {name for row in self._manifest.runs.values() for name in row.values()}
        self._unlisted = unlisted_folders(path / RUNS, listed)
        self.parts = {
            reservoir: {policy: self._open(reservoir, policy) for policy in row}
            for reservoir, row in study.jobs.items()
        }
        for reservoir in self.parts:
            self._refuse_mixing_releases(reservoir)
        for output in self._outputs:
            check_writable(output)

    def to_replay(self) -> dict[tuple[str, str], Parts]:
        """The stored runs that have code of the user's, by reservoir and policy.

        Those that this release would make differently cannot be checked, nor added to.
        """
        return {
            (reservoir, policy): parts
            for reservoir, row in self.parts.items()
            for policy, parts in row.items()
            if parts.repeatable and self._user_code(reservoir, policy)
        }

    def check_replay(self, reservoir: str, policy: str, replications: range, again: Result) -> None:
        """Refuse the stored runs unless these of them have come out the same again."""
        if change := self.parts[reservoir][policy].replay_difference(replications, again):
            owner = " or ".join(self._user_code(reservoir, policy))
            raise ValueError(
                f"{self.path} holds runs of {policy!r} on {reservoir!r} that your code no longer "
                f"repeats ({change}). The code or data of {owner} has changed, or it depends on "
                "more than the seed: restore it, give it a new name to run it afresh, or use "
                "another folder"
            )

    def claim(self) -> None:
        """Record the study's settings, and move away the outputs that it would outdate."""
        for path in [*self.path.glob(UNFINISHED), *self.path.glob(f"{RUNS}/*/{UNFINISHED}")]:
            path.unlink()
        held, manifest = self._held, self._manifest
        planned = {path.name for path in self._outputs}
        present = {path.name for path in self.path.iterdir()} & set(held.outputs if held else ())
        if held is not None and manifest.shown != held.shown:
            # An output may be replaced only by one that holds all of it.
            outdated = present - planned if manifest.shown.covers(held.shown) else present
            self._set_aside(outdated)
            present = present - outdated
        manifest.outputs = sorted(present | planned)
        manifest.write(self.path)

    def _user_code(self, reservoir: str, policy: str) -> list[str]:
        """Those of the two that have any, in words."""
        owners = {
            f"the policy {policy!r}": self._study.policies[policy],
            f"the reservoir {reservoir!r}": self._study.reservoirs[reservoir],
        }
        return [words for words, point in owners.items() if point.user_code]

    def _open(self, reservoir: str, policy: str) -> Parts:
        """A pair's replications. The manifest lists their folder from now on."""
        held, manifest = self._held, self._manifest
        seed = int(manifest.shared.seed)
        job = dataclasses.replace(self._study.jobs[reservoir][policy], seed=seed)
        given, folders = manifest.policies[policy], manifest.runs.setdefault(reservoir, {})
        if policy not in folders:
            key, earlier = job.key(), None
            if held is not None and reservoir in held.reservoirs and policy in held.policies:
                rivals = manifest.policies.values()
                earlier = folder_of_version_1(self._unlisted, key, given, rivals)
            folders[policy] = earlier or folder_name(key, self._user_code(reservoir, policy))
        return Parts(self.path / RUNS / folders[policy], job, given, self._study.replications)

    def _refuse_foreign_files(self) -> None:
        """Somebody else's files may have the names of this study's outputs."""
        own = {RUNS, *self._held.outputs} if self._held else set()
        for path in (*self._outputs, self.path / RUNS):
            if path.name not in own and path.exists():
                raise ValueError(
                    f"{path} is not this study's, and would be lost: move it, or use another folder"
                )

    def _refuse_mixing_releases(self, reservoir: str) -> None:
        """What an earlier release ran differently can be shown, but nothing can be added to it."""
        row = self.parts[reservoir]
        unfinished = any(parts.missing for parts in row.values())
        for name, parts in row.items():
            if parts.shared_change is not None and unfinished:
                change, renamed = parts.shared_change, f"the reservoir {reservoir!r}"
            elif parts.policy_change is not None and parts.missing:
                change, renamed = parts.policy_change, f"the policy {name!r}"
            else:
                continue
            raise ValueError(
                f"{self.path} holds runs of {name!r} on {reservoir!r} that this release would make "
                f"differently ({change}), so nothing can be added to them: give {renamed} a new "
                "name to run it afresh, use another folder, or, if no later release has written "
                f"here, finish the study with manyarms {parts.package_version}"
            )

    def _set_aside(self, names: set[str]) -> None:
        places = (self.path / f"earlier-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        for name in names:
            place.mkdir(exist_ok=True)
            (self.path / name).rename(place / name)
