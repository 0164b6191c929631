"""``manyarms run``, ``show`` and ``plot``."""

import csv
import io
import json
import os
import re
import shlex
import signal
import sys

import pandas as pd
import pytest
from scipy import stats
from study_support import EXAMPLES, FIXTURES, UNIFORM, assert_same, command, public_file

import manyarms as ma
from manyarms.cli import main
from manyarms.cli.flags import ReservoirFlags
from manyarms.config.reservoirs import RESERVOIR_KEYS
from manyarms.policies import BUILT_IN

RATINGS, CLICKS, LATENCIES = (
    EXAMPLES / f"made-up-{name}.csv" for name in ("ratings", "clicks", "latencies")
)
posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX terminal or signals")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, *paths, code=0):
        assert main([*shlex.split(line), *map(str, paths)]) == code
        out, err = capsys.readouterr()
        assert not (out if code else err)
        return err if code else out

    return call


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_no_flags_prints_a_table_whose_seed_repeats_it(cli):
    table = cli("run")
    seed = int(re.search(r"seed (\d+)", table)[1])
    assert table == f"{ma.simulate(ma.UCBAIR(), UNIFORM, 1e6, replications=10, rng=seed)}\n"


@pytest.mark.parametrize("replications", [1, 3])
def test_json_is_strict_and_keeps_a_large_seed(cli, replications):
    seed = 2**127 + 1
    flags = f"--horizon 1e3 --seed {seed} --replications {replications} --threads 2 --json"
    document = strict(cli(f"run --beta 2 --best-mean 0.5 {flags}"))
    reservoir = ma.PowerReservoir(2, 0.5)
    result = ma.simulate(ma.UCBAIR(), reservoir, 1000, replications=replications, rng=seed)
    assert (document["horizon"], document["seed"]) == (1000, str(seed))
    assert document["mean_regret"] == pytest.approx(result.regret[:, -1].mean())
    assert (document["results"][0]["regret"]["low"][-1] is None) == (replications == 1)


@pytest.mark.parametrize("kind", BUILT_IN)
def test_every_policy_runs_by_any_spelling(cli, kind):
    needed = {ma.UCBV: ":arms=3", ma.IndexPolicy: ":formula=mean"}
    name = "-".join(kind.__name__).swapcase() + needed.get(kind, "")
    document = strict(cli(f"run --policy {name} --horizon 300 --replications 1 --seed 1 --json"))
    assert document["results"][0]["policy"]["name"] == kind.__name__


def test_policies_with_settings_are_compared(cli):
    policies = {
        "UCBV arms=5 exploration=log": ma.UCBV(arms=5, exploration="log"),
        "UCBAIR best_mean=0.9 exploration=[1, 2]": ma.UCBAIR(best_mean=0.9, exploration=[1, 2]),
        "IMOSS held=true": ma.IMOSS(held=True),
    }
    table = cli(
        "run --policy ucb-v:arms=5,exploration=log"
        " --policy 'UCBAIR(best-mean=.9, exploration=[1,2])' --policy imoss:held=True"
        " --horizon 500 --seed 2 --checkpoints 10,1e2 --keep-arms --out a.npz"
    )
    options = {"replications": 10, "rng": 2, "checkpoints": [10, 100], "keep_arms": True}
    expected = ma.compare(policies, UNIFORM, 500, **options)
    assert_same(ma.load("a.npz"), expected)
    assert table == cli("show a.npz") == f"{expected}\n"


@pytest.mark.parametrize(
    ("flags", "path", "reservoir"),
    [
        ("--beta 2 --concentration 3", [], ma.PowerReservoir(2, rewards=ma.Beta(3))),
        (
            "--distribution uniform:scale=0.5 --beta 1 --tail-constant 2 --best-mean 0.6",
            [],
            ma.DistributionReservoir(stats.uniform(scale=0.5), 1, 2, 0.6),
        ),
        (
            "--counts 'Unfunny=-1,somewhat funny=0,funny=1' --min-count 1e1"
            " --reward-range -2,2 --table",
            [RATINGS],
            ma.TableReservoir.from_counts(
                RATINGS,
                {"Unfunny": -1, "somewhat funny": 0, "funny": 1},
                min_count=10,
                reward_range=(-2, 2),
            ),
        ),
        (
            "--successes clicks --trials views --arm headline --where day=1 --where day=2 --table",
            [CLICKS],
            ma.TableReservoir.from_rates(
                CLICKS, "clicks", "views", arm="headline", where={"day": [1, 2]}
            ),
        ),
        (
            "--arm server --reward ms --where region=north --minimize --table",
            [LATENCIES],
            ma.TableReservoir.from_log(
                LATENCIES, "server", "ms", where={"region": "north"}, maximize=False
            ),
        ),
    ],
)
def test_every_kind_of_reservoir(cli, flags, path, reservoir):
    cli(f"run --policy kl-air --horizon 200 --seed 1 --out a.npz {flags}", *path)
    expected = ma.simulate(ma.KLAIR(), reservoir, 200, replications=10, rng=1)
    assert_same(ma.load("a.npz"), expected)
    assert ma.load("a.npz").metadata == expected.metadata


def test_the_flags_are_the_keys_of_a_study_file():
    assert vars(ReservoirFlags()).keys() == RESERVOIR_KEYS.keys()


def test_the_captions(cli):
    flags = "--counts unfunny=1,somewhat_funny=2,funny=3 --beta 1 --horizon 1e8 --replications 8"
    table = cli(f"run {flags} --seed 1 --table", public_file("captions-651.csv"))
    assert "9,250 rows, 0 left out, rewards 1 to 3, best mean 1.771552" in table
    first_rounds, regret = table.splitlines()[6].split()[:2]
    # At first arms are as good as random, and the table's mean is 1.285177.
    assert float(regret) / int(first_rounds) == pytest.approx(1.771552 - 1.285177, rel=0.15)


