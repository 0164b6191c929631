"""What stands between a user and lost files, exhausted memory, a hang or a run of years."""

import os
import re
import shutil
import stat
import subprocess
import sys
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
import pytest
from study_support import SAMPLE, UNIFORM

import manyarms as ma
from manyarms._util import memory
from manyarms.cli import main
from manyarms.simulation import progress
from manyarms.simulation.job import Job

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes and folders")
GB = 10**9


def test_out_replaces_only_the_same_run_unless_forced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = ["run", "--horizon", "100", "--out", "a.npz"]
    assert main([*run, "--seed", "1"]) == main([*run, "--seed", "1"]) == 0
    before = (tmp_path / "a.npz").read_bytes()
    for flags, cause in {
        "--seed 2": "seed",
        "--beta 2": "reservoir",
        "--seed 1 --replications 3": "replications",
        "--checkpoints 2": "checkpoints",
        "--keep-arms": "keep_arms",
        "--policy klair": "policy",
        "--policy ucb-air --policy klair": "policies",
    }.items():
        assert main([*run, *flags.split()]) == 1
        assert f"a.npz holds another run ({cause}" in capsys.readouterr().err
    assert (tmp_path / "a.npz").read_bytes() == before
    assert main([*run, "--seed", "2", "--force"]) == 0
    assert ma.load("a.npz").seed == 2


def test_a_command_without_a_seed_can_be_run_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = ["run", "--horizon", "100", "--out", "a.npz"]
    assert main(run) == 0
    first = ma.load("a.npz")
    assert main(run) == 0
    assert "with its seed; --force draws a new one" in capsys.readouterr().err
    assert ma.load("a.npz").regret.tolist() == first.regret.tolist()
    assert main([*run, "--force"]) == 0
    assert ma.load("a.npz").seed != first.seed


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_a_plain_matplotlib_figure_is_replaced_but_not_a_paper_that_includes_one(tmp_path, kind):
    pytest.importorskip("matplotlib.figure").Figure().savefig(path := tmp_path / f"a.{kind}")
    blank = path.read_bytes()
    assert main(["plot", str(SAMPLE), str(path)]) == 0
    assert path.read_bytes() != blank
    path.write_bytes(paper := b"%PDF-1.5\n" + b"Some text. " * 100 + blank)
    assert main(["plot", str(SAMPLE), str(path)]) == 1
    assert path.read_bytes() == paper


@pytest.mark.parametrize(
    "line",
    ["run --horizon 1e13 --out a.npz", "run --horizon 1e13 --plot a.png", "plot r.npz a.pdf"],
)
def test_somebody_elses_file_is_refused_before_the_run(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "r.npz")
    (path := tmp_path / line.split()[-1]).write_text("mine")
    assert main(line.split()) == 1
    assert "--force" in capsys.readouterr().err
    assert path.read_text() == "mine"
    line = line.replace("1e13", "10")
    assert main([*line.split(), "--force"]) == 0
    assert main(line.split()) == 0


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_save_keeps_the_mode(tmp_path, mode):
    (path := tmp_path / "a.npz").touch()
    path.chmod(mode)
    ma.load(SAMPLE).save(path)
    assert stat.S_IMODE(path.stat().st_mode) == mode


@posix
def test_merged_parts_are_deleted_only_after_their_folder_is_flushed(tmp_path, monkeypatch):
    study = {"horizon": 10, "policies": [ma.UCBAIR()], "reservoirs": [UNIFORM], "figures": []}
    ma.run_study(study, tmp_path, replications=1)
    (folder,), seen = tmp_path.glob("runs/*"), []

    def fsync(descriptor):
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            seen.append(sorted(path.stem for path in folder.iterdir()))

    monkeypatch.setattr(os, "fsync", fsync)
    ma.run_study(study, tmp_path, replications=2)
    assert seen[-1] == ["0-0", "0-1", "1-1"]


V2 = ("memory.max", "memory.current", "inactive_file")
V1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


