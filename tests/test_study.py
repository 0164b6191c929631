"""Running, resuming and extending studies."""

import csv
import errno
import json
import os
import shutil
import signal
import stat
import subprocess
import sys

import matplotlib
import pytest
from matplotlib.figure import Figure
from study_support import (
    AWKWARD_NAMES,
    EXAMPLES,
    UNIFORM,
    assert_same,
    command,
    wait_until,
)

import manyarms as ma
from manyarms.results import figures

STUDY = """
horizon = 200
replications = 6
keep_arms = true
figures = []
policies = [{name = "V", policy = "ucb-v", arms = 3}, {policy = "ucb-air"}]
reservoirs = [{name = "arms", beta = 1}]
"""
POLICIES = {"V": ma.UCBV(arms=3), "UCBAIR": ma.UCBAIR()}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check(out, replications=6, horizon=200):
    """The folder has the arrays of `compare`, with the seed that it began with."""
    seed = int(json.loads((out / "study.json").read_text())["shared"]["seed"])
    options = {"replications": replications, "rng": seed, "keep_arms": True}
    assert_same(ma.load(out / "1-arms.npz"), ma.compare(POLICIES, UNIFORM, horizon, **options))


def saved(out):
    ends = [path.stem.split("-") for path in out.glob("runs/*/*.npz")]
    return sum(int(last) - int(first) + 1 for first, last in ends)


