"""Executors give the arrays of a local run: threads, processes and a Dask cluster."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from study_support import FIXTURES, UNIFORM, Alternate, assert_same, command

import manyarms as ma
from manyarms.simulation import worker

POLICIES = {"air": ma.UCBAIR(growth=0.5), "mine": Alternate()}
SLOW = {"policy": ma.UCBAIR(exploration="log"), "reservoir": UNIFORM, "rng": 5}

pytestmark = pytest.mark.usefixtures("small_tasks")


@pytest.fixture(scope="module")
def table():
    wins = np.random.default_rng(0).integers(1, 99, 20_000)
    return ma.TableReservoir.from_rates({"s": wins, "n": np.full_like(wins, 100)}, "s", "n")


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            **loopback,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


class Weighing(Executor):
    """Notes the bytes of each task on its way to another executor."""

    def __init__(self, inner):
        self.inner, self.sizes = inner, []

    def submit(self, function, *arguments):
        self.sizes.append(len(pickle.dumps(arguments)))
        return self.inner.submit(function, *arguments)


def check_against_a_local_run(executor, table):
    options = {"replications": 40, "rng": 3, "keep_arms": True}
    weighing, shares = Weighing(executor), []
    there = ma.compare(POLICIES, table, 300, executor=weighing, progress=shares.append, **options)
    assert_same(there, ma.compare(POLICIES, table, 300, **options))
    assert there["air"].reservoir is table
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert len(weighing.sizes) > 25
    assert 1 <= sum(size > 100_000 for size in weighing.sizes) <= len(weighing.sizes) / 4


def test_threads(table):
    with ThreadPoolExecutor(3) as executor:
        check_against_a_local_run(executor, table)


def test_spawned_processes(table):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        check_against_a_local_run(executor, table)


def test_dask(client, table):
    check_against_a_local_run(client.get_executor(), table)


def test_workers_that_keep_nothing_still_finish(table):
    class Forgetful(Executor):
        def submit(self, function, *arguments):
            worker._tables.clear()
            future = Future()
            future.set_result(function(*arguments))
            return future

    options = {"replications": 9, "rng": 1, "threads": 2}
    there = ma.simulate(ma.KLAIR(), table, 50, executor=Forgetful(), **options)
    assert_same(there, ma.simulate(ma.KLAIR(), table, 50, **options))


def test_a_killed_dask_worker_loses_nothing(client, table):
    victims = list(client.run(os.getpid).values())[:1]
    job = SLOW | {"reservoir": table, "policy": ma.UCBAIR(growth=0.5, exploration="log")}

    def kill_one(share):
        if 0.2 < share < 0.8 and victims:
            os.kill(victims.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    there = ma.simulate(
        **job, horizon=2e4, replications=64, executor=client.get_executor(), progress=kill_one
    )
    assert not victims
    assert_same(there, ma.simulate(**job, horizon=2e4, replications=64))
    client.wait_for_workers(2, timeout=60)


def test_a_result_that_is_lost_as_dask_fetches_it_is_worked_out_again(client, monkeypatch):
    from distributed import Future

    fetch, losses = Future._result, [True]

    async def losing(future, **options):
        result = await fetch(future, **options)
        if losses and losses.pop():
            future._state.lose()
        return result

    monkeypatch.setattr(Future, "_result", losing)
    job, options = (ma.UCBAIR(), UNIFORM, 100), {"replications": 3, "rng": 1}
    there = ma.simulate(*job, **options, executor=client.get_executor())
    assert not losses
    assert_same(there, ma.simulate(*job, **options))


@pytest.mark.parametrize(
    ("module", "name", "other"), [("_version", "VERSION", "0.0.1"), ("_core", "TAPE_VERSION", 999)]
)
def test_dask_workers_of_another_version_are_refused(client, module, name, other):
    def install(value):
        import manyarms

        setattr(getattr(manyarms, module), name, value)

    client.run(install, other)
    try:
        with pytest.raises(RuntimeError, match=f"a worker on .* {other}.*, and this run has"):
            ma.simulate(ma.UCBAIR(), UNIFORM, 100, executor=client.get_executor())
    finally:
        client.run(install, getattr(getattr(ma, module), name))


def test_a_study_runs_on_a_scheduler(client, tmp_path):
    study, address = FIXTURES / "study-v1.toml", client.scheduler.address
    before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    with command("run", study, "--out", tmp_path / "a", "--scheduler", address, "--json") as run:
        out, err = run.communicate(timeout=60)
    assert (run.returncode, err) == (0, "")
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before
    local = ma.run_study(study, tmp_path / "b")["uniform"]
    assert_same(ma.load(tmp_path / "a" / "1-uniform.npz"), local)
    assert json.loads(out)["seed"] == str(local.seed)


def test_an_interrupt_stops_the_tasks_in_threads():
    def interrupt(share):
        if share > 0:  # from within the first replication, which would take hours
            raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as executor, pytest.raises(KeyboardInterrupt):
        ma.simulate(**SLOW, horizon=1e11, replications=5, executor=executor, progress=interrupt)
    assert not worker.watched


def test_a_tasks_error_reaches_the_caller():
    with ThreadPoolExecutor(1) as executor, pytest.raises(NotImplementedError, match="start"):
        ma.simulate(ma.Policy(), UNIFORM, 10, executor=executor)


def test_an_executor_that_drops_its_tasks_is_reported():
    class Lost(Executor):
        def submit(self, *_):
            future = Future()
            future.cancel()
            future.set_running_or_notify_cancel()
            return future

    with pytest.raises(RuntimeError, match="cancelled a task"):
        ma.simulate(ma.UCBAIR(), UNIFORM, 10, executor=Lost())


def test_a_dask_client_is_not_an_executor(client):
    with pytest.raises(TypeError, match="get_executor"):
        ma.simulate(ma.UCBAIR(), UNIFORM, 10, executor=client)


class Changing:
    """A quantile function that pickling changes, as SciPy's Normal(mu=, sigma=) is changed."""

    def __init__(self, top=0.5):
        self.top = top

    def __reduce__(self):
        return Changing, (0.25,)

    def ppf(self, shares, locations=0):
        return self.top * shares


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.mark.parametrize("top", [0.5, 0.1], ids=["in range", "out of range"])
@pytest.mark.parametrize(
    "make",
    [
        ma.DistributionReservoir,
        lambda law: ma.FiniteReservoir(ma.DistributionReservoir(law), size=5),
        lambda law: ma.PowerReservoir(1, rewards=ma.CustomRewards(law.ppf, (0, law.top))),
        lambda law: ma.FiniteReservoir([0.5], rewards=ma.CustomRewards(law.ppf, (0, law.top))),
    ],
    ids=["distribution", "pool", "rewards", "list"],
)
def test_a_reservoir_that_changes_on_its_way_to_a_worker_is_refused(processes, make, top):
    with pytest.raises(RuntimeError, match=r"on a worker on .* pickling may have changed it"):
        ma.simulate(ma.KLAIR(), make(Changing(top)), 100, executor=processes)
    job = ma.KLAIR(), make(Changing(0.25)), 100
    assert_same(ma.simulate(*job, rng=1, executor=processes), ma.simulate(*job, rng=1))


