"""A checked simulation, as plain data that can run here or be sent elsewhere."""

import dataclasses
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from manyarms import _core
from manyarms._util import checks, memory
from manyarms._version import VERSION
from manyarms.policies.base import MAX_ARMS, BuiltIn, Policy, Problem
from manyarms.reservoirs.base import Reservoir
from manyarms.results.key import RunKey, run_key
from manyarms.results.metrics import CHECKPOINT_COLUMNS, COLUMNS, Arms
from manyarms.results.result import Result
from manyarms.simulation.arguments import schedule_from, seed_from
from manyarms.simulation.progress import Report, ignore, part
from manyarms.simulation.python_policy import compile_python

MAX_THREADS = 1024
#: A policy that draws new arms by the data is trusted to try a list of at most this many.
SHORT_LIST = 10
#: Raised by any change to the rule for a policy that recommends no arm itself.
RECOMMENDATION_REVISION = 2


@dataclass(frozen=True)
class Job:
    """Everything that decides a replication's outcome, apart from its number."""

    #: With the settings that it took from its problem, unless it runs once for each horizon.
    policy: Policy
    reservoir: Reservoir
    times: NDArray[np.int64]
    seed: int
    keep_arms: bool = False
    #: The engine to use wherever it can serve the policy. The outcome is the same.
    engine: str = "quickest"
    #: Whether each of ``times`` is a horizon, as opposed to a checkpoint on the way to the last.
    across_horizons: bool = False
    #: That of the reservoir, or of the policy before its defaults were taken from the horizon.
    uses_horizon: bool = False

    @classmethod
    def checked(
        cls,
        policy: Policy,
        reservoir: Reservoir,
        horizon: Any,
        *,
        rng: Any = None,
        checkpoints: Any = None,
        keep_arms: bool = False,
    ) -> Self:
        """Check a user's arguments, and settle the policy's settings and the seed."""
        if not isinstance(reservoir, Reservoir):
            raise TypeError(
                f"reservoir must be a reservoir, such as PowerReservoir(1), not {reservoir!r:.60}"
            )
        times, across = schedule_from(horizon, checkpoints)
        for each in times.tolist() if across else [int(times[-1])]:
            reservoir.check_horizon(each)
        keep_arms = checks.flag("keep_arms", keep_arms)
        job = cls(policy, reservoir, times, seed_from(rng), keep_arms, across_horizons=across)
        return job.playing(policy)

    def playing(self, policy: Policy) -> Self:
        """The same job for this policy, which is checked against each horizon."""
        if not isinstance(policy, Policy):
            raise TypeError(f"policy must be a Policy, such as UCBAIR(), not {policy!r:.60}")
        problem = _problem(self.reservoir, self.horizon)
        uses_horizon = policy.uses_horizon_on(problem) or self.reservoir.uses_horizon
        job = dataclasses.replace(self, policy=policy, uses_horizon=uses_horizon)
        if not job._per_horizon:
            job = dataclasses.replace(job, policy=policy.resolve_for(problem))
        return job

    def refuse_part_of_list(self) -> None:
        """A built-in policy may take part of a list only in an order that the user has chosen."""
        if not (self.reservoir.must_try_all and isinstance(self.policy, BuiltIn)):
            return
        shortest, supply = (self._per_horizon or [self])[0], self.reservoir.supply or 0
        horizon = int(self.times[0]) if self.across_horizons else self.horizon
        if self.policy.draws_by_data:
            arms = min(SHORT_LIST, horizon)
        else:
            arms = shortest._core_policy.expected_arms(horizon)
        if arms < supply:
            raise ValueError(
                f"{type(self.policy).__name__} may try only some of the list's {supply:,} "
                "arms, so their order matters: give the reservoir shuffle=True (--shuffle) for a "
                "random order, or shuffle=False (--no-shuffle) to keep it"
            )

    @cached_property
    def _per_horizon(self) -> list[Self]:
        """A job for each horizon, or none if one run gives them all. The longest keeps its arms."""
        if not (self.across_horizons and self.uses_horizon):
            return []
        return [
            dataclasses.replace(
                self,
                policy=self.policy.resolve_for(_problem(self.reservoir, horizon)),
                times=np.array([horizon], dtype=np.int64),
                keep_arms=self.keep_arms and horizon == self.horizon,
                across_horizons=False,
            )
            for horizon in self.times.tolist()
        ]

    @property
    def horizon(self) -> int:
        return int(self.times[-1])

    def metadata(self) -> dict[str, Any]:
        """JSON values that identify the job, apart from its checkpoints."""
        metadata = {
            "policy": self.policy.describe(),
            "reservoir": self.reservoir.describe(),
            "horizon": self.horizon,
            "seed": str(self.seed),
            "package_version": VERSION,
            "tape_version": _core.TAPE_VERSION,
            "revisions": {
                "policy": self.policy.revision if isinstance(self.policy, BuiltIn) else 1,
                "rewards": self.reservoir.revision,
                "recommendation": RECOMMENDATION_REVISION,
            },
            "uses_horizon": self.uses_horizon,
            "across_horizons": self.across_horizons,
        }
        if self._per_horizon:
            metadata["settings_by_horizon"] = [
                run.policy.describe().get("settings", {}) for run in self._per_horizon
            ]
        return metadata

    def key(self) -> RunKey:
        return run_key(self.metadata(), self.times, self.keep_arms)

    def needs(self, replications: int) -> dict[str, int]:
        """Bytes of memory, by what they hold, to run these replications one at a time."""
        arms = (self._per_horizon or [self])[-1]._expected_arms
        row = 8 * sum(len(self.times) if each.per_checkpoint else 1 for each in COLUMNS.values())
        kept = (arms * 48 + 1024) * self.keep_arms
        return {
            f"{arms:,} arms": arms * (self.reservoir.bytes_per_arm + self.policy.bytes_per_arm),
            "the reservoir": self.reservoir.bytes_per_run,
            f"the results of {replications:,} replications": replications * (row + kept),
        }

    def run(
        self, replications: range, threads: int | None = None, report: Report = ignore
    ) -> Result:
        """Run these replications in this process."""
        if self._per_horizon:
            return self._run_each_horizon(replications, threads, report)
        size = len(replications)
        total = size * self.horizon

        def report_pulls(pulls: float) -> None:
            report(min(pulls / total, 1.0))

        core = self.compile(replications, self.needs(size), thread_count(threads), report_pulls)
        columns, kept = core.simulate(size, self.keep_arms, report_pulls)
        scale = self.reservoir.scale
        for name, values in columns.items():
            if COLUMNS[name].scaled:
                values *= scale.width
        final_arms = tuple(
            Arms(pulls, scale.from_unit(means), scale.from_unit(observed))
            for pulls, means, observed in kept
        )
        return Result(
            times=self.times,
            **columns,
            final_arms=final_arms if self.keep_arms else None,
            seed=self.seed,
            policy=self.policy,
            reservoir=self.reservoir,
            metadata=self.metadata(),
        )

    def _run_each_horizon(self, replications: range, threads: int | None, report: Report) -> Result:
        runs, done, total = [], 0, sum(self.times.tolist())
        for job in self._per_horizon:
            share = part(report, done / total, job.horizon / total)
            runs.append(job.run(replications, threads, share))
            done += job.horizon
        columns: dict[str, Any] = {
            name: np.hstack([run.columns[name] for run in runs]) for name in CHECKPOINT_COLUMNS
        }
        return dataclasses.replace(
            runs[-1], times=self.times, policy=self.policy, metadata=self.metadata(), **columns
        )

    def compile(
        self, replications: range, needs: dict[str, int], threads: int, report_pulls: Report
    ) -> _core.Job:
        """The core's job. It runs as many replications at once as have threads and memory."""
        arms = self._expected_arms
        each = self.reservoir.bytes_per_arm + self.policy.bytes_per_arm
        fixed = self.reservoir.bytes_per_run
        room = arms * each + fixed + memory.room_after(needs)
        if arms > MAX_ARMS:
            raise ValueError(f"this horizon needs {arms:,} arms, and the limit is {MAX_ARMS:,}")
        if isinstance(self.policy, BuiltIn):
            policy, threaded = self._core_policy, True
        else:
            policy, threaded = compile_python(
                self.policy, self.horizon, self.seed, replications.start, report_pulls
            )
        at_once = min(threads, len(replications), room // (arms * each + fixed)) if threaded else 1
        return _core.Job(
            policy=policy,
            reservoir=self.reservoir.to_core_for(self.horizon),
            key=root_key(self.seed),
            first_replication=replications.start,
            times=self.times.tolist(),
            arm_limit=min((room // at_once - fixed) // each, MAX_ARMS),
            engine=_core.Engine[self.engine],
            threads=at_once if threaded else 0,
            spare_threads=threads // at_once - 1,
        )

    @cached_property
    def _expected_arms(self) -> int:
        if isinstance(self.policy, BuiltIn):
            wanted = self._core_policy.expected_arms(self.horizon)
        else:
            wanted = min(_core.USER_PLAYER_ARMS, self.horizon)
        return _problem(self.reservoir, self.horizon).available(wanted)

    @cached_property
    def _core_policy(self) -> _core.Policy:
        assert isinstance(self.policy, BuiltIn)
        return self.policy.to_core(_problem(self.reservoir, self.horizon))

    def __getstate__(self) -> dict[str, Any]:
        """The fields, without what is cached. The core's policy cannot be copied or pickled."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def root_key(seed: int) -> list[int]:
    """The generator's key for a seed."""
    return [int(word) for word in np.random.SeedSequence(seed).generate_state(2, np.uint64)]


def thread_count(threads: int | None) -> int:
    """By default, every core that this process may use."""
    if threads is not None:
        return checks.count("threads", threads, at_most=MAX_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _problem(reservoir: Reservoir, horizon: int) -> Problem:
    return Problem(
        reservoir.scale,
        horizon,
        reservoir.beta,
        reservoir.best_mean,
        reservoir.tail_constant,
        reservoir.binary,
        reservoir.bounded,
        reservoir.gaussian_sd,
        reservoir.supply,
    )
