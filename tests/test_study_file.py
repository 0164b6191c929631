"""Reading study files."""

import shutil
import sys

import pytest
from scipy import stats
from study_support import EXAMPLES, FIXTURES

import manyarms as ma
from manyarms._util.errors import Problems
from manyarms.study.file import MAX_BYTES, read_study

AIR = '{policy = "ucb-air", growth = 0.5}'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("studies") / "examples")


def read(folder, top="horizon = 100", policies=AIR, reservoirs="{beta = 1}"):
    text = f"{top}\npolicies = [{policies}]\nreservoirs = [{reservoirs}]\n"
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return read_study(folder / "study.toml", {})


def reservoirs(study):
    return {name: point.made for name, point in study.reservoirs.items()}


def policies(study):
    return {name: point.made for name, point in study.policies.items()}


def test_lists_span_a_grid(folder):
    study = read(
        folder,
        policies='{policy = "ucb_v", arms = 1e1, exploration = ["log", [1, 2]]},'
        '{name = "F", policy = "UCBF", beta = 1, growth = [0.25]}',
        reservoirs="{beta = [1, 2], best_mean = [0.5, 1], concentration = 4}",
    )
    assert policies(study) == {
        "UCBV arms=10 exploration=log": ma.UCBV(arms=10, exploration="log"),
        "UCBV arms=10 exploration=[1.0, 2.0]": ma.UCBV(arms=10, exploration=[1, 2]),
        "F growth=0.25": ma.UCBF(beta=1, growth=0.25),
    }
    assert reservoirs(study) == {
        f"beta={beta} best_mean={best} concentration=4": ma.PowerReservoir(beta, best, ma.Beta(4))
        for beta in (1, 2)
        for best in (0.5, 1)
    }


def test_a_list_of_policies_shares_its_settings(folder):
    study = read(folder, policies='{policy = ["klair", "imoss"], growth = 0.25}')
    assert list(policies(study).values()) == [ma.KLAIR(growth=0.25), ma.IMOSS(growth=0.25)]


def test_tables_are_found_beside_the_file_with_all_their_options(folder):
    ratings, clicks, latency = reservoirs(read_study(folder / "tables.toml", {})).values()
    assert (len(ratings), ratings.left_out, ratings.best_mean) == (7, 1, pytest.approx(2.05))
    assert clicks.means == pytest.approx([0.05, 0.12, 0.02, 0.08, 0.04])
    assert latency.means.tolist() == [40, 70, 85, 115]
    assert (latency.best_mean, latency.reward_range) == (40, (0, 200))


def test_a_pair_is_one_range_and_pairs_are_a_grid(folder):
    log = 'table = "made-up-latencies.csv", arm = "server", reward = "ms"'
    study = read(folder, reservoirs=f"{{{log}, reward_range = [[0, 200], [0, 400]]}}")
    assert [each.reward_range for each in reservoirs(study).values()] == [(0, 200), (0, 400)]


def test_a_distribution_by_name(folder):
    keys = 'distribution = "beta(1, 2, scale=0.9)", beta = 2, tail_constant = 3, concentration = 5'
    (reservoir,) = reservoirs(read(folder, reservoirs=f"{{{keys}}}")).values()
    expected = ma.DistributionReservoir(stats.beta(1, 2, scale=0.9), 2, 3, rewards=ma.Beta(5))
    assert reservoir.describe() == expected.describe()


def test_all_problems_are_reported_with_their_paths(folder):
    with pytest.raises(Problems) as caught:
        read(
            folder,
            'horizon = 100\nreplication = 5\nseed = 1.5\ncheckpoints = [200]\nfigures = "gif"',
            '{policy = "ucb-v", arms = [3, 0, true], exploraton = 1}, {policy = "ucb"}, {},'
            '{policy = "ucb-v"}, {policy = "cbt"}',
            '{beta = nan, best_mean = 2}, {table = "absent.csv", counts = {a = 1}},'
            "{beta = 1, minimize = true}, {beta = []}, {beta = 1, best_mean = 0.5}",
        )
    lines = [line.split(": ", 2) for line in str(caught.value).splitlines()]
    problems = {where: what for _, where, what in lines}
    expected = {
        "replication": "did you mean replications?",
        "seed": "whole number",
        "checkpoints": "past the horizon",
        "figures": "png, svg, pdf",
        "policies[0].arms[1]": "at least 1",
        "policies[0].arms[2]": "must be a number",
        "policies[0].exploraton": "did you mean exploration?",
        "policies[1].policy": "must be one of",
        "policies[2].policy": "missing",
        "policies[3] on reservoirs[4]": "needs a value for its setting arms",
        "policies[4] on reservoirs[4]": "CBT",
        "reservoirs[0].beta": "finite",
        "reservoirs[0].best_mean": "at most 1",
        "reservoirs[1]": "absent.csv",
        "reservoirs[2]": "takes no minimize",
        "reservoirs[3].beta": "empty",
    }
    assert problems.keys() == expected.keys()
    for where, words in expected.items():
        assert words in problems[where]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"top": ""}, "horizon: this key is missing"),
        ({"top": "horizon = = 1"}, "line 1"),
        ({"top": "horizon = 1\nversion = 2"}, "upgrade"),
        ({"top": "#" * MAX_BYTES}, "limit of 100,000 bytes"),
        ({"top": "a = " + "[" * 5000}, "nested too deeply"),
        ({"top": "a . 'b'.\"c\"." * 20 + "a = 1"}, "nested too deeply"),
        ({"top": "seed = 1\nhorizon =\xa01"}, r"line 2.* in 'horizon =\\xa01'"),
        ({"policies": ""}, "one or more"),
        ({"policies": f"{AIR}, {AIR}"}, "also called"),
        ({"reservoirs": "{beta = [1, 1.0]}"}, "also called"),
        (
            {"reservoirs": f"{{beta = {[*range(1, 999)]}, concentration = {[*range(1, 999)]}}}"},
            "996,004",
        ),
        ({"reservoirs": '{table = "a.csv"}'}, "table needs counts; or"),
        ({"reservoirs": '{distribution = "describe(1)"}'}, "not a continuous one"),
        ({"reservoirs": '{distribution = "beta(1)"}'}, r"must be beta\(a, b, loc"),
        ({"reservoirs": '{distribution = "norm"}'}, "truncate or rescale"),
        ({"reservoirs": '{"\\u001b[2J" = 1}'}, r"\\x1b"),
    ],
)
def test_refusals(folder, parts, message):
    with pytest.raises(Problems, match=message):
        read(folder, **parts)


def test_missing_extras_are_among_the_problems(folder, monkeypatch):
    for module in ("matplotlib", "scipy"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Problems, match=r"(?s)manyarms\[plot\].*pip install scipy"):
        read(folder, reservoirs='{distribution = "uniform"}')
    assert read(folder, "horizon = 1\nfigures = []").figures == []


def test_a_file_from_notepad(folder):
    text = (FIXTURES / "study-v1.toml").read_text()
    path = folder / "notepad.toml"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_study(path, {}).seed == 2**128 - 1
    path.write_text(text, encoding="utf-16")
    with pytest.raises(Problems, match="save the file as UTF-8"):
        read_study(path, {})
