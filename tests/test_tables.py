"""What a TableReservoir is, and what its options do."""

import copy
import hashlib
import json
import pickle
import struct
import subprocess
import sys
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from study_support import public_file

from manyarms.reservoirs.table import TableReservoir
from manyarms.tables import pooling
from manyarms.tables.outcomes import Outcomes

STARS = {"bad": 1, "fair": 2, "good": 3}
RATINGS = {"id": list("abcd"), "good": [1, 0, 5, 0], "bad": [6, 0, 1, 2], "fair": [3, 0, 2, 0]}


def ratings(**options):
    return TableReservoir.from_counts(RATINGS, STARS, **options)


def log(arms, rewards, **options):
    return TableReservoir.from_log({"arm": arms, "r": rewards}, "arm", "r", **options)


def test_counts_by_hand():
    table = ratings(arm="id")
    assert (len(table), table.names, table.left_out) == (3, ("a", "c", "d"), 1)
    assert table.outcomes.offsets.tolist() == [0, 3, 6, 7]
    assert table.outcomes.values.tolist() == [1, 2, 3, 1, 2, 3, 1]
    assert table.outcomes.counts.tolist() == [6, 3, 1, 1, 2, 5, 2]
    assert [array.dtype for array in table.outcomes] == [np.int64, np.float64, np.int64]
    assert table.means.tolist() == [1.5, 2.5, 1]
    assert table.observations.tolist() == [10, 8, 2]
    assert (table.best_mean, table.reward_range, table.binary) == (2.5, (1, 3), False)


def test_columns_with_one_reward_merge():
    table = TableReservoir.from_counts(RATINGS, {"bad": 0, "fair": 1, "good": 1})
    assert table.outcomes.counts.tolist() == [6, 4, 1, 7, 2]
    assert table.binary
    assert table.names is None


def test_min_count_applies_after_pooling():
    days = {"ad": list("abac"), "won": [1, 2, 3, 0], "shown": [4, 5, 4, 0]}
    table = TableReservoir.from_rates(days, "won", "shown", arm="ad", min_count=6)
    assert (table.names, table.means.tolist(), table.left_out) == (("a",), [0.5], 2)
    with pytest.raises(ValueError, match="min_count=9 observations; the most is 8"):
        TableReservoir.from_rates(days, "won", "shown", arm="ad", min_count=9)


def test_the_three_shapes_agree():
    rates = TableReservoir.from_rates({"s": [1, 2], "n": [3, 2]}, "s", "n")
    counts = TableReservoir.from_counts({"y": [1, 2], "n": [2, 0]}, {"y": 1, "n": 0})
    pulls = log(list("zazaz"), [-0.0, True, 1, "TRUE", "0"])
    assert rates == counts == pulls
    assert len({rates, counts, pulls}) == 1
    assert rates != TableReservoir.from_rates({"s": [2, 1], "n": [2, 3]}, "s", "n")
    assert rates != TableReservoir.from_rates({"s": [1, 2], "n": [3, 2]}, "s", "n", beta=1)


def test_digest_follows_its_written_definition():
    content = struct.pack("<q2q2d2q", 1, 0, 2, 0.5, 4.0, 2, 1)
    assert log(["a", "a", "a"], [4, 0.5, 0.5]).digest == hashlib.sha256(content).hexdigest()


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("pqr"), st.floats(-1e150, 1e150)), min_size=1))
def test_log_against_exact_arithmetic(pulls):
    pulls = pulls * 2  # No arm has a single row, which might pass for a total.
    seen = defaultdict(Counter)
    for arm, reward in pulls:
        seen[arm][reward] += 1
    table = log(*zip(*pulls, strict=True), reward_range=(-1e150, 1e150))
    offsets, values, counts = table.outcomes
    assert table.names == tuple(seen)
    for tally, mean, (a, b) in zip(seen.values(), table.means, pairwise(offsets), strict=True):
        assert list(zip(values[a:b], counts[a:b], strict=True)) == sorted(tally.items())
        exact = sum(Fraction(x) * n for x, n in tally.items()) / tally.total()
        assert mean == pytest.approx(float(exact), abs=1e-14 * max(map(abs, tally)) + 1e-320)
        assert table.reward_range[0] <= min(tally) <= mean <= max(tally) <= table.reward_range[1]


