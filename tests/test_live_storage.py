"""A search in a file: reopening it, sharing it, and files that are not what they should be."""

import contextlib
import errno
import gc
import itertools
import multiprocessing
import os
import pickle
import random
import shutil
import sqlite3
import struct
import subprocess
import sys
import threading
import time
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from live_support import PAPER, play, reward_of, rewards, state, states, unflushed, work  # noqa: F401
from study_support import FIXTURES, wait_until

import manyarms as ma
from manyarms.live import database, file_format
from manyarms.live.bandit import search_of
from manyarms.live.journal import Journal

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a search?#%41'.db".replace("?", "" if os.name == "nt" else "?")


def sql(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def put(path, table, data):
    sql(path, f"REPLACE INTO {table} VALUES (0, ?, ?)", data, zlib.crc32(data))


def act(bandit, rng):
    """One call, which may be a wrong one, and what came of it."""
    history = bandit.history()
    trial = max(len(history) - 1 - int(rng.expovariate(0.3)), 0)
    name, *arguments = rng.choices(
        [
            *(["ask"], ["tell", trial, rng.randrange(5) - 1], ["attach", trial, rng.randrange(2)]),
            *(["cancel", trial], ["add", "own"], ["retire", rng.randrange(30)]),
            *(["ask", 3], ["record", rng.randrange(9), 1]),
        ],
        [36, 40, 8, 6, 1, 1, 2, 1],
    )[0]
    try:
        return getattr(bandit, name)(*arguments)
    except (ValueError, LookupError) as error:
        return str(error)


@pytest.mark.parametrize("candidates", [None, [n % 7 for n in range(20)]], ids=["own", "list"])
@pytest.mark.parametrize("policy", [ma.KLAIR(), ma.UCBAIR(beta=2, exploration=abs)], ids=repr)
def test_reopening_and_sharing_change_no_choice(path, policy, candidates, monkeypatch):
    settings = {
        "reward_range": (0, 2),
        "maximize": False,
        "clip": True,
        "expire_after": 12,
        "rng": 1,
    }
    unbroken = ma.Bandit(policy, candidates=candidates, **settings)
    openings = [ma.Bandit(policy, candidates=candidates, storage=path, **settings)]
    for step in range(400):
        monkeypatch.setattr(time, "time", lambda step=step: float(step))
        if step % 20 == 0:
            openings = [*openings[-2:], ma.Bandit(candidates=candidates, storage=path)]
        stored = openings[step % len(openings)]
        assert act(stored, random.Random(step)) == act(unbroken, random.Random(step))
    assert state(ma.Bandit(storage=path)) == state(unbroken)
    assert {"told", "cancelled", "expired"} <= set(states(unbroken))
    assert sql(path, "SELECT count(*) FROM events") >= [(2,)]


@pytest.mark.parametrize(
    ("first", "second", "drawn"),
    [
        (iter("abc"), iter("xcbyaz"), "abcxyz"),
        (iter("aab"), list("aaabc"), "abc"),
        (iter("abcde"), iter("abcde"), "abcde"),
        (iter("abc"), iter("xyz"), "abcxyz"),
        (iter("abc"), iter("abcad").__next__, "abcd"),
        (iter([{"a": 1, "b": 2}, 1, 2]), [{"b": 2, "a": 1}, 3], [{"a": 1, "b": 2}, 1, 2, 3]),
    ],
)
def test_reopening_passes_over_what_was_drawn(path, first, second, drawn):
    play(ma.Bandit(ma.UCBAIR(growth=1), candidates=first, storage=path), 3)
    play(bandit := ma.Bandit(candidates=second, storage=path), 10)
    assert [arm.candidate for arm in bandit.arms()] == list(drawn)


def test_conflicting_settings_are_refused(path):
    policy = ma.UCBAIR(beta=0.5, best_mean=3)
    settings = {"reward_range": (0, 5), "maximize": False, "clip": True, "rng": 9}
    ma.Bandit(policy, storage=path, **settings).close()
    before = path.read_bytes()
    other = {"reward_range": (0, 1), "maximize": True, "clip": False, "rng": 8}
    for name, value in (other | {"policy": ma.KLAIR()}).items():
        with pytest.raises(ValueError, match=f"was made with {name}="):
            ma.Bandit(storage=path, **{name: value})
    assert path.read_bytes() == before
    assert ma.Bandit(policy, storage=path, reward_range=[0, 5]).policy.growth == 0.25


def test_a_version_1_file_opens_whole(path):
    shutil.copy(FIXTURES / "search-v1.db", path)
    bandit = ma.Bandit(candidates=["a", {"b": [2]}, "c", "d"], storage=path)
    assert str(bandit).startswith("Bandit: KLAIR(), losses clipped to 0 to 10; 4 arms, 3 results")
    assert [(r.arm, r.new, r.candidate, r.state, r.reward) for r in bandit.history()] == [
        (0, True, "a", "told", 2.5),
        (1, True, {"b": [2]}, "told", 12.0),
        (2, True, None, "cancelled", None),
        (2, True, "made", "expired", None),
        (3, False, "own", "told", 1.0),
        (0, False, "a", "pending", None),
    ]
    assert [(arm.mean, arm.retired) for arm in bandit.arms()] == [
        *((2.5, False), (10, True), (None, False), (1, False))
    ]
    bandit.tell(5, 3.5)
    for arm in bandit.arms():
        bandit.retire(arm)
    assert bandit.ask().candidate == "c"


def test_a_file_holds_what_happened_and_not_what_the_policy_would_do(path):
    play(bandit := ma.Bandit(PAPER, candidates=range(99), storage=path), 300)
    [(settings,)] = sql(path, "SELECT data FROM settings")
    history = bandit.history()
    put(path, "settings", settings.replace(b'"growth": 0.5', b'"growth": 0.1'))
    reopened = ma.Bandit(storage=path)
    assert reopened.policy.growth == 0.1
    assert reopened.history() == history


def test_a_closed_search_is_one_file_and_an_empty_file_becomes_one(path):
    path.touch()
    with ma.Bandit(storage=path) as bandit:
        play(bandit, 5)
    assert list(path.parent.iterdir()) == [path]
    play(bandit, 1)
    assert len(rewards(bandit)) == 6


def test_a_script_that_ends_leaves_one_file(path):
    code = "import sys, manyarms; bandit = manyarms.Bandit(storage=sys.argv[1]); bandit.ask()"
    subprocess.run([sys.executable, "-c", code, path], check=True)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("content", [b"x", b"arm,reward\n" * 99, None])
def test_a_foreign_file_is_refused_and_left_alone(path, content):
    if content is None:
        sql(path, "CREATE TABLE events (data)")
    else:
        path.write_bytes(content)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="is not a manyarms search"):
        ma.Bandit(storage=path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_places_that_cannot_hold_a_search(tmp_path):
    with pytest.raises(OSError, match="not a regular file"):
        ma.Bandit(storage=tmp_path)
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        ma.Bandit(storage=tmp_path / "absent" / "s.db")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 4", "format version 4.*upgrade"),
        ("DROP TABLE events", "damaged"),
        ("DELETE FROM events WHERE number = 0", "damaged"),
        ("DELETE FROM events", "damaged"),
        ("DELETE FROM candidates WHERE number > 3", "damaged"),
        ("DELETE FROM settings", "settings that cannot be read"),
        ("UPDATE candidates SET data = CAST('7' AS BLOB)", "damaged"),
        ("UPDATE events SET data = 5", "damaged"),
    ],
)
def test_a_newer_or_edited_file_is_refused(path, statement, message):
    with ma.Bandit(PAPER, candidates=range(99), storage=path) as bandit:
        play(bandit, 150)
    sql(path, statement)
    with pytest.raises(ValueError, match=message):
        ma.Bandit(storage=path)


