"""Stored searches of each format: their migration, their copies and their durability."""

import contextlib
import itertools
import json
import multiprocessing
import os
import pickle
import shutil
import signal
import sqlite3
import tempfile
from pathlib import Path

import pytest
from live_support import play, rewards, state
from study_support import FIXTURES

import manyarms as ma
from manyarms.live import database
from manyarms.live.bandit import search_of

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")

#: The history of search-v1-killed.db, all but the first of which is in its -wal file.
KILLED = [
    *((0, "a", 1.0), (1, "a", 2.0), (1, "a", 3.0), (0, "a", 4.0)),
    *((2, {"b": 2}, 5.0), (2, {"b": 2}, None)),
]


def killed_search(folder):
    for suffix in "", "-wal":
        shutil.copyfile(FIXTURES / f"search-v1-killed.db{suffix}", folder / f"s.db{suffix}")
    return folder / "s.db"


def history(bandit):
    return [(record.arm, record.candidate, record.reward) for record in bandit.history()]


def in_a_child(work, *arguments):
    (process := multiprocessing.get_context("fork").Process(target=work, args=arguments)).start()
    process.join(60)
    return process.exitcode


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def test_format_1_opens_whole_with_the_log_that_a_kill_left(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "SYNCHRONOUS", "OFF")
    path = killed_search(tmp_path)
    bandit = ma.Bandit(ma.UCBAIR(beta=1), candidates=["a", "c", "d"], storage=path, rng=3)
    assert history(bandit) == KILLED
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes()[18:20] == b"\1\1"  # a rollback journal
    play(bandit, 20)
    assert [arm.candidate for arm in bandit.arms()] == ["a", "a", {"b": 2}, "c", "d"]
    assert ma.optimize(lambda candidate: 1, [], 30, storage=path).policy == bandit.policy


def test_format_1_keeps_its_expiry(tmp_path):
    bandit = ma.Bandit(storage=shutil.copyfile(FIXTURES / "search-v1.db", tmp_path / "s.db"))
    with contextlib.closing(
        sqlite3.connect(shutil.copy(FIXTURES / "search-v1.db", tmp_path))
    ) as db:
        [(settings,)] = db.execute("SELECT data FROM settings")
    with search_of(bandit).store.reading() as journal:
        assert journal.lifetime() == json.loads(settings)["expire_after"]


