"""Study folders across releases."""

import json
import shutil

import pandas as pd
import pytest
from study_support import FIXTURES, UNIFORM, Alternate, assert_same, contents

import manyarms as ma

STUDY = {
    "horizon": 100,
    "replications": 2,
    "seed": 1,
    "figures": [],
    "policies": [{"policy": "ucb-air"}, {"policy": "ucb-v", "arms": 3}],
    "reservoirs": [{"name": "arms", "beta": 1}],
}


def test_an_unfinished_study_of_0_1_0_opens_and_is_not_mixed_with_new_runs(tmp_path, ran):
    out = shutil.copytree(FIXTURES / "unfinished-v1", tmp_path / "out")
    study, before = FIXTURES / "unfinished-v1.toml", contents(out)
    with pytest.raises(ValueError, match=r"recommendation_revision 1 there, 2 here.* 0\.1\.0"):
        ma.run_study(study, out)
    assert contents(out) == before
    results = ma.run_study(study, out, policies={"policy": "greedy"}, replications=1)
    assert results["clicks"]["Greedy"].regret[:, -1] == pytest.approx([15.6])
    assert ran == []


def test_a_changed_default_keeps_its_results_and_takes_no_more(tmp_path, ran):
    out = shutil.copytree(FIXTURES / "changed-v1", tmp_path / "out")
    study, old = FIXTURES / "changed-v1.toml", ma.load(out / "1-beta-2.npz")
    before = contents(out)
    with pytest.raises(ValueError, match=r"new name.*manyarms 0\.1\.0"):
        ma.run_study(study, out, replications=3)
    assert contents(out) == before

    (out / "summary.csv").unlink()
    again = ma.run_study(study, out, figures="svg")["beta=2"]
    assert_same(again, old)
    assert (again["Greedy"].policy.arms, ran) == (200, [])
    summaries = (pd.read_csv(each / "summary.csv") for each in (out, FIXTURES / "changed-v1"))
    pd.testing.assert_frame_equal(*summaries, rtol=1e-12)
    assert (out / "1-beta-2.regret.svg").exists()

    renamed = ma.run_study(study, out, reservoirs={"name": "new", "beta": 2})["new"]
    assert renamed["Greedy"].policy.arms == 35


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version_tells_its_outputs_from_other_files(tmp_path, version):
    out = shutil.copytree(FIXTURES / f"study-v{version}", tmp_path / "out")
    (out / "1-uniform.notes.txt").write_text("mine")
    outputs = ["1-uniform.npz", "summary.csv"]
    if version < 3:  # they are known by their names
        outputs += ["1-uniform.arms-box.pdf", "against-growth.simple_regret.svg"]
        for name in outputs[2:]:
            (out / name).touch()
    old = ma.load(out / "1-uniform.npz")
    new = ma.run_study(FIXTURES / f"study-v{version}.toml", out, replications=1)["uniform"]
    assert [new[name].regret.tolist() for name in old] == [
        r.regret[:1].tolist() for r in old.values()
    ]
    assert sorted(path.name for path in out.glob("earlier-1/*")) == sorted(outputs)
    assert (out / "1-uniform.notes.txt").read_text() == "mine"
    manifest = json.loads((out / "study.json").read_text())
    assert (manifest["version"], manifest["outputs"]) == (3, outputs[:2])


def test_a_folder_of_version_3_resumes_and_a_later_one_is_refused(tmp_path, ran):
    out = shutil.copytree(FIXTURES / "study-v3", tmp_path / "out")
    ma.run_study(FIXTURES / "study-v3.toml", out, replications=3)
    assert ran == [2]
    manifest = out / "study.json"
    manifest.write_text(manifest.read_text().replace('"version": 3', '"version": 4'))
    with pytest.raises(ValueError, match="newer format"):
        ma.run_study(FIXTURES / "study-v3.toml", out)


def test_a_python_policy_that_0_2_0_ran_gives_its_results(tmp_path, ran):
    out = shutil.copytree(FIXTURES / "python-v2", tmp_path / "out")
    study = STUDY | {"policies": {"mine": Alternate()}}
    result = ma.run_study(study, out, checkpoints=1)["arms"]["mine"]
    assert ran == []
    fresh = ma.simulate(Alternate(), UNIFORM, 100, checkpoints=1, replications=2, rng=1)
    assert result.regret.tolist() == fresh.regret.tolist()


def test_runs_of_an_earlier_revision_load_though_they_cannot_be_replayed(
    tmp_path, monkeypatch, ran
):
    study = STUDY | {"policies": [Alternate()]}
    old = ma.run_study(study, tmp_path)
    monkeypatch.setattr(ma.Bernoulli, "revision", 999)
    assert_same(ma.run_study(study, tmp_path), old)
    assert sorted(ran) == [0, 1]


def test_another_package_version_resumes(tmp_path, ran, monkeypatch):
    ma.run_study(STUDY, tmp_path)
    monkeypatch.setattr("manyarms.simulation.job.VERSION", "9.0.0")
    results = ma.run_study(STUDY, tmp_path, replications=3)["arms"]
    assert ran.count(0) == ran.count(2) == 2
    assert_same(results["UCBAIR"], ma.simulate(ma.UCBAIR(), UNIFORM, 100, replications=3, rng=1))


@pytest.mark.parametrize(
    ("name", "words", "closes_the_reservoir"),
    [
        ("manyarms.UCBAIR.revision", "policy_revision", False),
        ("manyarms.Bernoulli.revision", "rewards_revision", True),
        ("manyarms.simulation.job.RECOMMENDATION_REVISION", "recommendation_revision", True),
        ("manyarms._core.TAPE_VERSION", "tape_version", True),
    ],
)
def test_a_new_revision_refuses_only_additions(
    name, words, closes_the_reservoir, tmp_path, monkeypatch
):
    old = ma.run_study(STUDY, tmp_path)["arms"]
    monkeypatch.setattr(name, 999)
    again = ma.run_study(STUDY, tmp_path)["arms"]
    assert_same(again, old)
    assert again["UCBAIR"].metadata == old["UCBAIR"].metadata
    with pytest.raises(ValueError, match=f"{words} . there, 999 here.*a new name"):
        ma.run_study(STUDY, tmp_path, replications=3)
    more = [*STUDY["policies"], {"policy": "imoss"}]
    if closes_the_reservoir:
        with pytest.raises(ValueError, match="give the reservoir 'arms' a new name"):
            ma.run_study(STUDY, tmp_path, policies=more)
        assert ma.run_study(STUDY, tmp_path, reservoirs={"beta": 1}, replications=3)
    else:
        assert len(ma.run_study(STUDY, tmp_path, policies=more)["arms"]) == 3