def test_mean_stays_within_the_values():
    assert 0.1 * 3 / 3 > 0.1
    assert log(["a"] * 3, [0.1] * 3).means[0] == 0.1


@pytest.mark.parametrize(
    ("value", "span"), [(0, (0, 1)), (0.3, (0, 1)), (7, (0, 7)), (-2, (-2, 0))]
)
def test_range_of_equal_rewards(value, span):
    assert log(["a", "b"], [value, value]).reward_range == span


def test_explicit_range():
    assert log(["a", "b"], [3, 5], reward_range=(0, 10)).reward_range == (0, 10)
    with pytest.raises(ValueError, match="row 2, column 'r': 5 is outside reward_range"):
        log(["a", "b"], [3, 5], reward_range=(0, 4))


@pytest.mark.parametrize(
    "sentinels", [[2**32 - 1], [2**63 - 1], [-(2**31)], [2**32 - 1] * 9, [2**32 - 1, 2**31 - 1]]
)
def test_a_sentinel_is_refused_with_a_remedy_that_works(sentinels):
    arms, rewards = [*"aabbc", *"c" * len(sentinels)], [50, 52, 80, 82, 60, *sentinels]
    message = r"row 6, column 'r': .* pass reward_range=\(50.0, 82.0\) and skip_invalid=True"
    with pytest.raises(ValueError, match=message):
        log(arms, rewards, maximize=False, skip_invalid=True)
    assert log(arms, rewards, reward_range=(50, 82), skip_invalid=True).means.tolist() == [
        51,
        81,
        60,
    ]
    assert len(log(arms, rewards, reward_range=(-1e19, 1e19))) == 3
    assert log([*arms[:5], "d"], rewards[:6], min_count=2).reward_range == (50, 82)


def test_a_sentinel_in_a_large_log_in_tiny_units_or_in_a_column():
    rewards = np.random.default_rng(1).lognormal(4, 1, 10**5)
    rewards[77_777] = 2**32 - 1
    with pytest.raises(ValueError, match="row 77778, column 'r': 4294967295 is so far"):
        log(np.arange(10**5) % 9, rewards)
    with pytest.raises(ValueError, match="row 2, column 'r': -1 is so far"):
        log(list("abab"), [1e-10, -1, 3e-10, 2e-10])
    with pytest.raises(ValueError, match="row 2, column 'b': 4294967295 is so far"):
        TableReservoir.from_columns({"a": [50, 52, 51], "b": [80, 2**32 - 1, 81]})


@pytest.mark.parametrize(
    "rewards",
    [10.0 ** np.arange(-9, 9), [0, 1e-17, 1], [0, 2**32], [3, 3 + 1e-15, 50], [5, 6, 900]],
)
def test_rewards_of_many_sizes_are_not_sentinels(rewards):
    assert log(["a"] * len(rewards), rewards).reward_range == (min(rewards), max(rewards))


@pytest.mark.parametrize("twin", [None, "item 7", "item  7", "7 item 19999"])
def test_a_table_of_many_arms_pools_only_equal_labels(twin):
    arms = [f"item {k}" for k in range(20_000)] + [twin or ""]
    table = log(arms, np.arange(20_001))
    assert table.names[:20_000] == tuple(arms[:-1])
    assert len(table) == 20_000 + (twin == "7 item 19999")
    assert table.means[7] == (10_003.5 if twin in ("item 7", "item  7") else 7)


def test_losses_and_share_within():
    gaps = np.array([0, 0.1, 0.25, 0.26, 0.5, 0.6, 0.75, 0.8])
    assert (3 * ratings().share_within(gaps)).tolist() == [0, 1, 1, 1, 1, 2, 2, 3]
    losses = ratings(maximize=False)
    assert losses.best_mean == 1
    assert (3 * losses.share_within(gaps)).tolist() == [0, 1, 1, 2, 2, 2, 2, 3]


