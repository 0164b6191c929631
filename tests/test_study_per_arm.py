"""A study whose horizon is in proportion to each reservoir's arms."""

import json

import pytest
from matplotlib.figure import Figure
from study_support import assert_same, contents

import manyarms as ma
from manyarms.results.exports import as_json

LISTS = [[0.9, 0.1], [0.9] + [0.1] * 9]
STUDY = {
    "horizon_per_arm": 7.5,
    "checkpoints": 3,
    "replications": 3,
    "seed": 1,
    "figures": [],
    "policies": [ma.MOSS()],
    "reservoirs": {"means": LISTS},
}


def test_each_reservoir_runs_to_its_own_horizon(tmp_path):
    ma.run_study(STUDY, tmp_path, reservoirs={"means": LISTS[1:]}, replications=2)
    found = ma.run_study(STUDY, tmp_path)
    for results, means, horizon in zip(found.values(), LISTS, (15, 75), strict=True):
        options = {"replications": 3, "rng": 1, "checkpoints": 3}
        alone = ma.simulate(ma.MOSS(), ma.FiniteReservoir(means), horizon, **options)
        assert_same(results["MOSS"], alone)
    assert [entry["times"][-1] for entry in json.loads(as_json(found, {}))["results"]] == [15, 75]


@pytest.mark.parametrize(
    ("reservoirs", "setting"),
    [
        ({"means": LISTS}, "size"),
        ([ma.FiniteReservoir(means) for means in LISTS], "size"),
        ({"beta": 1, "pool": [2, 10]}, "pool"),
    ],
)
def test_one_curve_joins_the_numbers_of_arms(tmp_path, reservoirs, setting):
    options = {"horizon_per_arm": [3, 1], "checkpoints": None, "reservoirs": reservoirs}
    found = ma.run_study(STUDY, tmp_path, **options)
    assert [list(results["MOSS"].times) for results in found.values()] == [[2, 6], [10, 30]]
    ax = found.plot(Figure().subplots(), against=setting)
    assert [line.get_xdata().tolist() for line in ax.lines] == [[2, 10]]
    assert ax.get_ylabel() == "mean regret at the horizon"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"horizon_per_arm": 8}, "horizon_per_arm 7.5 there, 8.0 here"),
        ({"checkpoints": 4}, "checkpoints 3 there, 4 here"),
        ({"horizon": 15}, "horizon None there, 15 here"),
        ({"horizon": 15, "horizon_per_arm": 2}, "horizon: it cannot go with horizon_per_arm"),
        ({"horizon_per_arm": 0}, "horizon_per_arm must be"),
        ({"horizon_per_arm": 0.1}, "horizon_per_arm times the arms must be"),
        ({"horizon_per_arm": []}, "at least one"),
        ({"checkpoints": [5]}, "with horizon_per_arm, checkpoints must be"),
        ({"reservoirs": {"beta": 1}}, "needs a finite reservoir"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, change, message):
    ma.run_study(STUDY, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        ma.run_study(STUDY, tmp_path, **change)
    assert contents(tmp_path) == before