def test_a_damaged_file_is_refused_or_still_whole(path):
    with ma.Bandit(PAPER, candidates=range(99), storage=path) as bandit:
        play(bandit, 400)
        whole = state(bandit)
    original, rng, outcomes = path.read_bytes(), random.Random(1), Counter()
    for attempt in range(200):
        data = bytearray(original)
        if attempt % 10 == 0:
            del data[rng.randrange(1, len(data)) :]
        else:  # every other time in a page's header, where SQLite keeps its structure
            within = rng.randrange(4096 if attempt % 2 else 16)
            data[rng.randrange(0, len(data), 4096) + within] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        try:
            with ma.Bandit(storage=path) as reopened:
                outcomes[state(reopened) == whole] += 1
        except (ValueError, OSError):
            outcomes["refused"] += 1
    assert set(outcomes) == {True, "refused"}


def test_senseless_events_cannot_crash_the_core():
    rng, accepted = random.Random(2), 0
    kinds = [ma.Bandit(), ma.Bandit(ma.KLAIR(), examples=3), ma.Bandit(ma.FindBest(), examples=3)]
    for bandit in kinds * 150:
        journal = Journal(search_of(bandit).settings)
        for _ in range(150):
            kind, subject = rng.randrange(18), rng.choice([*range(8), 2**32 - 1])
            value = rng.choice([0, 0.5, 9, -1e308, float("inf")])
            with contextlib.suppress(ValueError):
                detail = rng.choice([0, 1, 2, 3, 10**13, 2**64 - 1])
                event = struct.pack("<IIdQ", kind, subject, value * rng.choice([1, 1, 0]), detail)
                journal.replay(event, ["0"] * (kind in (3, 4, 6)))
                accepted += 1
            with contextlib.suppress(ValueError):  # if a trial was left without its example
                if rng.random() < 0.1 and journal.ask(value, None, 0, 0.5) is None:
                    journal.ask_new(value, None, 0)
        counted = sum(arm[1] for arm in journal.arms())
        told = sum(row[5] for row in journal.trials(0, 999))
        assert counted <= told if journal.settings.examples else counted == told
    assert accepted > 2000


