"""One schema: what is defined once is found by flags, study files and stored results."""

from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st
from study_support import ROOT, UNIFORM

import manyarms as ma
from manyarms.cli.flags import ReservoirFlags
from manyarms.config.calls import parse_call
from manyarms.config.policies import policies_from
from manyarms.config.reservoirs import RESERVOIR_KEYS
from manyarms.policies import BUILT_IN
from manyarms.policies.base import positive, setting
from manyarms.reservoirs.table import Options
from manyarms.study.file import read_study


def reservoirs(**keys):
    study = {"horizon": 9, "figures": [], "policies": [ma.UCBV(arms=2)], "reservoirs": keys}
    return [job.reservoir for row in read_study(study, {}).jobs.values() for job in row.values()]


def test_a_new_policy_needs_only_its_class(tmp_path):
    @dataclass(frozen=True, kw_only=True, repr=False)
    class Novel(ma.UCBV):
        zest: float = setting(positive, 1.0)

    BUILT_IN.append(Novel)
    try:
        assert list(policies_from(["novel:arms=2,zest=3"]).values()) == [Novel(arms=2, zest=3)]
        study = {"horizon": 9, "figures": [], "reservoirs": [UNIFORM]}
        with pytest.raises(ValueError, match=r"policies\[0\].zest\[1\]: zest must be above 0"):
            ma.run_study(study, tmp_path, policies={"policy": "novel", "zest": [1, 0]})
        ma.run_study(study, tmp_path, policies={"policy": "novel", "arms": 2, "zest": 3})
        (result,) = ma.load(next(tmp_path.glob("*.npz"))).values()
        assert result.policy == Novel(arms=2, zest=3)
    finally:
        BUILT_IN.remove(Novel)


def test_a_formulas_parameter_spans_a_grid_and_is_a_column(tmp_path):
    formula = "mean + sqrt(c*max(log(t),1)/pulls)"
    policies = {"policy": "index", "name": "mine", "formula": formula, "c": [1, 2], "growth": 0.5}
    study = {"horizon": 50, "figures": [], "policies": policies, "reservoirs": [UNIFORM]}
    assert set(ma.run_study(study, tmp_path).to_frame()["c"]) == {1, 2}
    stored = ma.load(next(tmp_path.glob("*.npz")))["mine c=2"].policy
    (typed,) = policies_from([f"index:formula={formula},c=2,growth=0.5"]).values()
    assert stored == typed == ma.IndexPolicy(formula, c=2, growth=0.5)


def test_commas_inside_brackets_belong_to_the_value():
    assert parse_call("index:formula=mean + sqrt(c*max(log(t),1)/pulls),c=2,e=[1,2]") == (
        "index",
        [],
        {"formula": "mean + sqrt(c*max(log(t),1)/pulls)", "c": 2, "e": [1, 2]},
    )


@given(st.text("ab:=,()[] 1.-'\"\n", max_size=20))
def test_any_call_is_parsed_or_refused(text):
    try:
        name, _, keywords = parse_call(text)
    except ValueError as error:
        assert "expected name" in str(error) or "twice" in str(error)  # noqa: PT017
    else:
        assert name in text
        assert all(key.isidentifier() for key in keywords)


@pytest.mark.parametrize(
    "keys",
    [
        {"concentration": 3},
        {"rewards": "Beta(3)"},
        {"rewards": "beta:concentration=3"},
        {"rewards": "beta", "concentration": 3},
        {"rewards": ma.Beta(3)},
    ],
)
def test_a_law_is_named_or_known_by_its_settings(keys):
    assert reservoirs(beta=1, **keys) == [ma.PowerReservoir(1, rewards=ma.Beta(3))]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rewards": "cauchy"}, "one of bernoulli, beta"),
        ({"rewards": "beta"}, "needs a value for its setting concentration"),
        ({"rewards": "beta(1)", "concentration": 2}, "a value too many"),
        ({"rewards": "bernoulli", "concentration": 2}, "has no setting 'concentration'"),
        ({"rewards": ma.Bernoulli(), "concentration": 2}, "already made"),
        ({"layout": "pivot"}, "layout must be one of counts"),
        ({"name": ["a", "b"]}, "not a list"),
        ({1: 2}, "1: unknown key"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message):
    study = {"horizon": 9, "policies": [ma.KLAIR()], "reservoirs": {"beta": 1} | keys}
    with pytest.raises(ValueError, match=message):
        read_study(study, {})


def test_the_manual_has_every_reservoir_key():
    manual = (ROOT / "docs" / "reference" / "study-files.md").read_text("utf-8")
    assert [key for key in RESERVOIR_KEYS if f"`{key}" not in manual] == []


def test_each_reservoir_key_is_a_flag():
    assert vars(ReservoirFlags()).keys() == RESERVOIR_KEYS.keys()


def test_each_option_of_a_table_is_a_key():
    assert Options.__annotations__.keys() - RESERVOIR_KEYS.keys() == {"maximize"}
