"""The finished replications of one job, as files named for their ranges."""

import dataclasses
import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from manyarms.results.comparison import identity
from manyarms.results.result import Result, joined
from manyarms.results.storage import load
from manyarms.simulation.job import Job


class Parts:
    """A folder named for the job's settings. It is written only under the study's lock."""

    def __init__(self, runs: Path, job: Job) -> None:
        self.job = job
        self.folder = runs / _key(job.metadata())

    def missing(self, count: int) -> list[range]:
        """Those of the first ``count`` replications that have not run. The rest are checked."""
        gaps, reached = [], 0
        for held in self._held(count):
            self._load(held)
            gaps.append(range(reached, held.start))
            reached = held.stop
        return [gap for gap in [*gaps, range(reached, count)] if gap]

    def add(self, replications: range, result: Result) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        metadata = result.metadata | {"first_replication": replications.start}
        dataclasses.replace(result, metadata=metadata).save(self._path(replications))

    def gather(self, count: int) -> Result:
        """The first ``count`` replications, whose files become one."""
        held = self._held(count)
        whole, reach = joined(list(map(self._load, held))), range(held[-1].stop)
        if len(held) > 1:
            self.add(reach, whole)
        for part in self._ranges():
            if part.stop <= reach.stop and part != reach:
                self._path(part).unlink()
        job = self.job
        return dataclasses.replace(
            joined([whole], count), reservoir=job.reservoir, metadata=job.metadata()
        )

    def _ranges(self) -> list[range]:
        names = (re.fullmatch(r"(\d+)-(\d+)", path.stem) for path in self.folder.glob("*.npz"))
        return [range(int(name[1]), int(name[2]) + 1) for name in names if name]

    def _held(self, count: int) -> list[range]:
        """In order, without those that a `gather` had merged but not yet deleted."""
        held: list[range] = []
        for part in sorted(self._ranges(), key=lambda part: (part.start, -part.stop)):
            if (held[-1].stop if held else 0) <= part.start < count:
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
                and _key(part.metadata) == self.folder.name
                and part.metadata.get("first_replication") == replications.start
                and part.replications == len(replications)
                and np.array_equal(part.times, self.job.times)
                and (part.final_arms is not None) == self.job.keep_arms
            ):
                raise ValueError(f"{path} holds replications of another run")
        except ValueError as error:
            raise ValueError(f"{error}: remove it, and they will run again") from None
        return part


def _key(metadata: dict[str, Any]) -> str:
    settings = metadata | {"reservoir": identity(metadata["reservoir"])}
    settings.pop("first_replication", None)
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