def test_a_file_that_is_deleted_or_replaced_is_not_written_to(path):
    trial = (old := ma.Bandit(storage=path)).ask()
    path.unlink()
    play(new := ma.Bandit(storage=path), 3)
    with pytest.raises(ValueError, match="replaced while in use"):
        old.tell(trial, 1)
    play(new, 3)
    assert len(rewards(ma.Bandit(storage=path))) == 6
    path.unlink()
    with pytest.raises(FileNotFoundError):
        new.ask()
    assert not path.exists()


@pytest.mark.parametrize("error", [sqlite3.OperationalError("disk is full"), KeyboardInterrupt()])
def test_a_failed_write_changes_nothing_and_keeps_the_candidate(path, monkeypatch, error):
    bandit = ma.Bandit(PAPER, candidates=iter("abc").__next__, storage=path)
    trial, real = bandit.ask(), file_format.Tables.put_events
    before = state(bandit)
    error.sqlite_errorcode = sqlite3.SQLITE_FULL

    def failing(*arguments):
        real(*arguments)
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(file_format.Tables, "put_events", failing)
        for call in bandit.ask, lambda: bandit.tell(trial, 1):
            with pytest.raises((OSError, KeyboardInterrupt)):
                call()
            assert state(bandit) == before
    assert bandit.ask().candidate == "b"


@pytest.mark.parametrize("source", [list, iter])
def test_a_batch_that_cannot_be_written_loses_no_candidate(path, monkeypatch, source):
    def full(*_):
        raise OSError(errno.ENOSPC, "disk is full")

    bandit = ma.Bandit(ma.UCBV(arms=5), candidates=source("abcde"), storage=path, rng=1)
    with monkeypatch.context() as patch:
        patch.setattr(file_format.Tables, "put_events", full)
        with pytest.raises(OSError, match="full"):
            bandit.ask(4)
    assert bandit.ask(5) == ma.Bandit(bandit.policy, candidates=source("abcde"), rng=1).ask(5)


@pytest.mark.parametrize("stored", [False, True])
def test_ctrl_c_at_the_start_of_any_function_leaves_the_search_whole_and_unlocked(path, stored):
    bandit, interrupts = ma.Bandit(candidates=range(999), storage=path if stored else None), []
    for fatal in itertools.count():
        calls = itertools.count()

        def interrupt(*_, calls=calls, fatal=fatal):
            if next(calls) == fatal:
                raise KeyboardInterrupt

        tracer = sys.gettrace()
        try:
            gc.disable()  # a function that the collector calls would swallow the interrupt
            sys.settrace(interrupt)
            bandit.tell(bandit.ask(), 1)
            bandit.record(f"own {fatal}", 1)
            bandit.best()
        except KeyboardInterrupt as error:
            interrupts.append(error)  # as a notebook does, which keeps its frames alive
        else:
            break
        finally:
            sys.settrace(tracer)
            gc.enable()
        (other := threading.Thread(target=play, args=(bandit, 1), daemon=True)).start()
        other.join(10)
        assert not other.is_alive()
        assert all(arm.pulls for arm in bandit.arms() if isinstance(arm.candidate, str))
        bandit = ma.Bandit(candidates=range(999), storage=f"{path}{fatal}" if stored else None)
    assert fatal > 30


def test_a_lock_that_is_never_released_is_reported(path, monkeypatch):
    bandit = ma.Bandit(storage=path)
    monkeypatch.setattr(database, "PATIENCE", 0.05)
    with contextlib.closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert bandit.arms() == []
        with pytest.raises(TimeoutError, match="locked"):
            bandit.ask()
    assert bandit.ask().id == 0


