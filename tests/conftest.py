import signal

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from manyarms.simulation import dispatch
from manyarms.simulation.job import Job

matplotlib.use("agg")

# A shell starts background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def small_tasks(monkeypatch):
    """Each replication is a task, as a slow one would be."""
    monkeypatch.setattr(dispatch, "TASK_SECONDS", 0)


@pytest.fixture
def ran(monkeypatch):
    """The replications that were really run."""
    numbers, run = [], Job.run

    def counting(job, replications, *rest):
        numbers.extend(replications)
        return run(job, replications, *rest)

    monkeypatch.setattr(Job, "run", counting)
    return numbers