@pytest.mark.parametrize(
    ("where", "names"),
    [
        ({"budget": 50000}, "abc"),
        ({"Budget": "50000.0"}, "abc"),
        ({"budget": [0.5, "none"]}, "de"),
        ({"budget": np.int64(50000), "ok": True}, "ac"),
        ({"budget": None}, "f"),
    ],
)
def test_where(where, names):
    runs = {
        "arm": list("abcdef"),
        "r": [1] * 6,
        "budget": ["50000", "50000.0", 5e4, "0,50", "none", ""],
        "ok": [True, "false", "TRUE", True, True, True],
    }
    assert TableReservoir.from_log(runs, "arm", "r", where=where).names == tuple(names)


def test_where_skips_the_faults_of_other_rows_but_not_its_own_doubts():
    runs = {"arm": list("abc"), "r": [1, "crashed", 2], "n": ["2000", "7", "2,000"]}
    assert TableReservoir.from_log(runs, "arm", "r", where={"n": "2,000"}).names == ("c",)
    with pytest.raises(ValueError, match="row 3, column 'n': '2,000' may or may not match"):
        TableReservoir.from_log(runs, "arm", "r", where={"n": 2000})
    with pytest.raises(ValueError, match="no row has n = 5; the first has '2000'"):
        TableReservoir.from_log(runs, "arm", "r", where={"n": 5})


def test_labels():
    arms = [14, "14.0", " 14", "014", "e\u0301", "é", "É", "ａ\xa0b", "a b", "1.10", "1.1"]
    assert log(arms, [0] * 11).names == ("14", "014", "é", "É", "a b", "1.10", "1.1")


def test_arms_pool_across_blocks():
    rows = 2 * pooling.PART + 2
    table = log(np.arange(rows) % 2, np.arange(rows))
    assert table.means.tolist() == [rows / 2 - 1, rows / 2]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 0))])
def test_immutable_and_so_are_its_copies(clone):
    table = ratings(arm="id", beta=2)
    twin = clone(table)
    assert (twin, twin.names, twin.describe()) == (table, table.names, table.describe())
    for one in table, twin:
        assert not any(x.flags.writeable for x in (*one.outcomes, one.means, one.observations))
        with pytest.raises(AttributeError):
            one.beta = 1
    table.describe()["source"]["counts"].clear()
    assert table.describe()["source"]["counts"] == STARS


