"""What 0.1.0 (version 1) and 0.2.0 (version 2) wrote opens whole. Live searches have their own."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from study_support import FIXTURES, UNIFORM

import manyarms as ma
from manyarms.cli import main


def assert_holds(new, old):
    """All the keys and values of some JSON, to which a release may have added keys."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == (pytest.approx(old, rel=1e-12) if isinstance(old, float) else old)


def assert_is_all_of(outcome, path):
    """Against the file as NumPy alone reads it."""
    with np.load(path) as archive:
        stored = dict(archive)
    header = json.loads(stored.pop("metadata").item())
    assert type(outcome).__name__.lower() == header["kind"]
    arrays, entries = {}, zip(outcome.by_name().items(), header["results"], strict=True)
    for number, ((name, result), entry) in enumerate(entries):
        assert entry["metadata"]["package_version"] == f"0.{header['version']}.0"
        assert header["kind"] == "result" or name == entry["name"]
        assert_holds(result.metadata, entry["metadata"])
        own = {"times": result.times, **result.columns}
        if result.final_arms:
            own |= zip(ma.Arms._fields, np.hstack(result.final_arms), strict=True)
            own["sizes"] = [len(arms.pulls) for arms in result.final_arms]
        arrays |= {f"{number}/{key}": values for key, values in own.items()}
    np.testing.assert_equal(arrays, stored)


@pytest.mark.parametrize(
    "path",
    sorted([*FIXTURES.glob("*-v[12].npz"), *FIXTURES.glob("*-v[12]/**/*.npz")]),
    ids=lambda path: path.relative_to(FIXTURES).as_posix(),
)
def test_a_result_file_gives_every_array_and_setting(path):
    assert_is_all_of(ma.load(path), path)


def test_policies_and_reservoirs_are_rebuilt():
    first = ma.load(FIXTURES / "result-v1.npz")
    assert (first.policy, first.reservoir, first.seed) == (ma.UCBV(arms=3), UNIFORM, 1)
    second = ma.load(FIXTURES / "comparison-v2.npz")["formula"]
    assert second.reservoir == ma.FiniteReservoir([0.5, 0, -1], rewards=ma.Gaussian(2))
    again = ma.simulate(second.policy, second.reservoir, 100, replications=2, rng=second.seed)
    assert again.regret[:, -1].tolist() == second.regret[:, -1].tolist()
    across = ma.load(FIXTURES / "study-v2" / "1-uniform.npz")["UCBF growth=0.25"]
    assert (across.across_horizons, across.settings) == (True, {"growth": 0.25})


@pytest.mark.parametrize("version", [1, 2])
def test_a_study_gives_its_results_and_its_summary_again(version, tmp_path, ran):
    old = FIXTURES / f"study-v{version}"
    out = shutil.copytree(old, tmp_path / "out")
    for name in "1-uniform.npz", "summary.csv":
        (out / name).unlink()
    results = ma.run_study(old.with_suffix(".toml"), out)["uniform"]
    assert ran == []
    assert_is_all_of(results, old / "1-uniform.npz")
    # The intervals now allow for skew.
    summary = pd.read_csv(old / "summary.csv").filter(regex="(?<!_low)(?<!_high)$")
    pd.testing.assert_frame_equal(pd.read_csv(out / "summary.csv")[list(summary)], summary)


@pytest.mark.parametrize("version", [1, 2])
def test_json_keeps_every_key_and_value(version, capsys):
    path = FIXTURES / f"comparison-v{version}.npz"
    assert not main(["show", str(path), "--json"])
    old = json.loads(path.with_suffix(".json").read_text())
    assert_holds(json.loads(capsys.readouterr().out), old)