@forks
def test_a_migration_that_is_killed_at_any_statement_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "SYNCHRONOUS", "OFF")

    def migrate(path, fatal):
        connect, statements = sqlite3.connect, itertools.count()

        def traced(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.set_trace_callback(lambda _: next(statements) == fatal and die())
            return connection

        sqlite3.connect = traced
        ma.Bandit(storage=path)

    for fatal in itertools.count():
        code = in_a_child(migrate, path := killed_search(tmp_path), fatal)
        with ma.Bandit(storage=path) as bandit:
            assert history(bandit) == KILLED
        if code == 0:
            break
        assert code == -signal.SIGKILL
    assert fatal > 15


@forks
def test_several_processes_can_migrate_at_once(tmp_path):
    path = killed_search(tmp_path)
    with multiprocessing.get_context("fork").Pool(4) as pool:
        assert pool.map(stored_history, [path] * 4) == [KILLED] * 4


def stored_history(path):
    return history(ma.Bandit(storage=path))


def test_a_refused_opening_does_not_migrate(tmp_path):
    path = killed_search(tmp_path)
    with pytest.raises(ValueError, match="was made with maximize"):
        ma.Bandit(storage=path, maximize=False)
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchall() == [(1,)]


def test_format_2_opens_whole(tmp_path):
    path = shutil.copyfile(FIXTURES / "search-v2.db", tmp_path / "s.db")
    bandit = ma.Bandit(candidates=list("abcdefgh"), storage=path, rng=7)
    assert str(bandit).startswith("Bandit: FindBest(), losses with no range; ")
    assert [(r.candidate, r.state, r.reward, r.count) for r in bandit.history()] == [
        ("old", "recorded", 31 / 2400, 2400),
        ("old", "recorded", -2.5, 1),
        ("b", "told", 1000000.0, 1),
        ("h", "cancelled", None, 0),
        ("g", "pending", None, 0),
        ("h", "told", 3.0, 1),
        ("old", "pending", None, 0),
    ]
    assert [(arm.mean, arm.pulls, arm.pending, arm.failures) for arm in bandit.arms()] == [
        *((pytest.approx(28.5 / 2401), 2401, 1, 0), (1e6, 1, 0, 0), (3, 1, 0, 1), (None, 0, 1, 0))
    ]
    with search_of(bandit).store.reading() as journal:
        assert journal.lifetime() == 1e12
    for arm in bandit.arms():
        bandit.retire(arm)
    assert bandit.ask().candidate == "d"


def test_format_3_opens_whole(tmp_path):
    path = shutil.copyfile(FIXTURES / "search-v3.db", tmp_path / "s.db")
    bandit = ma.Bandit(candidates=["a", "bb"], examples=list("pqrstuvw"), storage=path)
    assert [(r.candidate, r.example, r.state, r.reward) for r in bandit.history()] == [
        ("a", 1, "cancelled", None),
        ("a", 1, "told", 2.0),
        ("bb", 1, "told", 3.0),
        ("bb", 2, "told", 4.0),
        ("a", 2, "told", 3.0),
        ("bb", 3, "told", 5.0),
        ("bb", 5, "told", 3.0),
    ]
    assert bandit.best().confirmed.mean == 3.875
    # The rest of the shuffle is part of the format, since the file holds places in it.
    assert [trial.example for trial in bandit.ask(99) if trial.candidate == "bb"] == [7, 4, 6, 0]


def test_a_commit_waits_for_the_disk(tmp_path):
    ma.Bandit(storage=tmp_path / "s.db").close()
    with database.Database(tmp_path / "s.db").transaction() as connection:
        for name, value in {"journal_mode": "delete", "synchronous": 3, "fullfsync": 1}.items():
            assert connection.execute(f"PRAGMA {name}").fetchall() == [(value,)]


@forks
def test_after_a_crash_the_file_alone_has_every_result(tmp_path):
    def crash():
        database.SYNCHRONOUS = "OFF"
        play(bandit := ma.Bandit(storage=tmp_path / "s.db"), 50)
        bandit.ask()
        die()

    assert in_a_child(crash) == -signal.SIGKILL
    assert len(rewards(ma.Bandit(storage=shutil.copy(tmp_path / "s.db", tmp_path / "c.db")))) == 50


def test_a_backup_is_not_mixed_with_a_stale_log(tmp_path):
    with ma.Bandit(storage=tmp_path / "backup.db") as backup:
        play(backup, 2)
    shutil.copyfile(tmp_path / "backup.db", path := killed_search(tmp_path))
    with pytest.raises(ValueError, match=r"s\.db-wal does not belong to s\.db"):
        ma.Bandit(storage=path)
    Path(f"{path}-wal").unlink()
    assert state(ma.Bandit(storage=path)) == state(backup)


def crash_in_a_commit(path):
    """Leave a hot journal, and a main file that already has some of the new pages."""
    import resource

    # The system ends the process once the file grows past this size.
    limit = 50_000 + path.stat().st_size if path.exists() else 5000
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    ma.Bandit(storage=path).add("x" * 9**6)


@forks
@pytest.mark.parametrize("backup", ["older", "newer", "of a new search"])
def test_a_backup_is_not_harmed_by_the_journal_of_a_crash(tmp_path, backup):
    path, copy = tmp_path / "s.db", tmp_path / "backup.db"
    play(kept := ma.Bandit(storage=copy), 2)
    if backup != "of a new search":
        play(ma.Bandit(storage=shutil.copy(copy, path)), 2)
    play(kept, 4 if backup == "newer" else 0)
    assert in_a_child(crash_in_a_commit, path) == -signal.SIGXFSZ
    for suffix in "", "-journal":
        shutil.copyfile(f"{path}{suffix}", tmp_path / f"crashed.db{suffix}")
    own = ma.Bandit(storage=tmp_path / "crashed.db")
    assert len(rewards(own)) == (0 if backup == "of a new search" else 4)

    shutil.copyfile(copy, path)
    with pytest.raises(ValueError, match=r"s\.db-journal does not belong to s\.db"):
        ma.Bandit(storage=path)
    assert path.read_bytes() == copy.read_bytes()
    Path(f"{path}-journal").unlink()
    assert state(ma.Bandit(storage=path)) == state(kept)


@forks
@pytest.mark.parametrize("kind", ["format 2", "cut-off commit", "format 1", "format 1 with a log"])
def test_a_search_can_be_read_from_a_read_only_folder(kind):
    def read(path, expected):
        if os.getuid() == 0:  # whom no permission stops
            os.setuid(65534)
        bandit = ma.Bandit(storage=path)
        assert history(bandit) == expected
        with pytest.raises(PermissionError, match="read-only"):
            bandit.add("more")
        assert history(bandit) == expected

    with tempfile.TemporaryDirectory() as name:
        path = killed_search(folder := Path(name))
        if kind == "format 1":
            Path(f"{path}-wal").unlink()
        elif kind != "format 1 with a log":
            ma.Bandit(storage=path).close()
        if kind == "cut-off commit":
            assert in_a_child(crash_in_a_commit, path) == -signal.SIGXFSZ
            assert Path(f"{path}-journal").exists()
        before = {file: file.read_bytes() for file in folder.iterdir()}
        for file in before:
            file.chmod(0o444)
        folder.chmod(0o555)
        assert in_a_child(read, path, [(0, "a", 1.0)] if kind == "format 1" else KILLED) == 0
        assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_bandit_that_0_2_0_pickled_goes_on_to_every_candidate():
    bandit = pickle.loads((FIXTURES / "bandit-0.2.0.pickle").read_bytes())
    assert len(bandit.history()) == 3
    for _ in range(30):
        bandit.tell(bandit.ask(), 0)
    assert sorted(arm.candidate for arm in bandit.arms()) == list("abcde")
