"""Lists of horizons, and what must not be read from the checkpoints of a run told its horizon."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from matplotlib.figure import Figure
from study_support import FIXTURES, UNIFORM, Alternate, assert_same, rewritten

import manyarms as ma
from manyarms.cli import main
from manyarms.config.keys import keys_of
from manyarms.policies import BUILT_IN
from manyarms.simulation.job import Job

HORIZONS = [30, 200, 1000]
NEEDED = {"arms": 5, "formula": "mean + 1 / pulls"}


def by_default(kind):
    settings = {name: NEEDED[name] for name, key in keys_of(kind).items() if key.required}
    try:
        ma.simulate(kind(**settings), UNIFORM, 10)
    except ValueError:
        settings["arms"] = NEEDED["arms"]
    return kind(**settings)


@pytest.mark.parametrize("kind", BUILT_IN)
def test_each_column_is_the_run_that_was_told_that_horizon(kind):
    """This also fails for a policy that uses its horizon and does not say so."""
    policy, options = by_default(kind), {"replications": 6, "rng": 1, "keep_arms": True}
    result = ma.simulate(policy, UNIFORM, HORIZONS[::-1], **options)
    assert result.times.tolist() == HORIZONS
    for column, horizon in enumerate(HORIZONS):
        alone = ma.simulate(policy, UNIFORM, horizon, **options)
        for metric in ("simple_regret", "arms"):
            assert (getattr(result, metric)[:, column] == getattr(alone, metric)[:, -1]).all()
        assert result.regret[:, column] == pytest.approx(alone.regret[:, -1], rel=1e-12)
    assert (result.final_arms[0].pulls == alone.final_arms[0].pulls).all()


def test_an_anytime_policy_runs_once(monkeypatch):
    ran, compile = [], Job.compile

    def counting(job, *rest):
        ran.append((type(job.policy), job.horizon))
        return compile(job, *rest)

    monkeypatch.setattr(Job, "compile", counting)
    ma.compare({"air": ma.UCBAIR(), "f": ma.UCBF()}, UNIFORM, HORIZONS)
    assert ran == [(ma.UCBAIR, 1000), *((ma.UCBF, horizon) for horizon in HORIZONS)]


@pytest.mark.parametrize(("horizon", "built"), [(1000, [1000]), (HORIZONS, HORIZONS)])
def test_the_cores_policy_is_built_once_for_each_horizon(horizon, built, monkeypatch):
    horizons, to_core = [], ma.UCBF.to_core

    def counting(policy, problem):
        horizons.append(problem.horizon)
        return to_core(policy, problem)

    monkeypatch.setattr(ma.UCBF, "to_core", counting)
    ma.simulate(ma.UCBF(), UNIFORM, horizon, replications=3, rng=1)
    assert sorted(horizons) == built


def test_every_interface_gives_the_same_arrays(tmp_path, capsys):
    policies = {"Greedy": ma.Greedy(), "UCBAIR": ma.UCBAIR()}
    options, shares = {"replications": 5, "rng": 3}, []
    expected = ma.compare(policies, UNIFORM, HORIZONS, progress=shares.append, **options)
    assert shares == sorted(shares)
    with ThreadPoolExecutor(2) as pool:
        assert_same(ma.compare(policies, UNIFORM, HORIZONS, executor=pool, **options), expected)
    study = {"horizon": HORIZONS, "policies": policies, "reservoirs": [UNIFORM], "figures": []}
    (found,) = ma.run_study(study, tmp_path / "study", replications=5, seed=3).values()
    assert_same(found, expected)
    flags = "--policy greedy --policy ucb-air --horizon 30,200,1e3 --replications 5 --seed 3"
    assert main(["run", *flags.split(), "--json", "--out", str(tmp_path / "a.npz")]) == 0
    assert json.loads(capsys.readouterr().out)["times"] == HORIZONS
    back = ma.load(tmp_path / "a.npz")["Greedy"]
    assert [each["arms"] for each in back.metadata["settings_by_horizon"]] == [6, 15, 32]
    assert_same(ma.simulate(back.policy, back.reservoir, back.times, **options), expected["Greedy"])


def test_points_from_logspace_are_rounded():
    points, rounded = np.logspace(1, 3, 5), [10, 32, 100, 316, 1000]
    assert ma.simulate(ma.UCBF(), UNIFORM, points).times.tolist() == rounded
    assert ma.simulate(ma.UCBF(), UNIFORM, 1e3, checkpoints=points).times.tolist() == rounded
    assert (ma.lower_bound(UNIFORM, points) == ma.lower_bound(UNIFORM, rounded)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": []}, "at least one"),
        ({"horizon": [0.6, 10]}, "at least 1"),
        ({"horizon": [10, 1e16]}, "at most 1e.15"),
        ({"horizon": [10, "20"]}, "must be a number"),
        ({"horizon": range(1, 10**9)}, "at most 1,000"),
        ({"horizon": [10, 20], "checkpoints": 3}, "cannot go with"),
    ],
)
def test_bad_horizons_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ma.simulate(ma.UCBF(), UNIFORM, **options)


def test_a_rate_is_fitted_across_horizons_or_refused():
    with pytest.raises(ValueError, match=r"UCBF was told its horizon.*horizon=\["):
        ma.fit_rate(ma.simulate(ma.UCBF(), UNIFORM, 1e6, rng=1))
    with pytest.raises(ValueError, match="uses_horizon = False"):
        ma.fit_rate(ma.simulate(Alternate(), UNIFORM, 100, rng=1))
    across = ma.simulate(ma.UCBF(), UNIFORM, [1e5, 1e6, 1e7], replications=10, rng=1)
    assert ma.fit_rate(across).exponent == pytest.approx(0.52, abs=0.03)


@pytest.mark.parametrize(
    ("name", "beta", "runs"), [("UCBF", 1, False), ("Greedy", 1, False), ("Greedy", None, True)]
)
def test_a_file_of_version_1_knows_whether_its_policy_was_told(name, beta, runs, tmp_path):
    def edit(header, _):
        header["results"][0]["metadata"]["policy"].update(name=name, settings={"beta": beta})

    assert ma.load(rewritten(tmp_path / "a.npz", edit))["two"].columns_are_runs == runs
    assert ma.load(FIXTURES / "result-v1.npz").columns_are_runs


def test_plots_and_tables_do_not_pass_checkpoints_off_as_runs():
    told = ma.simulate(ma.UCBF(), UNIFORM, 1e5, rng=1)
    assert "not a shorter run" in str(told)
    curve, bound, slope = told.plot(Figure().subplots(), bound=True, slope=True).lines
    assert curve.get_label() == "UCBF (told n = 10⁵)"
    assert (bound.get_xdata().tolist(), len(slope.get_xdata())) == ([1e5], 0)

    across = ma.simulate(ma.UCBF(), UNIFORM, HORIZONS, rng=1)
    assert "horizon " in str(across)
    assert "shorter" not in str(across)
    ax = across.plot(Figure().subplots(), slope=True)
    assert (ax.get_xlabel(), ax.lines[0].get_label()) == ("horizon", "UCBF")
    assert len(ax.lines[1].get_xdata()) == 2


@pytest.mark.parametrize(("beta", "arms"), [(0.5, 10), (1, 100), (2, 465), (3, 1000)])
def test_greedy_does_not_spend_its_horizon_on_new_arms(beta, arms):
    assert ma.simulate(ma.Greedy(), ma.PowerReservoir(beta), 1e4, rng=1).policy.arms == arms