@pytest.mark.parametrize(
    ("membership", "group", "files"),
    [
        ("0::/system.slice/job_7/step_0/task_0", "system.slice/job_7", V2),
        ("0::/", "", V2),
        ("5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/", "memory/slurm/job_7", V1),
        ("4:memory:/docker/hidden", "memory", V1),
    ],
)
def test_a_cgroups_limit_counts_less_what_is_in_use(
    membership, group, files, tmp_path, monkeypatch
):
    (tmp_path / "own").write_text(membership + "\n")
    (tmp_path / group / "step_0").mkdir(parents=True)
    limit, usage, cached = files
    (tmp_path / group / "step_0" / limit).write_text("max\n")
    for name, text in {limit: GB, usage: GB - 3000, "memory.stat": f"anon 5\n{cached} 200"}.items():
        (tmp_path / group / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.available() == 3200


class Stuck(Executor):
    """Its tasks never start, and it cancels them as ``shutdown(cancel_futures=True)`` does."""

    def __init__(self):
        self.futures = []

    def submit(self, *_):
        self.futures.append(Future())
        return self.futures[-1]

    def shutdown(self):
        for future in self.futures:
            future.cancel()


def test_a_pool_that_is_shut_down_ends_the_run():
    pool, reports = Stuck(), iter(range(5))

    def shut_down(_):
        next(reports)  # raises, and so fails the test, where the run would hang
        pool.shutdown()

    with pytest.raises(RuntimeError, match="cancelled a task"):
        ma.simulate(ma.UCBAIR(), UNIFORM, 10, executor=pool, progress=shut_down)


def announcement(monkeypatch, capsys, share_at, seconds):
    """What a run prints whose share done is this function of the time."""
    now = 0.0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    report = progress.Progress(None, "run")
    for now in np.arange(0.05, seconds, 0.05):
        report(share_at(now))
    return capsys.readouterr().err


def test_a_steady_run_of_hours_is_announced_once(monkeypatch, capsys):
    said = announcement(monkeypatch, capsys, lambda now: now / 36_000, 10)
    assert (
        said == "manyarms: at this pace, this run will take about 10 hours more; Ctrl-C stops it\n"
    )


@pytest.mark.parametrize("power", [1.4, 2])
def test_a_run_of_minutes_that_starts_slowly_is_not_announced(power, monkeypatch, capsys):
    assert announcement(monkeypatch, capsys, lambda now: (now / 600) ** power, 600) == ""


def test_many_replications_that_each_start_slowly_are_announced(monkeypatch, capsys):
    def share_at(now):
        done, begun = divmod(now / 36, 1)
        return (done + begun**2) / 1000

    hours = re.search(r"about (\S+) hours", announcement(monkeypatch, capsys, share_at, 250))[1]
    assert float(hours) == pytest.approx(10, rel=0.2)


def test_a_run_of_years_says_so_off_a_terminal(monkeypatch):
    class Interrupting:
        def isatty(self):
            return False

        def write(self, text):
            raise KeyboardInterrupt(text)

    monkeypatch.setattr(progress, "TIMING_SECONDS", 0.3)
    monkeypatch.setattr("sys.stderr", Interrupting())
    reservoir = ma.PowerReservoir(1, rewards=ma.Beta(5))
    with pytest.raises(KeyboardInterrupt, match=r"take about [\d,]+ (days|years)"):
        ma.simulate(ma.UCBV(arms=10), reservoir, 1e15)


def noisy_table(beta, pulls, seed):
    generator = np.random.default_rng(seed)
    wins = generator.binomial(pulls, 0.8 * (1 - generator.random(3000) ** (1 / beta)))
    return ma.TableReservoir.from_rates({"s": wins, "n": np.full_like(wins, pulls)}, "s", "n")


@pytest.mark.parametrize("best_mean", [0.8, None])
def test_beta_from_a_noisy_table_is_right_or_refused(best_mean):
    with pytest.raises(ValueError, match=r"noise swamps.*standard error is 0\.04.*tail=\d+"):
        ma.estimate_beta(noisy_table(1, 100, 0), best_mean=best_mean)
    tables = [noisy_table(1, 300, seed) for seed in range(6)]
    fits = [ma.estimate_beta(table, best_mean=best_mean, tail=2400) for table in tables]
    assert sum(fit.interval[0] < 1 < fit.interval[1] < 2 for fit in fits) >= 5
    assert "of standard error 0.02" in str(fits[0])


def test_a_run_from_flags_loads_neither_pydantic_nor_the_live_modules():
    code = (
        "import sys; from manyarms.cli import main\n"
        "assert main('run --horizon 9 --policy ucb-v:arms=2 --sd 1'.split()) == 0\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "manyarms.live"} & set(loaded)
    assert set(ma.__all__) <= set(dir(ma))


def test_quick_replications_are_sent_together(ran, monkeypatch):
    tasks, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda *arguments: tasks.append(1) or run(*arguments))
    with ThreadPoolExecutor(1) as executor:
        ma.simulate(ma.UCBAIR(), UNIFORM, 10, replications=10_000, executor=executor)
    assert sorted(ran) == list(range(10_000))
    assert len(tasks) < 200


def test_slow_replications_go_out_before_any_has_been_timed():
    pool = Stuck()

    def shut_down(_):
        if len(pool.futures) == 3:
            pool.shutdown()

    with pytest.raises(RuntimeError, match="cancelled a task"):
        ma.simulate(ma.UCBAIR(), UNIFORM, 10, replications=9, executor=pool, progress=shut_down)