def test_show_prints_csv(cli):
    path = FIXTURES / "comparison-v1.npz"
    results = ma.load(path)
    raw = pd.read_csv(io.StringIO(cli("show --raw", path)))
    pd.testing.assert_frame_equal(raw, results.to_frame(), check_dtype=False)
    *_, last = csv.DictReader(io.StringIO(cli("show --csv", path)))
    means = raw[raw.time == 100].groupby("policy").regret.mean()
    assert float(last["difference_mean"]) == pytest.approx(means["three"] - means["two"])
    assert strict(cli("show --json", path))["mean_regret"] == pytest.approx(means["two"])


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_figures(cli, tmp_path, name, start):
    cli(f"run --horizon 100 --seed 1 --out a.npz --plot {name} --metric arms")
    cli(f"plot a.npz --out b{name} --metric simple-regret --title '$\\x$'")
    for file in (name, f"b{name}"):
        assert (tmp_path / file).read_bytes().startswith(start)


def test_flags_replace_a_studys_values(cli):
    flags = "--out out --replications 2 --horizon 50 --seed 9 --json"
    document = strict(cli(f"run {flags}", FIXTURES / "study-v1.toml"))
    assert (document["replications"], document["times"], document["seed"]) == (2, [10, 50], "9")
    assert [entry["name"] for entry in document["results"]] == ["UCBV arms=2", "UCBV arms=4"]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("walk", 2, "walk"),
        ("run --horizn 5", 2, "--horizn"),
        ("run --horizon many", 2, "--horizon"),
        ("show", 2, "FILE|file"),
        ("run --horizon 1.5", 1, "horizon must be a whole number"),
        ("run --beta nan", 1, "--beta must be a finite"),
        ("run --seed 1e30", 1, "--seed must be a whole number"),
        ("run --threads 0", 1, "threads must be at least 1"),
        ("run --checkpoints ''", 1, "checkpoints must be a number"),
        ("run --horizon 1e15 --beta 9", 1, "GB of memory"),
        ("run --replications 1e15", 1, "GB of memory"),
        ("run --policy ucb", 1, "one of KLAIR, IMOSS, .*UCBAIR, UCBF, UCBV.*, not"),
        ("run --policy ucb-v", 1, "setting arms"),
        ("run --policy ucb-v:5", 1, "setting=value"),
        ("run --policy ucb-v:arm=5", 1, "did you mean arms"),
        ("run --policy ucb-v:arms=5,arms=6", 1, "twice"),
        ("run --policy ucbf --policy UCB-F", 1, "twice"),
        ("run --distribution uniform", 1, "needs beta.*--beta"),
        ("run --counts a=1", 1, "needs --table"),
        ("run --table a.csv", 1, "--table needs --counts"),
        ("run --table a.csv --counts a=1 --best-mean 1", 1, "takes no --best-mean"),
        ("run --table a.csv --counts a", 1, "COLUMN=REWARD"),
        ("run --table a.csv --counts a=1,a=2", 1, "twice"),
        ("run --table a.csv --counts a=1 --where b", 1, "COLUMN=VALUE"),
        ("run --table '[red]\x1b\n.csv' --counts a=1", 1, r"\[red\]\\x1b\\n.csv: "),
        ("run --horizon 1e15 --out absent/a.npz", 1, "absent.a.npz: cannot write"),
        ("run --horizon 1e15 --out data.csv", 1, "must be a .npz"),
        ("run --horizon 1e15 --plot a.gif", 1, "png, svg, pdf"),
        ("run --horizon 1e15 --plot a.png --metric joy", 1, "metric must be"),
        ("run study.toml", 1, "needs --out"),
        ("run study.toml --out out --beta 1", 1, "--beta cannot go with a study"),
        ("run study.toml --out out", 1, "study.toml: No such file"),
        ("run --scheduler tcp://127.0.0.1:port", 1, "--scheduler must be like"),
        ("run --scheduler tpc://127.0.0.1:0", 1, "--scheduler must be like"),
        ("show .", 1, "not a file"),
        ("show a.npz --csv --json", 1, "cannot go with"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing(cli, tmp_path, line, code, message):
    assert re.fullmatch(f"manyarms: .*({message}).*\n", cli(line, code=code))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "module", "extra"),
    [("--plot a.png", "matplotlib", "plot"), ("--scheduler 127.0.0.1:0", "distributed", "cluster")],
)
def test_a_missing_extra_is_found_before_the_work(cli, monkeypatch, flags, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"manyarms[{extra}]" in cli(f"run --horizon 1e15 {flags}", code=1)


@posix
def test_a_terminal_gets_a_bar_within_one_replication_and_ctrl_c_ends_it():
    ours, theirs = os.openpty()
    flags = ["--policy", "ucb-air", "--best-mean", 0.5, "--horizon", "1e12", "--replications", 1]
    with command("run", *flags, stderr=theirs) as run, open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
        os.close(theirs)
        seen = b""
        while len(set(re.findall(rb"\d+\.\d%", seen))) < 2:
            seen += terminal.read(4096)
        run.send_signal(signal.SIGINT)
        while b"manyarms: interrupted" not in seen:
            seen += terminal.read(4096)
        assert (run.wait(30), run.stdout.read()) == (130, "")
    assert b"Traceback" not in seen


def test_a_closed_pipe_is_quiet_and_the_result_is_saved(tmp_path):
    with command("run", "--horizon", 100, "--out", tmp_path / "a.npz") as run:
        run.stdout.close()
        assert (run.stderr.read(), run.wait(30)) == ("", 141)
    assert ma.load(tmp_path / "a.npz").horizon == 100
