"""`save` and `load`."""

import errno
import os
import zipfile

import numpy as np
import pytest
from scipy import stats
from study_support import (
    AWKWARD_NAMES,
    SAMPLE,
    UNIFORM,
    Alternate,
    assert_same,
    rewritten,
)

import manyarms as ma
from manyarms.policies import BUILT_IN


@pytest.mark.parametrize("kind", BUILT_IN)
def test_a_loaded_result_repeats_its_run(kind, tmp_path):
    needed = {
        ma.UCBV: {"arms": 4, "exploration": np.log},
        ma.IndexPolicy: {"formula": "mean + c / pulls", "c": 2},
    }
    result = ma.simulate(
        kind(**needed.get(kind, {})), UNIFORM, 500, replications=2, keep_arms=True, rng=2**128
    )
    result.save(tmp_path / "no suffix")
    back = ma.load(tmp_path / "no suffix")
    assert_same(back, result)
    assert (back.policy, back.metadata, str(back)) == (result.policy, result.metadata, str(result))
    options = {"checkpoints": back.times, "replications": back.replications, "keep_arms": True}
    again = ma.simulate(back.policy, back.reservoir, back.horizon, rng=back.seed, **options)
    assert_same(again, result)


def test_stopping_rounds_and_beta_rewards_come_back(tmp_path):
    reservoir = ma.PowerReservoir(0.5, 0.9, ma.Beta(3))
    result = ma.simulate(ma.KLLUCB(quantile=0.5, tolerance=0.3), reservoir, 1e5, rng=1)
    result.save(tmp_path / "a.npz")
    back = ma.load(tmp_path / "a.npz")
    assert back.stopped[0] == result.stopped[0] > 0
    assert (back.reservoir, back.final_arms) == (reservoir, None)


@pytest.mark.parametrize(
    "reservoir",
    [
        ma.DistributionReservoir(stats.beta(2, 3)),
        ma.TableReservoir.from_log({"a": [1, 2, 2], "x": [-5, 3, 4]}, "a", "x", maximize=False),
    ],
)
def test_what_is_the_users_own_is_described(reservoir, tmp_path):
    policies = dict.fromkeys(AWKWARD_NAMES, Alternate(2))
    results = ma.compare(policies, reservoir, 20, keep_arms=True, rng=1)
    results.save(tmp_path / "a.npz")
    back = ma.load(tmp_path / "a.npz")
    assert_same(back, results)
    assert (back["_x"].policy, back["_x"].reservoir) == (None, None)
    assert back["_x"].metadata["reservoir"] == reservoir.describe()
    assert str(back["_x"]) == str(results["_x"])


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "a.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*a\.npz"):
        ma.load(SAMPLE).save(path)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda h, a: h.update(version=3), "version 3.*upgrade"),
        (lambda h, a: h.update(format="other"), "not a manyarms result"),
        (lambda h, a: h.update(kind="result"), "2 results"),
        (lambda h, a: h["results"][1].update(name="two"), "one name"),
        (lambda h, a: h["results"][1]["metadata"].update(seed="9"), "cannot be paired.*seed"),
        (lambda h, a: a.pop("1/means"), "1/means"),
        (lambda h, a: a.update({"0/regret": a["0/regret"][:1]}), "regret has the wrong"),
        (lambda h, a: a.update({"0/regret": a["0/regret"] * np.nan}), "impossible"),
        (lambda h, a: a.update({"0/regret": a["0/regret"] * 1e300}), "impossible"),
        (lambda h, a: a.update({"0/times": a["0/times"][::-1]}), "must rise"),
        (lambda h, a: a.update({"0/arms": a["0/arms"].astype(object)}), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(edit, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        ma.load(rewritten(tmp_path / "a.npz", edit))


def test_a_policy_that_this_version_lacks_is_described(tmp_path):
    def edit(header, _):
        header["results"][0]["metadata"]["policy"]["name"] = "Later"

    result = ma.load(rewritten(tmp_path / "a.npz", edit))["two"]
    assert result.policy is None
    assert "Later(" in str(result)


def test_a_file_that_unpacks_past_memory_is_refused_unread(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", metadata=np.zeros(10**6))
    monkeypatch.setattr("manyarms._util.memory.available", lambda: 10**6)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(MemoryError, match="unpacking"):
        ma.load(tmp_path / "a.npz")


def test_json_counts_for_the_memory_that_it_takes_once_parsed(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", metadata=b"[" + b"[]," * 10**5)
    monkeypatch.setattr("manyarms._util.memory.available", lambda: 5 * 10**6)
    with pytest.raises(MemoryError, match="unpacking"):
        ma.load(tmp_path / "a.npz")


def test_only_numpys_own_compression_is_unpacked(tmp_path):
    def repacked(method):
        with zipfile.ZipFile(SAMPLE) as old, zipfile.ZipFile(tmp_path / "a", "w", method) as new:
            for name in old.namelist():
                new.writestr(name, old.read(name))
        return ma.load(tmp_path / "a")

    assert_same(repacked(zipfile.ZIP_DEFLATED), ma.load(SAMPLE))
    with pytest.raises(ValueError, match="compressed in a way"):
        repacked(zipfile.ZIP_BZIP2)
