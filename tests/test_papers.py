"""The studies in examples/papers, with fewer replications, against the published numbers."""

import math
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from study_support import EXAMPLES

import manyarms as ma

PAPERS = EXAMPLES / "papers"


def assert_agrees(result, metric, theirs, error=None, runs=None):
    """Within three standard errors. Theirs is given, or follows from their number of runs."""
    ours = getattr(result, metric)[:, -1]
    error = ours.std() / math.sqrt(runs) if error is None else error
    assert abs(ours.mean() - theirs) < 3 * math.hypot(error, ours.std() / math.sqrt(len(ours)))


def run(name, out, **overrides):
    return ma.run_study(PAPERS / f"{name}.toml", out, figures=[], **overrides)


def test_kalvit_and_zeevi(tmp_path):
    (results,) = run("kalvit-zeevi", tmp_path, replications=400, checkpoints=1).values()
    assert_agrees(results["UCB1"], "regret", 99, error=1)  # their band is about 2 either way


def test_bayati_and_others(tmp_path):
    gaussian, bernoulli = run("bayati", tmp_path, replications=100).values()
    assert_agrees(gaussian["Greedy arms=736"], "regret", 1059, error=63)
    assert_agrees(gaussian["UCB-V arms=141"], "regret", 5912, error=191)
    assert_agrees(bernoulli["Greedy arms=141"], "regret", 288, error=22)
    assert_agrees(bernoulli["Greedy arms=1000"], "regret", 987, error=16)


def test_zhu_and_nowak(tmp_path):
    study = runpy.run_path(str(PAPERS / "zhu-nowak.py"))["STUDY"]
    (results,) = ma.run_study(study, tmp_path, replications=12, figures=[]).values()
    assert results["MOSS arms=162"].regret.max() < 2000  # or the next check would be toothless
    assert_agrees(results["MOSS arms=162"], "regret", 1014, error=44)


def test_carpentier_and_valko():
    script = runpy.run_path(str(PAPERS / "carpentier-valko.py"))

    def gaps(policy, beta, horizon, replications):
        reservoir = script["STUDY"]["reservoirs"][f"β = {beta}"]
        result = ma.simulate(policy, reservoir, horizon, replications=replications, rng=1)
        return script["before_clipping"](result)

    for beta, theirs in enumerate((0.066, 0.289, 0.629), 1):
        curves = gaps(
            script["STUDY"]["policies"]["UCBF"], beta, script["STUDY"]["horizon"], 20
        ).simple_regret
        averages = SimpleNamespace(simple_regret=curves.mean(axis=1, keepdims=True))
        assert_agrees(averages, "simple_regret", theirs, runs=100)
    assert_agrees(
        gaps(script["STUDY"]["policies"]["UCBF"], 3, 8000, 80), "simple_regret", 0.489, runs=100
    )
    assert_agrees(gaps(ma.SiRI(), 2, 1e4, 100), "simple_regret", 0.152, runs=100)
    assert gaps(ma.SiRI(), 1, 1e4, 100).estimate("simple_regret").low[-1] > 0.034
    assert gaps(ma.SiRI(), 3, 1e4, 100).estimate("simple_regret").low[-1] > 0.201


def test_without_clipping_their_siri_fits_and_their_ucbf_does_not(tmp_path):
    found = run("carpentier-valko-unclipped", tmp_path, horizon=[1e4], replications=200)
    for results, theirs in zip(found.values(), (0.034, 0.15, 0.20), strict=True):
        assert_agrees(results["SiRI"], "simple_regret", theirs, runs=100)
    assert results["UCBF"].estimate("simple_regret").high < 0.45  # theirs is 0.62


def test_li_fan_and_hong(tmp_path):
    study = runpy.run_path(str(PAPERS / "li-fan-hong.py"))["STUDY"]
    published = {4: (0.368, 0.574, 0.568), 64: (0.122, 0.199, 0.121), 1024: (0.097, 0.165, 0.013)}
    reservoirs = {f"{k} arms": study["reservoirs"][f"{k} arms"] for k in published}
    found = ma.run_study(study, tmp_path, reservoirs=reservoirs, replications=400, figures=[])
    for results, row in zip(found.values(), published.values(), strict=True):
        for result, theirs in zip(results.values(), row, strict=True):
            error = math.sqrt(theirs * (1 - theirs) * (1 / 400 + 1 / 1000))
            assert result.estimate("correct").mean[-1] == pytest.approx(theirs, abs=3 * error)


def test_kim_vojnovic_and_yun():
    pytest.importorskip("numba")
    results = runpy.run_path(str(PAPERS / "kim-2022.py"))["compare"](100_000, 100_000**-0.5, 20)
    assert_agrees(results["UCB-TP"], "regret", 66_728, error=230)
    assert_agrees(results["AUCB-TP"], "regret", 65_604, error=570)
    assert_agrees(results["SSUCB"], "regret", 97_077, error=480)


def test_their_sequel(tmp_path):
    pytest.importorskip("numba")
    study = runpy.run_path(str(PAPERS / "kim-2024.py"))["STUDY"]
    (results,) = ma.run_study(study, tmp_path, horizon=1e5, replications=40, figures=[]).values()
    assert_agrees(results["adaptive windows"], "regret", 16_051, error=953)


def test_shang(tmp_path):
    found = run("shang", tmp_path, horizon=[896], replications=3000)
    for results, theirs in zip(found.values(), (0.0153, 0.191), strict=True):
        assert_agrees(results["ISHA"], "simple_regret", theirs, runs=1000)


@pytest.mark.parametrize(("whole", "spent", "regret"), [(round, 617, 0.020), (int, 543, 0.0226)])
def test_rounding_explains_the_gap_to_shangs_curve(whole, spent, regret):
    generator = np.random.default_rng(1)
    means = generator.random((4000, 92))
    wins, total = np.zeros_like(means), 0
    while (survivors := means.shape[1]) > 1:
        pulls = max(whole(600 / (7 * survivors)), 1)
        total += pulls * survivors
        wins += generator.binomial(pulls, means)
        kept = np.argsort(-wins, kind="stable")[:, : survivors - survivors // 2]
        means, wins = (np.take_along_axis(each, kept, axis=1) for each in (means, wins))
    assert total == spent
    assert 1 - means.mean() == pytest.approx(regret, abs=0.0012)
