"""The finished replications of one job, as files named for their ranges, and their folder."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manyarms.config.stored import PolicyDescription
from manyarms.results.key import RunKey, difference, run_key
from manyarms.results.result import Result, joined, load
from manyarms.simulation.job import Job

#: What a study states of a run. The rest of its key can also depend on the release.
_STATED = ("reservoir", "policy", "seed", "horizon", "across_horizons", "checkpoints", "keep_arms")
#: What all the policies that are compared on a reservoir must share.
_SHARED = ("tape_version", "rewards_revision", "recommendation_revision")
_REMEDY = "remove it, and they will run again"


class Parts:
    """The folder of one job. It is written only under the study's lock.

    Attributes
    ----------
    missing
        Those of the first ``count`` replications that have not run.
    policy_change, shared_change
        Why this release would not repeat the replications that are here, or None if it would.
    package_version
        The release that began them, or None if there are none.
    """

    def __init__(self, folder: Path, job: Job, given: PolicyDescription, count: int) -> None:
        self.folder, self.job, self._given, self._count = folder, job, given, count
        self._metadata = job.metadata()
        self._key = run_key(self._metadata, job.times, job.keep_arms)
        self.package_version: str | None = None
        self.policy_change: str | None = None
        self.shared_change: str | None = None
        self._loaded = {held: self._load(held) for held in self._held()}
        gaps, reached = [], 0
        for held in self._loaded:
            gaps.append(range(reached, min(held.start, count)))
            reached = held.stop
        self.missing = [gap for gap in [*gaps, range(reached, count)] if gap]

    @property
    def repeatable(self) -> bool:
        return self.policy_change is None and self.shared_change is None

    def stored(self, start: int, stop: int) -> list[range]:
        """The finished replications that lie from ``start`` to ``stop`` after the first of them."""
        first = min((held.start for held in self._loaded), default=0)
        cut = (range(max(h.start, first + start), min(h.stop, first + stop)) for h in self._loaded)
        return [each for each in cut if each]

    def replay_difference(self, replications: range, again: Result) -> str | None:
        """In words, where some replications of one file have come out differently when replayed."""
        held, part = next(each for each in self._loaded.items() if replications.start in each[0])
        for number in replications:
            old, new = _row(part, held.index(number)), _row(again, replications.index(number))
            for name in old:
                if not np.array_equal(old[name], new[name], equal_nan=True):
                    return f"replication {number} differs in its {name}"
        return None

    def add(self, replications: range, result: Result) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        metadata = result.metadata | {"first_replication": replications.start}
        dataclasses.replace(result, metadata=metadata).save(self._path(replications))

    def gather(self) -> Result:
        """The first ``count`` replications, whose files become one."""
        held = [part for part in self._held() if part.start < self._count]
        loaded, self._loaded = self._loaded, {}
        whole = joined([loaded.get(part) or self._load(part) for part in held])
        reach = range(held[-1].stop)
        if len(held) > 1:
            self.add(reach, whole)
        for part in self._ranges():
            if part.stop <= reach.stop and part != reach:
                self._path(part).unlink()
        whole = dataclasses.replace(joined([whole], self._count), reservoir=self.job.reservoir)
        if self.repeatable:
            return dataclasses.replace(whole, policy=self.job.policy, metadata=self._metadata)
        del whole.metadata["first_replication"]
        return whole

    def _ranges(self) -> list[range]:
        names = (re.fullmatch(r"(\d+)-(\d+)", path.stem) for path in self.folder.glob("*.npz"))
        return [range(int(name[1]), int(name[2]) + 1) for name in names if name]

    def _held(self) -> list[range]:
        """In order, without those that a `gather` had merged but not yet deleted."""
        held: list[range] = []
        for part in sorted(self._ranges(), key=lambda part: (part.start, -part.stop)):
            if not held or held[-1].stop <= part.start:
                held.append(part)
        return held

    def _path(self, replications: range) -> Path:
        return self.folder / f"{replications.start}-{replications.stop - 1}.npz"

    def _load(self, replications: range) -> Result:
        part = _load_part(path := self._path(replications))
        key = part.key()
        changes = _policy_change(key, self._key), difference(key, self._key, _SHARED)
        if self.package_version is None:
            self.package_version = part.metadata["package_version"]
            self.policy_change, self.shared_change = changes
        if not (
            _fits(key, self._key, self._given)
            and changes == (self.policy_change, self.shared_change)
            and part.metadata.get("first_replication") == replications.start
            and part.replications == len(replications)
        ):
            raise ValueError(f"{path} holds replications of another run: {_REMEDY}")
        return part


def _row(result: Result, row: int) -> dict[str, Any]:
    arms = {} if result.final_arms is None else {"final_arms": result.final_arms[row]}
    return {name: values[row] for name, values in result.columns.items()} | arms


def _load_part(path: Path) -> Result:
    try:
        part = load(path)
    except ValueError as error:
        raise ValueError(f"{error}: {_REMEDY}") from None
    if not isinstance(part, Result):
        raise ValueError(f"{path} holds replications of another run: {_REMEDY}")
    return part


def _fits(stored: RunKey, today: RunKey, given: PolicyDescription) -> bool:
    """Whether some release could have stored this run for the policy as the study gives it."""
    stated = difference(stored, today | {"policy": given.name}, _STATED)
    return not (stated or _contradiction(given.settings, stored["settings"]))


def _policy_change(stored: RunKey, today: RunKey) -> str | None:
    revision = difference(stored, today, ["policy_revision"])
    return revision or _contradiction(stored["settings"], today["settings"])


def _contradiction(settings: Mapping[str, Any], other: Mapping[str, Any]) -> str | None:
    """Only a setting that was given a value counts, since a release may add one or fill one in."""
    names = [name for name in settings if settings[name] is not None and name in other]
    return difference(settings, other, names)


def folder_name(key: RunKey, names: Collection[str]) -> str:
    """Equal runs share a folder. The key omits a user's code, so ``names`` stand for that."""
    text = json.dumps([key, names], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def unlisted_folders(runs: Path, listed: Collection[str]) -> dict[str, RunKey]:
    """What each holds, by its name. A study of version 1 did not list its folders."""
    return {
        folder.name: _load_part(path).key()
        for folder in sorted(runs.glob("*"))
        if folder.name not in listed and (path := min(folder.glob("*.npz"), default=None))
    }


def folder_of_version_1(
    unlisted: Mapping[str, RunKey],
    today: RunKey,
    given: PolicyDescription,
    policies: Collection[PolicyDescription],
) -> str | None:
    """The one that holds this job's runs, as it is today or as version 1 resolved it."""

    def stated(policy: PolicyDescription) -> int:
        return sum(value is not None for value in policy.settings.values())

    fitting = {name: run for name, run in unlisted.items() if _fits(run, today, given)}
    for name, run in fitting.items():
        if _policy_change(run, today) is None:
            return name
    # A changed run belongs to whichever policy of the study states most of its settings.
    for name, run in fitting.items():
        if stated(given) == max(stated(each) for each in policies if _fits(run, today, each)):
            return name
    return None
