"""``manyarms ask``, ``tell`` and ``best``."""

import io
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from live_support import PAPER, rewards, state, states, unflushed  # noqa: F401
from study_support import AWKWARD_NAMES, ROOT, command

import manyarms as ma
from manyarms.cli import main
from manyarms.cli.result_input import parse_results


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """What a command prints, which is one line on stderr if it ``fails``."""
    monkeypatch.chdir(tmp_path)

    def call(line, fails=False):
        code = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert (bool(code), err.count("\n")) == (fails, fails), err
        return out + err

    return call


def test_a_script_makes_the_choices_of_a_bandit(run):
    Path("all.jsonl").write_text("".join(f"{json.dumps(name)}\n\n" for name in AWKWARD_NAMES))
    twin = ma.Bandit(PAPER, candidates=AWKWARD_NAMES, reward_range=(-9, 9), maximize=False, rng=5)
    flags = "--policy ucb-air:beta=1 --reward-range -9,9 --minimize --seed 5"
    for reward in ["-1e-3", "-.5", "9", "-9", "3"] * 2:
        trial = twin.ask()
        fields = trial.id, trial.arm, "new" if trial.new else "known", json.dumps(trial.candidate)
        assert run(f"ask s.db --candidates all.jsonl {flags}") == "{}\t{}\t{}\t{}\n".format(*fields)
        assert run(f"tell s.db {trial.id} {reward}") == ""
        twin.tell(trial, float(reward))
        flags = ""
    assert run("best s.db") == f"{twin}\n".replace(", 5 candidates never tried", "")
    best = json.loads(run("best s.db --json"))
    assert (best["candidate"], best["mean"]) == (twin.best().candidate, twin.best().mean)
    assert (best["pulls"], tuple(best["interval"])) == (twin.best().pulls, twin.best().interval)


