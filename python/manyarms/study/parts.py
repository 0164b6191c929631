"""The finished replications of one job, as files named for their ranges."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from manyarms.policies.base import Policy
from manyarms.results.result import Result, joined
from manyarms.results.storage import load
from manyarms.simulation.job import Job
from manyarms.study.history import could_be, policy_change, rewards_change


class Parts:
    """The folder of one job. It is written only under the study's lock.

    Attributes
    ----------
    missing
        Those of the first ``count`` replications that have not run. The rest have been checked.
    policy_change, rewards_change
        Why this release would not repeat the replications that are here, or None if it would.
    package_version
        The release that began them.
    """

    def __init__(self, folder: Path, job: Job, policy_as_given: Policy, count: int) -> None:
        self.folder, self.job, self._count = folder, job, count
        self._given, self._today = policy_as_given.describe(), job.metadata()
        self._first: dict[str, Any] | None = None
        self._loaded = {held: self._load(held) for held in self._held()}
        gaps, reached = [], 0
        for held in self._loaded:
            gaps.append(range(reached, held.start))
            reached = held.stop
        self.missing = [gap for gap in [*gaps, range(reached, count)] if gap]
        first = self._first or self._today
        self.policy_change, self.rewards_change = self._changes(first)
        self.package_version = first["package_version"]

    def add(self, replications: range, result: Result) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        metadata = result.metadata | {"first_replication": replications.start}
        dataclasses.replace(result, metadata=metadata).save(self._path(replications))

    def gather(self) -> Result:
        """The first ``count`` replications, whose files become one."""
        held = self._held()
        loaded, self._loaded = self._loaded, {}
        parts = [loaded[part] if part in loaded else self._load(part) for part in held]
        whole, reach = joined(parts), range(held[-1].stop)
        if len(held) > 1:
            self.add(reach, whole)
        for part in self._ranges():
            if part.stop <= reach.stop and part != reach:
                self._path(part).unlink()
        whole = dataclasses.replace(joined([whole], self._count), reservoir=self.job.reservoir)
        if self.policy_change or self.rewards_change:
            del whole.metadata["first_replication"]
            return whole
        return dataclasses.replace(whole, policy=self.job.policy, metadata=self._today)

    def _changes(self, stored: dict[str, Any]) -> tuple[str | None, str | None]:
        return policy_change(stored, self._today), rewards_change(stored, self._today)

    def _ranges(self) -> list[range]:
        names = (re.fullmatch(r"(\d+)-(\d+)", path.stem) for path in self.folder.glob("*.npz"))
        return [range(int(name[1]), int(name[2]) + 1) for name in names if name]

    def _held(self) -> list[range]:
        """In order, without those that a `gather` had merged but not yet deleted."""
        held: list[range] = []
        for part in sorted(self._ranges(), key=lambda part: (part.start, -part.stop)):
            if (held[-1].stop if held else 0) <= part.start < self._count:
                held.append(part)
        return held

    def _path(self, replications: range) -> Path:
        return self.folder / f"{replications.start}-{replications.stop - 1}.npz"

    def _load(self, replications: range) -> Result:
        path = self._path(replications)
        try:
            part = load(path)
            if not (
                isinstance(part, Result)
                and could_be(part.metadata, self._today, self._given)
                and self._changes(part.metadata) == self._changes(self._first or part.metadata)
                and part.metadata.get("first_replication") == replications.start
                and part.replications == len(replications)
                and np.array_equal(part.times, self.job.times)
                and (part.final_arms is not None) == self.job.keep_arms
            ):
                raise ValueError(f"{path} holds replications of another run")
        except ValueError as error:
            raise ValueError(f"{error}: remove it, and they will run again") from None
        self._first = self._first or part.metadata
        return part