@pytest.mark.parametrize("sharing", ["memory", "object", "file"])
def test_threads_share_a_search(path, sharing):
    def slowly():
        for number in itertools.count():
            time.sleep(0.0005)
            yield number

    def opened():
        return ma.Bandit(PAPER, candidates=slowly(), storage=None if sharing == "memory" else path)

    shared = None if sharing == "file" else opened()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: play(shared or opened(), 100, seed), range(4)))
    bandit = shared or opened()
    assert states(bandit) == ["told"] * 400
    assert [arm.candidate for arm in bandit.arms()] == list(range(20))


def test_a_slow_candidate_function_holds_no_lock_and_its_work_is_kept(path):
    drawing, release = threading.Event(), threading.Event()

    def slow():
        assert not drawing.is_set()
        drawing.set()
        assert release.wait(30)
        return "slow"

    bandit = ma.Bandit(PAPER, candidates=slow, storage=path)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(bandit.ask)
        assert drawing.wait(30)
        other = ma.Bandit(candidates=iter("ab"), storage=path)
        bandit.tell(other.ask(), 1)
        bandit.tell(other.ask(), 0)
        release.set()
        assert waiting.result().candidate == "a"  # by now no new arm is due
    assert [bandit.ask().candidate for _ in range(2)][1] == "slow"


def test_a_stored_bandit_can_be_sent_to_a_spawned_process(path):
    bandit = ma.Bandit(PAPER, candidates=iter(range(99)), storage=path)
    play(bandit, 10)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(play, bandit, 20).result()
    play(bandit, 20)
    assert [arm.candidate for arm in bandit.arms()] == list(range(8))
    assert len(rewards(bandit)) == 50
    sent = pickle.dumps(bandit)
    bandit.close()
    path.unlink()
    with pytest.raises(FileNotFoundError):
        pickle.loads(sent)


@forks
def test_a_forked_child_goes_on_after_its_parent_has_closed(path):
    context = multiprocessing.get_context("fork")
    bandit, turn = ma.Bandit(PAPER, candidates=iter(range(99)), storage=path), context.Barrier(2)
    play(bandit, 10)

    def child():
        play(bandit, 10)
        turn.wait(30)
        turn.wait(30)
        play(bandit, 10)

    (process := context.Process(target=child, daemon=True)).start()
    turn.wait(30)
    play(bandit, 10)
    bandit.close()
    turn.wait(30)
    process.join(30)
    assert process.exitcode == 0
    assert len(rewards(bandit)) == 40
    assert [arm.candidate for arm in bandit.arms()] == list(range(7))


@forks
def test_a_fork_waits_for_a_thread_that_is_inside_a_call(path):
    bandit, inside = ma.Bandit(storage=path), threading.Event()

    def linger():
        with search_of(bandit).store.transaction():
            inside.set()
            time.sleep(0.1)

    (thread := threading.Thread(target=linger)).start()
    assert inside.wait(30)
    process = multiprocessing.get_context("fork").Process(
        target=play, args=(bandit, 3), daemon=True
    )
    process.start()
    process.join(10)
    thread.join()
    assert len(rewards(bandit)) == 3


@forks
def test_four_processes_killed_at_random_lose_and_double_nothing(path, tmp_path):
    context, rng, tells = multiprocessing.get_context("fork"), random.Random(4), 3000
    (log := tmp_path / "acknowledged").touch()

    def start():
        (process := context.Process(target=work, args=(path, log, tells))).start()
        return process

    processes, moments = [start() for _ in range(4)], sorted(rng.sample(range(tells - 500), 40))
    try:
        for moment in [0, *moments]:
            wait_until(lambda moment=moment: log.stat().st_size >= 8 * moment)
            victim = processes.pop(rng.randrange(4))
            victim.kill()
            victim.join()
            assert victim.exitcode in (-9, 0)
            processes.append(start())
        for process in processes:
            process.join(60)
            assert process.exitcode == 0
    finally:
        for process in processes:
            process.kill()

    bandit, acknowledged = ma.Bandit(storage=path), list(map(int, log.read_text().split()))
    told = {r.id: r for r in bandit.history() if r.state == "told"}
    assert len(set(acknowledged)) == len(acknowledged) >= tells
    assert all(told[trial].reward == reward_of(trial) for trial in acknowledged)
    assert len(bandit.history()) - len(acknowledged) in range(1, len(moments) + 2)
    pulls = Counter({arm.arm: arm.pulls for arm in bandit.arms()})
    assert pulls == Counter(record.arm for record in told.values())
    assert [arm.candidate for arm in bandit.arms()] == list(range(len(pulls)))
    assert len(pulls) in (55, 56)
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]
