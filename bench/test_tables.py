"""A table loads in at most twice the time of pandas, and in memory that grows with its rows."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from baselines import peak_memory, timed

from manyarms.reservoirs.table import TableReservoir

ARMS = 5000
SMALL, LARGE = 10**6, 10**7
#: The most memory that each log may take, in bytes a row.
MEMORY = {"clicks": 62, "latencies": 86, "ratings": 62}


@pytest.fixture(scope="module", params=MEMORY)
def logs(request, tmp_path_factory):
    """The kind of log, and its path for each size."""
    rng = np.random.default_rng(0)
    folder = tmp_path_factory.mktemp(request.param)
    paths = {rows: folder / f"{rows}.csv" for rows in (SMALL, LARGE)}
    for rows, path in paths.items():
        columns = {"arm": rng.integers(ARMS, size=rows)}
        if request.param == "clicks":
            columns["reward"] = (rng.random(rows) < 0.05).astype(int)
        elif request.param == "latencies":
            columns["reward"] = rng.lognormal(4, 1, rows).round(5)
        else:
            columns["arm"] = pa.array([f"item {k}" for k in range(ARMS)]).take(columns["arm"])
            columns["reward"] = rng.integers(1, 6, rows)
            columns["user"] = rng.integers(10**6, size=rows)
            columns["region"] = pa.array(["north", "south"]).take(rng.integers(2, size=rows))
        pyarrow.csv.write_csv(
            pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none")
        )
    yield request.param, paths
    for path in paths.values():
        path.unlink()


def load(path):
    return TableReservoir.from_log(path, "arm", "reward")


def by_pandas(path):
    return pd.read_csv(path).groupby("arm", sort=False)["reward"].mean()


def test_time(report, logs):
    kind, paths = logs
    small = min(timed(load, paths[SMALL])[1] for _ in range(2))
    runs = [(timed(load, paths[LARGE]), timed(by_pandas, paths[LARGE])) for _ in range(3)]
    (table, _), (means, _) = runs[0]
    ours, theirs = np.median([[seconds for _, seconds in run] for run in runs], axis=0)
    report(
        f"a log of {kind}: {ours:.2f} s, {ours / theirs:.2f} times pandas, "
        f"and {ours / small:.1f} times a tenth of the rows"
    )
    assert table.observations.sum() == LARGE
    assert table.names == tuple(map(str, means.index))
    np.testing.assert_allclose(table.means, means, rtol=1e-12)
    assert ours < 2 * theirs
    assert ours < 15 * small


def rates_by_pandas(path):
    sums = pd.read_csv(path).groupby("arm", sort=False)[["clicks", "views"]].sum()
    return sums["clicks"] / sums["views"]


INTEGERS = pytest.mark.xfail(reason="pandas groups integers as numbers, and labels must stay text")


@pytest.mark.parametrize(
    "kind", ["text", "text, as a log", pytest.param("integers", marks=INTEGERS)]
)
def test_time_for_a_million_arms(report, tmp_path, kind):
    rng, path = np.random.default_rng(0), tmp_path / "arms.csv"
    arms = np.arange(SMALL) if kind == "integers" else np.array([f"item {k}" for k in range(SMALL)])
    if kind == "text, as a log":
        arms = rng.permutation(arms.repeat(3))
        columns, read, by_peer = {"reward": rng.random(len(arms)).round(4)}, load, by_pandas
    else:
        views = rng.integers(100, 5000, SMALL)
        columns, by_peer = {"clicks": rng.binomial(views, 0.05), "views": views}, rates_by_pandas
        read = partial(TableReservoir.from_rates, successes="clicks", trials="views", arm="arm")
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table({"arm": arms, **columns}), path, options)
    table, means = read(path), by_peer(path)
    runs = [[timed(each, path)[1] for each in (read, by_peer, pd.read_csv)] for _ in range(5)]
    ours, theirs, bare = np.median(runs, axis=0)
    report(
        f"10⁶ arms labelled by {kind}: {ours:.2f} s, {ours / theirs:.2f} times pandas, "
        f"and {ours / bare:.1f} times its read_csv alone"
    )
    assert table.names == tuple(map(str, means.index))
    np.testing.assert_allclose(table.means, means, rtol=1e-12)
    assert ours < 2 * theirs


def test_memory(report, logs):
    kind, paths = logs
    code = "ma.TableReservoir.from_log({!r}, 'arm', 'reward')"
    small, large = (
        np.ptp(peak_memory("import manyarms as ma", code.format(str(path))))
        for path in paths.values()
    )
    report(f"a log of {kind}: {large / LARGE:.0f} B a row, {large / small:.1f} times a tenth")
    assert large < 11 * small
    assert large < MEMORY[kind] * LARGE
