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


def pytest_addoption(parser):
    parser.addoption(
        "--regenerate", action="store_true", help="rewrite the tutorials' output and figures"
    )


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


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes as a file, and returns its path."""

    def write(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write
