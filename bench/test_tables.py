"""A log loads in time and memory that grow linearly with its rows."""

import csv
import os

import numpy as np
import pytest
from baselines import peak_memory

from manyarms.reservoirs.table import TableReservoir

ARMS = 5000
SMALL, LARGE = 10**6, 10**7


@pytest.fixture(scope="module", params=["clicks", "latencies"])
def logs(request, tmp_path_factory):
    """For each size, a log's path and the true mean of each arm."""
    rng = np.random.default_rng(0)
    folder = tmp_path_factory.mktemp(request.param)
    made = {}
    for rows in SMALL, LARGE:
        arms = rng.integers(ARMS, size=rows)
        if request.param == "clicks":
            rewards = (rng.random(rows) < 0.05).astype(int)
        else:
            rewards = rng.lognormal(4, 1, rows).round(5)
        path = folder / f"{rows}.csv"
        with path.open("w") as file:
            file.write("arm,reward\n")
            for part in np.split(np.arange(rows), 100):
                file.writelines(map("{},{}\n".format, arms[part].tolist(), rewards[part].tolist()))
        made[rows] = path, np.bincount(arms, rewards) / np.bincount(arms)
    yield made
    for path, _ in made.values():
        path.unlink()


def load(path):
    return TableReservoir.from_log(path, "arm", "reward")


def split(path):
    with path.open() as file:
        return sum(1 for _ in csv.reader(file))


def timed(function, *arguments, **options):
    """The result and its user CPU time, which a busy machine disturbs least."""
    start = os.times().user
    return function(*arguments, **options), os.times().user - start


@pytest.mark.benchmark(group="tables")
def test_time_grows_linearly(benchmark, report, logs):
    small = np.mean([timed(load, logs[SMALL][0])[1] for _ in range(3)])
    bare = np.mean([timed(split, logs[SMALL][0])[1] for _ in range(3)])
    path, means = logs[LARGE]
    table, large = timed(benchmark.pedantic, load, (path,), rounds=1)
    ratio = large / small
    benchmark.extra_info.update(ten_times_the_rows=ratio, over_bare_csv=small / bare)
    report(f"{path.parent.name}: {large:.0f} s, {ratio:.1f} times the time of a tenth of the rows")

    assert table.observations.sum() == LARGE
    np.testing.assert_allclose(table.means, means[list(map(int, table.names))], rtol=1e-12)
    assert ratio < 15


def test_memory_grows_linearly(report, logs):
    small, large = (
        np.ptp(peak_memory("import test_tables", f"test_tables.load({str(path)!r})"))
        for path, _ in logs.values()
    )
    report(f"10 times the rows: {large / small:.1f} times the memory; {large / LARGE:.0f} B a row")
    assert large < 11 * small
    assert large < 150 * LARGE