class Failing(Changing):
    """It fails on a worker, as a function does that reads a global set under the main guard."""

    def __reduce__(self):
        return Failing, (None,)

    def ppf(self, shares):
        if self.top is None:
            raise NameError("name 'SCALE' is not defined")
        return self.top * shares


def test_an_error_in_the_users_code_on_a_worker_is_passed_on(processes):
    with pytest.raises(RuntimeError, match=r"fails with NameError.*SCALE"):
        ma.simulate(ma.KLAIR(), ma.DistributionReservoir(Failing()), 100, executor=processes)


@pytest.mark.skipif(not hasattr(stats, "truncate"), reason="needs SciPy 1.15")
def test_scipys_truncated_normal_runs_the_same_on_a_worker_or_is_refused(processes):
    dist = stats.truncate(stats.Normal(mu=0.0, sigma=2.0), 0, 1)
    job = ma.KLAIR(), ma.DistributionReservoir(dist), 1000
    if pickle.loads(pickle.dumps(dist)).median() == dist.median():
        assert_same(ma.simulate(*job, rng=1, executor=processes), ma.simulate(*job, rng=1))
    else:
        with pytest.raises(RuntimeError, match=r"SciPy's Normal"):
            ma.simulate(*job, executor=processes)


def test_a_finite_reservoir_of_a_table_is_not_sent_with_each_task(table):
    with ThreadPoolExecutor(1) as executor:
        job, weighing = (ma.KLAIR(), ma.FiniteReservoir(table), 300), Weighing(executor)
        there = ma.simulate(*job, replications=40, rng=3, executor=weighing)
    assert_same(there, ma.simulate(*job, replications=40, rng=3))
    assert 1 == sum(size > 100_000 for size in weighing.sizes) < len(weighing.sizes) / 4


@pytest.mark.parametrize(
    "call",
    [
        "ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1), 10, executor=pool)",
        "ma.optimize(abs, [0.5], 5, executor=pool, catch=Exception)",
    ],
    ids=["simulate", "optimize"],
)
def test_a_script_without_its_guard_is_told_so(call, tmp_path):
    (script := tmp_path / "script.py").write_text(f"""
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
import manyarms as ma
with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
    {call}
""")
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert run.returncode == 1
    assert 'must keep its work under `if __name__ == "__main__":`' in run.stderr