def test_describe_and_repr(tmp_path):
    path = tmp_path / "ads.csv"
    path.write_text("s,n,day\n1,4,1\n0,0,1\n3,4,2\n")
    table = TableReservoir.from_rates(path, "s", "n", where={"day": np.int64(1)}, beta=0.5)
    assert json.loads(json.dumps(table.describe())) == {
        **{"kind": "table", "rows": 1, "left_out": 1, "digest": table.digest, "best_mean": 0.25},
        **{"reward_range": [0, 1], "maximize": True, "beta": 0.5, "tail_constant": None},
        "source": {
            **{"file": "ads.csv", "reader": "rates", "successes": "s", "trials": "n"},
            **{"arm": None, "where": {"day": ["1"]}, "min_count": 1},
            **{"encoding": "utf-8", "skipped": {"where": 1}, "best_observations": 4},
        },
    }
    assert repr(table) == (
        "<TableReservoir from 'ads.csv': 1 row, 1 left out, 4 observations, rewards 0 to 1, "
        "best mean 0.25 from 4 observations, beta 0.5, read as utf-8, skipped (where: 1)>"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"counts": {}}, "counts must name"),
        ({"counts": ["bad"]}, "counts must map"),
        ({"counts": {1: 1}}, "counts must name a column by a string"),
        ({"counts": {"bad": float("nan")}}, r"counts\['bad'\]"),
        ({"counts": {"bad": 1, "BAD": 2}}, "counts names the column 'BAD'"),
        ({"arm": "bad"}, "arm names the column 'bad'"),
        ({"min_count": 0}, "min_count"),
        ({"where": "id=a"}, "where must map"),
        ({"where": {"id": []}}, r"where\['id'\]"),
        ({"reward_range": (0, 2)}, "reward_range .* must hold the rewards, 1 to 3"),
        ({"reward_range": (3, 1)}, "reward_range"),
        ({"maximize": "no"}, "maximize"),
        ({"beta": 0}, "beta"),
        ({"tail_constant": -1}, "tail_constant"),
        ({"min_cuont": 2}, "unknown option 'min_cuont'; did you mean min_count"),
        ({"header": False}, "with header=False, counts is a position from 0"),
        ({"arm": []}, "arm must be"),
        ({"sep": ""}, "sep"),
        ({"decimal": ";"}, "decimal"),
        ({"encoding": "hex"}, "encoding"),
        ({"skip_invalid": 1}, "skip_invalid"),
        ({"totals": "Total"}, "totals"),
    ],
)
def test_bad_arguments_are_refused_before_the_file_is_opened(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TableReservoir.from_counts("no such file.csv", **{"counts": STARS, **options})


@pytest.mark.parametrize(
    "arrays",
    [
        ([0], [0.0], [1]),
        ([0, 2], [0.0], [1]),
        ([0, 0, 1], [0.0], [1]),
        ([0, 2], [1.0, 0.0], [1, 1]),
        ([0, 1], [np.nan], [1]),
        ([0, 1], [2.0], [1]),
        ([0, 1], [0.0], [0]),
    ],
)
def test_constructor_refuses_broken_outcomes(arrays):
    with pytest.raises(ValueError, match="outcomes"):
        TableReservoir(Outcomes(*map(np.array, arrays)), reward_range=(0, 1))


def test_import_is_cheap():
    code = "import sys, manyarms.reservoirs.table; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "manyarms.tables.outcomes" in modules
    assert not modules & {"pandas", "pyarrow", "chardet"}


FUNNY = {"counts": {"unfunny": 1, "somewhat_funny": 2, "funny": 3}}
SMILED = {"counts": {"unfunny": 0, "somewhat_funny": 1, "funny": 1}}
CLICKS = {"arm": "item_id", "reward": "click"}
RUNS = {"arm": "run_id", "reward": "performance", "where": {"budget": 50000}}


@pytest.mark.parametrize(
    ("file", "options", "rows", "mean", "best", "digest"),
    [
        ("captions-651.csv", FUNNY, 9250, 1.285177, 1.771552, "e9cb83028a"),
        ("captions-651.csv", SMILED, 9250, 0.228628, 0.502128, "3547c7ed8a"),
        ("captions-691.csv", FUNNY, 3660, 1.217110, 2.130083, "f9a9f9aa02"),
        ("open-bandit-men.csv", CLICKS, 34, 0.004589, 0.014706, "8f04c7b48a"),
        ("arlbench-cartpole-dqn.csv", RUNS, 256, 204.389520, 492.663280, "8c853e6f34"),
    ],
)
def test_public_data(file, options, rows, mean, best, digest):
    read = TableReservoir.from_counts if "counts" in options else TableReservoir.from_log
    table = read(public_file(file), **options)
    assert len(table) == rows
    assert table.digest.startswith(digest)  # as in 0.2.0, whose studies are keyed by it
    assert (table.means.mean(), table.best_mean) == pytest.approx((mean, best), abs=5e-7, rel=0)


def test_public_data_that_must_be_flattened():
    path = public_file("nas-bench-macro-cifar10.json")
    with pytest.raises(ValueError, match="to flatten a deeper document"):
        TableReservoir.from_log(path, "network", "test_acc")
    document = json.loads(path.read_text("utf-8"))
    table = TableReservoir.from_columns({name: arm["test_acc"] for name, arm in document.items()})
    assert len(table) == 6561
    assert (table.means.mean(), table.best_mean) == pytest.approx((90.246595, 93.126663), abs=5e-7)


def test_public_data_that_is_not_csv(tmp_path):
    path = public_file("captions-510-unquoted.csv")
    with pytest.raises(ValueError, match="line 7: expected 4 cells, found 5; put quotes"):
        TableReservoir.from_counts(path, **FUNNY)
    lines = path.read_text("utf-8").rstrip("\n").split("\n")
    cut = tmp_path / "cut.csv"
    cut.write_text("\n".join(",".join(line.split(",")[:3]) for line in lines))
    table = TableReservoir.from_counts(cut, **FUNNY)
    assert len(table) == 3905
    assert (table.means.mean(), table.best_mean) == pytest.approx((1.101537, 1.909091), abs=5e-7)