@pytest.mark.parametrize("name", ["policies", "tables", "best-arm"])
def test_the_examples_end_with_results_a_summary_and_figures(name, out):
    results = ma.run_study(EXAMPLES / f"{name}.toml", out, horizon=500, replications=3)
    files = sorted(out.glob("*.npz"))
    for comparison, file in zip(results.values(), files, strict=True):
        assert_same(ma.load(file), comparison)
        assert list(out.glob(f"{file.stem}.*.[ps][nv]g"))
    with (out / "summary.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["time"] == "500"]
    assert len(rows) == sum(map(len, results.values()))
    for row in rows:
        regret = results[row["reservoir"]][row["policy"]].regret[:, -1]
        assert float(row["regret_mean"]) == pytest.approx(sum(regret) / 3)


def test_more_replications_add_only_those_even_with_no_seed(study, out, ran):
    ma.run_study(study, out)
    ran.clear()
    ma.run_study(study, out, replications=9)
    assert sorted(ran) == [6, 6, 7, 7, 8, 8]
    assert [path.name for path in out.glob("runs/*/*")] == ["0-8.npz"] * 2
    check(out, 9)


def test_a_new_policy_or_reservoir_runs_alone(study, out, ran):
    ma.run_study(study, out)
    ran.clear()
    study.write_text(STUDY.replace("reservoirs = [", "reservoirs = [{beta = 2}, "))
    ma.run_study(study, out)
    assert len(ran) == 12
    assert sorted(path.name for path in out.glob("*.npz")) == ["1-arms.npz", "2-beta-2.npz"]
    assert not list(out.glob("earlier*"))
    check(out)


@pytest.mark.parametrize("change", [("= 6", "= 2"), (', {policy = "ucb-air"}', "")])
def test_asking_for_less_sets_the_old_outputs_aside(study, out, ran, change):
    whole = ma.run_study(study, out)["arms"]
    ran.clear()
    study.write_text(STUDY.replace(*change))
    less = ma.run_study(study, out)["arms"]
    assert len(less) * less["V"].replications < 12
    assert_same(ma.load(out / "earlier-1" / "1-arms.npz"), whole)
    study.write_text(STUDY)
    assert_same(ma.run_study(study, out)["arms"], whole)
    assert not ran


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("200", "300"), "horizon 200 there, 300 here"),
        (("arms = 3", "arms = 4"), "V: settings: arms 3 there, 4 here"),
        (("beta = 1", "beta = 2"), "arms: beta 1.0 there, 2.0 here"),
        (("keep_arms = true", ""), "keep_arms"),
        (("figures", "seed = 1\nfigures"), "seed"),
        (("figures", "checkpoints = 3\nfigures"), "checkpoints"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(study, out, change, message):
    ma.run_study(study, out)
    before = contents(out)
    study.write_text(STUDY.replace(*change))
    with pytest.raises(ValueError, match=message):
        ma.run_study(study, out)
    assert contents(out) == before


def test_an_edited_table_is_refused_and_a_moved_one_is_not(tmp_path, out, ran):
    first = shutil.copytree(EXAMPLES, tmp_path / "first")
    ma.run_study(first / "tables.toml", out, horizon=10, replications=1, figures=[])
    moved = first.rename(tmp_path / "moved")
    ma.run_study(moved / "tables.toml", out, horizon=10, replications=1, figures=[])
    assert len(ran) == 6
    table = moved / "made-up-clicks.csv"
    table.write_text(table.read_text().replace("400,20", "400,21"))
    with pytest.raises(ValueError, match="clicks: digest"):
        ma.run_study(moved / "tables.toml", out, horizon=10, replications=1, figures=[])


@pytest.mark.parametrize("name", ["summary.csv", "1-arms.npz", "study.json"])
def test_somebody_elses_files_are_left_alone(study, out, name):
    out.mkdir()
    (out / name).write_text("mine")
    with pytest.raises(ValueError, match=name):
        ma.run_study(study, out)
    assert (out / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["1-arms.regret.svg", "against-beta.regret.svg", "2-beta-2.npz"])
def test_a_file_that_the_study_did_not_write_is_neither_replaced_nor_moved(study, out, name):
    ma.run_study(study, out)
    Figure().savefig(out / name, format="svg")
    mine = (out / name).read_bytes()
    reservoirs = [{"name": "arms", "beta": 1}, {"beta": 2}]
    with pytest.raises(ValueError, match=f"{name} is not this study's"):
        ma.run_study(study, out, reservoirs=reservoirs, figures="svg", against="beta")
    ma.run_study(study, out, replications=1)
    assert (out / name).read_bytes() == mine


def test_a_built_in_policy_keeps_its_runs_under_a_new_name(study, out, ran):
    old = ma.run_study(study, out)["arms"]
    ran.clear()
    study.write_text(STUDY.replace('"V"', '"W"'))
    assert_same(ma.run_study(study, out)["arms"]["W"], old["V"])
    assert not ran


def test_an_output_that_cannot_be_written_is_found_first(study, ran):
    with pytest.raises(OSError, match=r"study\.toml"):
        ma.run_study(study, study / "out")
    assert not ran


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("writes", range(0, 18, 2))
def test_a_full_disk_at_any_write_loses_nothing_saved(study, out, ran, monkeypatch, writes):
    room = iter(range(writes))

    def fsync(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode) and next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            ma.run_study(study, out, threads=1)
    kept = saved(out)
    assert kept == min(max(writes - 1, 0), 12)
    ran.clear()
    ma.run_study(study, out)
    assert len(ran) == 12 - kept
    check(out)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_signal_then_the_same_command(study, out, ran, ending):
    study.write_text(STUDY.replace("200", "2e7").replace("= 6", "= 60"))
    with command("run", study, "--out", out, "--threads", 1) as run:
        wait_until(lambda: saved(out) > 3)
        run.send_signal(getattr(signal, ending))
        _, err = run.communicate(timeout=30)
    if ending == "SIGINT":
        assert (run.returncode, err.count("\n"), "resumes" in err) == (130, 1, True)
    kept = saved(out)
    (out / ".manyarms-0.partial").touch()
    ma.run_study(study, out)
    assert 0 < len(ran) == 120 - kept
    assert not list(out.rglob("*.partial"))
    check(out, 60, 2e7)


def test_a_second_run_is_refused_and_the_first_is_unharmed(study, out):
    refusals = []

    def start_another(_):
        if not refusals:
            with command("run", study, "--out", out) as other:
                refusals.append(other.communicate(timeout=60)[1])

    ma.run_study(study, out, progress=start_another)
    assert refusals == [f"manyarms: {out}: another run is using it\n"]
    check(out)


def test_parts_left_by_an_unfinished_merge_count_once(study, out, ran):
    ma.run_study(study, out, replications=2)
    early = contents(out / "runs")
    ma.run_study(study, out, replications=4)
    for path, content in early.items():
        path.write_bytes(content)
    ran.clear()
    ma.run_study(study, out)
    assert sorted(ran) == [4, 4, 5, 5]
    check(out)


@pytest.mark.parametrize("swap", [False, True])
def test_a_damaged_or_foreign_part_is_named(study, out, swap):
    ma.run_study(study, out)
    part, other = out.glob("runs/*/*.npz")
    part.write_bytes(other.read_bytes() if swap else b"")
    with pytest.raises(ValueError, match=f"{part.parent.name}.*remove it"):
        ma.run_study(study, out)
    part.unlink()
    ma.run_study(study, out)
    check(out)


def test_names_stay_text_in_file_names_and_the_summary(study, out):
    names = [*AWKWARD_NAMES, "X" * 500, "CON", "con"]
    tables = [{"name": name, "beta": 1} for name in names]
    ma.run_study(study, out, reservoirs=tables, replications=1, checkpoints=1)
    assert sorted(path.name for path in study.parent.iterdir()) == ["out", "study.toml"]
    assert len(list(out.glob("[0-9]*.npz"))) == len(names)
    with (out / "summary.csv").open(encoding="utf-8") as file:
        cells = {row["reservoir"] for row in csv.DictReader(file)}
    assert cells >= {"'=1+1", "'@a", "$x$", "../x", r"a\x1b[2J\nb", "é,\"'"}


def test_a_figure_of_fewer_runs_does_not_stay_beside_the_new_results(study, out):
    ma.run_study(study, out, figures="svg")
    ma.run_study(study, out)
    assert (out / "1-arms.regret.svg").exists()
    ma.run_study(study, out, replications=7)
    assert list(out.rglob("*.svg")) == [out / "earlier-1" / "1-arms.regret.svg"]


def test_a_file_is_no_folder(study):
    with pytest.raises(ValueError, match="need a folder"):
        ma.run_study(study, study)


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_only_figures_that_would_change_are_drawn_again(out, kind, monkeypatch):
    drawn, write = [], figures.write_figure

    def noting(grid, path, drawing):
        drawn.append(path.name.partition(".")[0])
        write(grid, path, drawing)

    def run(**changes):
        drawn.clear()
        study.update(changes)
        ma.run_study(study, out)
        return drawn

    monkeypatch.setattr(figures, "write_figure", noting)
    study = {"horizon": 4, "policies": [ma.UCBAIR()], "figures": kind}
    assert run(reservoirs={"beta": [1]}) == ["1-beta-1"]
    assert run() == []
    if kind != "svg":  # the rest does not depend on the format
        return
    assert run(replications=11) == ["1-beta-1"]
    assert run(xscale="linear") == ["1-beta-1"]
    with matplotlib.rc_context({"font.size": 20}):
        assert run() == ["1-beta-1"]
    assert run() == ["1-beta-1"]
    (out / "1-beta-1.regret.svg").unlink()
    assert run() == ["1-beta-1"]
    run(reservoirs={"beta": [1, 2]})
    assert run(reservoirs={"beta": [1, 2, 3]}) == ["3-beta-3"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_killed_run_leaves_no_lock_with_its_forked_workers(out):
    script = """
import os, sys, pathlib
from manyarms.study.folder import locked
with locked(pathlib.Path(sys.argv[1])):
    if os.fork() == 0:
        print(flush=True)
        sys.stdin.read()
    os._exit(0)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, out], **pipes) as run:
        assert (run.stdout.readline(), run.wait(30)) == (b"\n", 0)
        study = {"horizon": 4, "policies": [ma.UCBAIR()], "reservoirs": {"beta": 1}}
        assert ma.run_study(study, out, figures=[])