def test_a_script_makes_its_own_candidates(run):
    asked = json.loads(run("ask s.db --json --reward-range 0,1 --clip --expire-after 99"))
    assert asked == {"version": 1, "id": 0, "arm": 0, "new": True, "candidate": None}
    assert run("ask s.db") + run("ask s.db") == "1\t1\tnew\tnull\n2\t2\tnew\tnull\n"
    run("""tell s.db 0 --candidate '{"a": 1}'""")
    assert json.loads(run("tell s.db 1 -inf --candidate -5 --json"))["done"] == "told"
    run("tell s.db 2 --cancel")
    assert run("ask s.db --add '[1, 2]'") == "3\t2\tknown\t[1,2]\n"
    bandit = ma.Bandit(storage="s.db", clip=True, expire_after=99)
    assert states(bandit) == ["pending", "told", "cancelled", "pending"]
    assert [arm.candidate for arm in bandit.arms()] == [{"a": 1}, -5, [1, 2]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_candidates_from_a_json_list(run, encoding):
    Path("all.json").write_text('[\n"é",\n2]', encoding)
    trials = json.loads(run("ask s.db --candidates all.json --json --count 9"))["trials"]
    assert {trial["candidate"] for trial in trials} == {"é", 2}


def test_errors_are_one_line_and_change_nothing(run):
    bandit = ma.Bandit(storage="s.db")
    bandit.tell(bandit.ask(), 0.5)
    bandit.ask()
    ma.Bandit(storage="new.db").close()
    for name, text in {
        "bad.jsonl": "1\nred\n",
        "one.json": "{}",
        "empty.db": "",
        "list.txt": "[\n1]",
        "nan.json": "[1, NaN]",
        "dumped.jsonl": "[1, 2, 3]\n",
        "lines.json": "1\n2\n",
        "comma.json": "[1,]",
        "none.jsonl": "\n",
    }.items():
        Path(name).write_text(text)
    before = state(bandit), sorted(Path().iterdir())
    for line, message in {
        "tell typo.db 0 1": "typo.db: No such file",
        "best typo.db": "typo.db: No such file",
        "best empty.db": "is empty",
        "best bad.jsonl": "not a manyarms search",
        "best new.db": "no results",
        "tell s.db 9 1": "no trial 9",
        "tell s.db 0.7 0": "comes before the reward, must be a whole number",
        "ask s.db --count 1.5": "--count must be a whole number",
        "ask typo.db --clip": "needs a reward_range",
        "ask typo.db --candidates nan.json": "candidate 2 of nan.json holds nan",
        "ask typo.db --candidates list.txt": "must end in .json",
        "ask typo.db --candidates dumped.jsonl": "must end in .json",
        "ask typo.db --candidates lines.json": "should end in .jsonl",
        "ask typo.db --candidates comma.json": "is not JSON",
        "ask typo.db --candidates none.jsonl": "has no candidates",
        "ask new.db --candidates none.jsonl": "manyarms: the candidates have run out",
        "ask typo.db --add red": "at 'red'. Text needs double quotes",
        "pending typo.db": "typo.db: No such file",
        "record typo.db 1 57": "outside reward_range",
        "record typo.db red 1": "the candidate is not JSON",
        "record s.db 1": "give a reward, or else",
        "record s.db 1 1 --trials 3": "give a reward, or else",
        "record s.db 1 --successes 0.7 --trials 3": "successes must be a whole number",
        "tell s.db 1 nan": "NaN",
        "tell s.db 1 2 --candidate 1": "outside reward_range",
        "tell s.db 0 1 --candidate 1": "different reward",
        "tell s.db 1 --candidate NaN": "--candidate holds nan",
        "tell s.db 1": "give a reward",
        "tell s.db 1 1 --cancel": "--cancel alone",
        "tell s.db 1 high": "high",
        "ask s.db --minimize": "was made with maximize=True",
        "ask typo.db --policy siri": "cannot run live",
        "ask typo.db --policy ucb-air": "as in --policy ucb-air:beta=1",
        "ask typo.db --reward-range 1": "--reward-range must be a pair",
        "ask typo.db --candidates bad.jsonl": "line 2 of bad.jsonl is not JSON",
        "ask typo.db --candidates one.json": "one JSON list",
        "ask typo.db --add " + "[" * 9999 + "]" * 9999: "nested",
    }.items():
        assert message in run(line, fails=True)
    assert (state(bandit), sorted(Path().iterdir())) == before


def test_another_process_answers_a_trial(tmp_path):
    bandit = ma.Bandit(storage=tmp_path / "s.db")
    with command("tell", tmp_path / "s.db", bandit.ask().id, 0.25) as process:
        assert process.communicate(timeout=60) == ("", "")
    assert rewards(bandit) == [0.25]


def test_records_batches_and_pending_trials(run):
    run("""record s.db '"old"' --successes 31 --trials 2400 --policy find-best --budget 50""")
    assert json.loads(run("record s.db -7 -1e6 --json")) == {
        "version": 1,
        "arm": 1,
        "done": "recorded",
    }
    assert run("pending s.db") == ""
    Path("all.jsonl").write_bytes(b"1\r2\r\n3\n")
    asked = [
        line.split("\t") for line in run("ask s.db --candidates all.jsonl --count 4").splitlines()
    ]
    assert [fields[0] for fields in asked] == ["2", "3", "4", "5"]
    run("tell s.db 3 --cancel")
    del asked[1]
    listed = [line.split("\t") for line in run("pending s.db").splitlines()]
    assert [(n, arm, text) for n, arm, _, text in listed] == [(n, a, t) for n, a, _, t in asked]
    assert all(
        0 <= trial["age"] < 600 for trial in json.loads(run("pending s.db --json"))["trials"]
    )
    assert json.loads(run("best s.db --json"))["mean"] == 31 / 2400


def test_an_infinite_interval_is_null_in_json(run):
    run("record s.db 1 5 --policy find-best")
    assert json.loads(run("best s.db --json"))["interval"] == [None, None]


def test_a_bad_line_is_named_when_a_later_call_draws_it(run):
    run("ask s.db")
    Path("all.jsonl").write_text("\n\n{oops}\n")
    assert "line 3 of all.jsonl" in run("ask s.db --candidates all.jsonl", fails=True)


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_the_manuals_worker_cancels_a_trial_whose_command_fails(tmp_path):
    page = (ROOT / "docs" / "guides" / "live.md").read_text("utf-8")
    [worker] = re.findall(r"```text\n(while manyarms.*?)```", page, re.DOTALL)
    (tmp_path / "evaluate").write_text('#!/bin/sh\necho "$1"; [ "$1" != 0 ]\n')
    (tmp_path / "evaluate").chmod(0o755)
    # This stand-in hands out a failing, a good and an out-of-range candidate.
    stand_in = """n=0; manyarms() { case $1 in
        ask) [ $n -lt 3 ] && printf '%s\\t0\\tnew\\t%s\\n' $n $n && n=$((n + 1));;
        tell) echo "$3 $4"; [ "$4" != 2 ];; esac; }\n"""
    told = subprocess.run(["sh", "-c", stand_in + worker], cwd=tmp_path, capture_output=True)
    assert told.stdout.decode().splitlines() == ["0 --cancel", "1 1", "2 2", "2 --cancel"]


def pipe(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


@pytest.mark.parametrize("listing", ["ask", "pending"])
def test_tell_reads_what_was_printed_with_rewards_appended(listing, run, monkeypatch):
    Path("all.json").write_text(json.dumps([*AWKWARD_NAMES, 0.5, [1, 2], {"a b": "c\t1"}]))
    lines = run("ask s.db --candidates all.json --policy ucb-v:arms=20 --count 20")
    lines = (lines if listing == "ask" else run("pending s.db")).splitlines()
    for line in lines:  # with no reward, no part of the candidate may pass for one
        pipe(monkeypatch, f"0 1\n{line}\n")
        assert "line 2 must be" in run("tell s.db", fails=True)
    assert rewards(ma.Bandit(storage="s.db")) == []
    pipe(monkeypatch, "".join(f"{line}\t{n / 20}\r\n\r\n" for n, line in enumerate(lines)))
    assert json.loads(run("tell s.db --json"))["ids"] == list(range(20))
    assert rewards(ma.Bandit(storage="s.db")) == [n / 20 for n in range(20)]


def test_tell_takes_all_lines_or_none(run, monkeypatch):
    run("ask s.db --count 2")
    for text, message in [("0 1\n1 nan", "trial 1: reward is NaN"), ("0 1\n7 1", "no trial 7")]:
        pipe(monkeypatch, text)
        assert message in run("tell s.db", fails=True)
    assert "give a trial's id" in run("tell s.db --cancel", fails=True)
    pipe(monkeypatch, "")
    assert run("tell s.db") == ""
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    assert "give a trial's id" in run("tell s.db", fails=True)
    assert states(ma.Bandit(storage="s.db")) == ["pending"] * 2


@pytest.mark.parametrize(
    "line",
    ["3", "3 0,5", "3,0,5", "3 1 0.5", "-3 1", "3.5 1", "3 x", "3 0 new 12", "3 0 new 0,5", "{}"],
)
def test_a_line_that_is_not_plainly_a_result_is_refused(line):
    with pytest.raises(ValueError, match="line 1 must be"):
        parse_results(line.encode())


JSON = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
FORMS = [
    "{0} {1}",
    " {0}\t{1} ",
    "{0},{1}",
    "{0}, {1}",
    "{0}\t7\tknown\t{2}\t{1}",
    "{0}\t7\tnew\t{2}\r\t{1}",
    "{0} 7 12 {2} {1}",
    '{{"id": {0}, "candidate": {2}, "reward": {3}}}',
]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 2**32),
            st.floats(allow_nan=False) | st.booleans(),
            JSON,
            st.sampled_from(FORMS),
        ),
        max_size=4,
    ),
    st.sampled_from(["", "id,reward\n", '"trial","reward"\r\n']),
    st.sampled_from(["\n", "\r\n", "\n \n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_results_are_read_as_they_were_written(rows, header, ending, encoding):
    lines = [form.format(n, r, json.dumps(c), json.dumps(r)) for n, r, c, form in rows]
    data = (header + ending.join(lines)).encode(encoding)
    assert parse_results(data) == [(number, reward) for number, reward, *_ in rows]


PIECES = [*'019 \t\r\n,.-e"[]{}:', "new", '"id"', '"reward"', "null", "[" * 9999, "9" * 5000]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.binary() | st.lists(st.sampled_from(PIECES)).map(lambda p: "".join(p).encode()))
def test_any_input_gives_results_or_a_clear_refusal(data):
    try:
        outcome = {(type(number), type(reward)) for number, reward in parse_results(data)}
    except ValueError as error:
        outcome = {re.sub(r"^line \d+ must be.*|^standard input is not.*", "refused", str(error))}
    assert outcome <= {(int, float), "refused"}
