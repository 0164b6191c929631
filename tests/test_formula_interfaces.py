"""A formula's text is checked, and goes unchanged through flags, studies, files and live use."""

import json
import re

import numpy as np
import pytest
from engine_support import RESERVOIRS
from hypothesis import given, settings
from hypothesis import strategies as st

import manyarms as ma
from manyarms.cli import main

UNIFORM = RESERVOIRS["uniform"]
TEXT = "mean + sqrt(c * max(log(t), 1) / pulls)"


@pytest.mark.parametrize(
    ("formula", "parameters", "message"),
    [
        ("mean + c / pulls", {}, "character 8 (at 'c / pulls'): c is neither a variable"),
        ("α * Mean", {"α": 1}, "character 5 (at 'Mean'): Mean is neither a variable"),
        ("mean", {"groth": 0.5}, "'groth' is not used in a formula, and is not a setting"),
        ("lambda * mean", {"lambda": 1}, "Python reserves the word lambda"),
        ("mean + t", {"t": 1}, "t has its own meaning"),
        ("mean + c", {"c": float("nan")}, "c must be a finite number"),
        ("mean + c", {"c": "2"}, "c must be a number"),
        ("mean + ln(t)", {}, "character 8 (at 'ln(t)'): ln is not a function: use one of sqrt"),
        ("mean + log", {}, "log is a function, so write log(...)"),
        ("log(t, 2)", {}, "log takes 1 argument, not 2"),
        ("max(mean)", {}, "max takes 2 or more arguments, not 1"),
        ("pulls^2", {}, "character 6 (at '^2'): '^' is not allowed: write a power as **"),
        ("mean + (1 / pulls", {}, "character 8 (at '(1 / pulls'): '(' was never closed"),
        ("mean +", {}, "(its end)"),
        ("2 mean", {}, "character 3"),
        ("mean // 2", {}, "'mean // 2' is not allowed"),
        ("mean if t else 1", {}, "is not allowed"),
        ("mean.real", {}, "'mean.real' is not allowed"),
        ("True + 1j", {}, "'True' is not allowed"),
        ("max(*t)", {}, "max takes 2 or more"),
        ("__import__('os')", {}, "character 12"),
        ("mean # comment", {}, "'#' is not allowed"),
        ("mean\x1b[2J", {}, r"'\x1b' is not allowed"),
        (" ", {}, "formula is empty"),
        ("mean" + " " * 997, {}, "1,001 characters; the limit is 1,000"),
        ("-" * 990 + "t", {}, "limit of 200 operations"),
        ("+".join("t" * 202), {}, "limit of 200 operations"),
        (np.sqrt, {}, "formula must be text"),
        ("mean", {"growth": 0.5, "arms": 3}, "growth or arms, but not both"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_refusal_names_the_cause_and_the_place(formula, parameters, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        ma.IndexPolicy(formula, **parameters)


WORDS = "mean t pulls c log( max( ( ) , + - * / ** 1 0 1e999 .5 0x1f 1_0 é lambda not . \n \0"


@pytest.mark.filterwarnings("ignore:invalid .* literal")
@settings(max_examples=1500)
@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=1), max_size=9).map("".join))
def test_any_text_is_refused_or_runs(text):
    try:
        policy = ma.IndexPolicy(text, arms=3)
    except ValueError as error:
        refusal = str(error)
    else:
        try:
            assert ma.simulate(policy, UNIFORM, 50, rng=1).arms[0, -1] == 3
            return
        except ValueError as error:
            refusal = str(error)
    assert "formula" in refusal
    assert refusal.isprintable()


def test_a_parameter_may_be_a_letter_that_python_would_respell():
    policies = ma.IndexPolicy("mean + ϵ / pulls", **{"ϵ": 3}), ma.IndexPolicy("mean + 3 / pulls")
    np.testing.assert_array_equal(*(ma.simulate(p, UNIFORM, 500, rng=1).regret for p in policies))


def test_the_largest_formula_runs():
    formula = "mean + " + "abs(" * 150 + "log(t) / pulls" + ")" * 150
    runs = (ma.IndexPolicy(text) for text in (formula, "mean\n  + log(t) / pulls"))
    np.testing.assert_array_equal(*(ma.simulate(p, UNIFORM, 5000, rng=1).regret for p in runs))


def regret(c):
    policy = ma.IndexPolicy(TEXT, c=c, growth=0.4)
    return ma.simulate(policy, UNIFORM, 2000, replications=3, rng=5).regret


def test_the_command_line(capsys):
    flags = ["--horizon=2000", "--replications=3", "--seed=5", "--json"]
    assert not main(["run", "--policy", f"index:formula={TEXT},c=2,growth=0.4", *flags])
    assert json.loads(capsys.readouterr().out)["mean_regret"] == regret(2)[:, -1].mean()
    assert main(["run", "--policy", "index:formula=mean + d", *flags])
    assert "character 8" in capsys.readouterr().err


def test_a_list_of_a_parameter_spans_a_grid_and_loads_back(tmp_path):
    (tmp_path / "study.toml").write_text(
        "horizon = 2000\nreplications = 3\nseed = 5\nreservoirs = {beta = 1}\n"
        f'[[policies]]\npolicy = "index"\nformula = "{TEXT}"\nc = [0.5, 2]\ngrowth = 0.4\n'
    )
    ma.run_study(tmp_path / "study.toml", tmp_path / "out")
    results = ma.load(next((tmp_path / "out").glob("*.npz"))).values()
    for result, c in zip(results, (0.5, 2), strict=True):
        assert result.policy == ma.IndexPolicy(TEXT, c=c, growth=0.4)
        np.testing.assert_array_equal(result.regret, regret(c))


@pytest.mark.parametrize(
    "formula", [TEXT, "-5 + mean + c * arms / pulls", "mean + c / sqrt(t * pulls)", "c - pulls"]
)
@pytest.mark.parametrize("held", [False, True])
def test_live_use_makes_a_traces_choices_and_is_restored(formula, held, tmp_path):
    policy = ma.IndexPolicy(formula, c=1, growth=0.5, held=held)
    run = ma.trace(policy, UNIFORM, 90, rng=2)
    chosen = []
    for given_policy, rewards in ((policy, run.reward[:40]), (None, run.reward[40:])):
        with ma.Bandit(given_policy, storage=tmp_path / "search.db") as bandit:
            assert bandit.policy == policy
            for reward in rewards.tolist():
                bandit.tell(trial := bandit.ask(), reward)
                chosen.append(trial.arm)
    assert chosen == run.arm.tolist()


def test_a_formula_that_needs_the_horizon_cannot_run_live():
    assert ma.MOSS().uses_horizon
    assert not ma.UCB1().uses_horizon
    for policy in (ma.MOSS(), ma.IndexPolicy("mean + log(horizon) / pulls")):
        with pytest.raises(ValueError, match="cannot run live: it must know the horizon"):
            ma.Bandit(policy)


def test_nan_in_a_live_search_is_raised_and_loses_nothing():
    bandit = ma.Bandit(ma.IndexPolicy("sqrt(mean - 0.5)", arms=2))
    for reward in (0.9, 0.1):
        bandit.tell(bandit.ask(), reward)
    for _ in range(2):
        with pytest.raises(ValueError, match="NaN for arm 1, with mean = 0"):
            bandit.ask()
    bandit.retire(1)
    assert bandit.ask().arm == 0
