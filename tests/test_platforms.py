"""What differs on Windows and macOS. Where it can be, it is imitated elsewhere."""

import errno
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from study_support import SAMPLE, UNIFORM, assert_same, command

import manyarms as ma
from manyarms._util import files, memory
from manyarms.cli import main
from manyarms.live import database

windows = pytest.mark.skipif(os.name != "nt", reason="only Windows has this rule")
STUDY = {"horizon": 10, "policies": [ma.UCBAIR()], "reservoirs": {"a": UNIFORM}}


@windows
def test_a_search_opens_on_a_network_path(tmp_path, monkeypatch):
    """A mapped drive resolves to a share. A device path has that form, and needs no server."""
    with monkeypatch.context() as patch:
        patch.setattr(Path, "resolve", lambda path: Path(rf"\\.\{path}"))
        assert ma.optimize(abs, [0.5], 3, storage=tmp_path / "s.db").best().pulls == 3
    assert ma.Bandit(storage=tmp_path / "s.db").best().pulls == 3


def test_no_part_of_a_path_is_taken_for_part_of_an_address(tmp_path):
    path = tmp_path / "é #%41&mode=ro.db"
    assert ma.optimize(abs, [0.5], 3, storage=path).best().pulls == 3
    assert list(tmp_path.iterdir()) == [path]
    if os.name != "nt":  # here two slashes are one, but SQLite would see a host after them
        with closing(database.connect(Path(f"/{path}"), "mode=ro")) as connection:
            assert connection.execute("SELECT count(*) FROM settings").fetchall() == [(1,)]


def test_no_handle_outlives_a_call_on_windows(tmp_path, monkeypatch):
    if os.name != "nt":
        monkeypatch.setattr(database, "STAYS_OPEN", False)
    bandit = ma.optimize(abs, [0.5], 3, storage=(path := tmp_path / "s.db"))
    for call in bandit.best, bandit.ask, bandit.history, lambda: ma.Bandit(storage=path):
        kept = call()
        if os.name != "nt":
            assert str(path) not in [file.path for file in psutil.Process().open_files()]
        path.rename(tmp_path / "moved").rename(path)
    assert kept.best().pulls == 3


def test_the_byte_that_sqlite_leaves_on_a_macs_fat_drive_is_an_empty_search(tmp_path, capsys):
    (path := tmp_path / "s.db").write_bytes(b"S")
    assert main(["best", str(path)]) == 1
    assert "is empty" in capsys.readouterr().err
    path.write_bytes(b"x")
    with pytest.raises(ValueError, match="not a manyarms search"):
        ma.Bandit(storage=path)
    assert path.read_bytes() == b"x"


@pytest.mark.skipif(os.name == "nt", reason="only SQLite for Unix passes over that byte")
def test_a_search_can_begin_on_a_macs_fat_drive(tmp_path, monkeypatch):
    def connect(*arguments, real=sqlite3.connect, **options):
        if not path.exists():
            path.write_bytes(b"S")
        return real(*arguments, **options)

    path = tmp_path / "s.db"
    monkeypatch.setattr(sqlite3, "connect", connect)
    assert ma.Bandit(storage=path).ask().id == 0
    path.write_bytes(b"S")
    assert ma.Bandit(storage=path).ask().id == 0


@windows
@pytest.mark.parametrize("flag", ["--out a.npz", "--plot a.png"])
def test_an_open_output_is_refused_before_the_run(flag, tmp_path, monkeypatch, capsys, ran):
    monkeypatch.chdir(tmp_path)
    with Path(flag.split()[1]).open("wb"):
        assert main(["run", *flag.split()]) == 1
    assert "cannot write" in capsys.readouterr().err
    assert ran == []


@windows
@pytest.mark.parametrize("name", ["summary.csv", "1-a.npz", "1-a.regret.png"])
def test_an_open_output_is_refused_before_the_study(name, tmp_path, ran):
    ma.run_study(STUDY, tmp_path, replications=1)
    with (tmp_path / name).open("rb"), pytest.raises(PermissionError, match=name):
        ma.run_study(STUDY, tmp_path, replications=2)
    assert ran == [0]


def test_what_cannot_replace_an_open_file_is_kept_beside_it(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "in use")

    if os.name != "nt":
        monkeypatch.setattr(Path, "replace", refuse)
    (path := tmp_path / "a.npz").write_text("old")
    with path.open("rb"), pytest.raises(PermissionError, match="it was saved as") as caught:
        ma.load(SAMPLE).save(path)
    (kept,) = set(tmp_path.glob("*.npz")) - {path}
    assert kept.name in str(caught.value)
    assert_same(ma.load(kept), ma.load(SAMPLE))
    assert path.read_text() == "old"


def test_redirected_output_is_utf_8(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    ma.compare({"β é": ma.UCBAIR()}, UNIFORM, 10, rng=1).save(tmp_path / "a.npz")
    with command("show", tmp_path / "a.npz", "--csv", encoding="utf-8") as run:
        assert ",β é," in run.communicate(timeout=60)[0]
    with command("show", tmp_path / "β.npz", encoding="utf-8") as run:
        assert "β.npz" in run.communicate(timeout=60)[1]


@pytest.mark.parametrize("supported", [True, False])
def test_a_mac_flushes_a_file_to_the_disk_itself(supported, tmp_path, monkeypatch):
    path, flushed = tmp_path / "a", []

    def fcntl(descriptor, request):
        flushed.append((request, path.exists()))
        if not supported:
            raise OSError(errno.ENOTSUP, "not supported")

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC=51))
    with files.replacing(path) as file:
        file.write(b"new")
    folder = [] if os.name == "nt" else [(51, True)]
    assert (flushed, path.read_bytes()) == ([(51, False), *folder], b"new")


@pytest.mark.parametrize(("mac", "room"), [(True, 7000), (False, 1000)])
def test_a_mac_can_use_the_memory_that_it_would_compress(mac, room, monkeypatch):
    system = SimpleNamespace(available=1000, active=6000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: system)
    monkeypatch.setattr(psutil, "MACOS", mac)
    assert memory.available() == room
