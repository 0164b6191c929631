"""Searches on score matrices: their regret beside shared halving, their stops, and their speed."""

import random
import time
import warnings
from functools import cache, partial

import numpy as np
import optuna
import pytest
from cases import public_file
from score_support import grades, play, questions, regret, rivals, search, shared_halving, swe_bench

import manyarms as ma

#: None of these was used in tuning. Each run has a new matrix.
UNSEEN = {
    "0/1, 60 by 400": partial(questions, candidates=60, examples=400, ability=0.7, difficulty=1.2),
    "0/1, 20 by 1,500, no difficulty": partial(
        questions, candidates=20, examples=1500, ability=0.15, difficulty=0
    ),
    "0/1, 250 by 120": partial(questions, candidates=250, examples=120, ability=1, difficulty=3),
    "graded, 50 by 600": partial(grades, candidates=50, examples=600, ability=0.05, noise=0.3),
    "graded, 150 by 200, no difficulty": partial(
        grades, candidates=150, examples=200, ability=0.1, difficulty=0, noise=0.2
    ),
    "1 to 5 stars, 80 by 300": lambda seed: (
        grades(seed, 80, 300, 0.25, 1, 0.7).round().clip(-2, 2) + 3
    ),
}


@cache
def agents():
    return swe_bench(public_file("swe-bench-verified.jsonl.gz"))


def with_error(values, scale=1):
    return f"{scale * np.mean(values):.3f} ± {scale * np.std(values) / len(values) ** 0.5:.3f}"


def ours(scores, budget, seed, pending=1):
    rows, columns = scores.shape
    bandit = ma.Bandit(
        ma.FindBest(), candidates=range(rows), examples=columns, budget=budget, rng=seed
    )
    return regret(scores, play(bandit, scores, budget, pending, seed).best().candidate)


@pytest.mark.parametrize(("share", "target"), [(0.02, 1), (0.05, 0.15), (0.1, 0.03)])
def test_simple_regret_on_swe_bench(share, target, report):
    scores, runs = agents(), range(1000 if share < 0.1 else 400)
    budget = round(share * scores.size)
    single, busy = ([ours(scores, budget, seed, pending) for seed in runs] for pending in (1, 32))
    halving = [regret(scores, shared_halving(scores, budget, seed)) for seed in range(4000)]
    report(
        f"SWE-bench at {share:.0%}, in points: {with_error(single, 100)} (target {target}); 32 "
        f"pending {with_error(busy, 100)}; shared halving {with_error(halving, 100)}"
    )
    assert 100 * np.mean(single) <= target


@pytest.mark.parametrize("share", [0.02, 0.05])
@pytest.mark.parametrize("name", UNSEEN)
def test_no_worse_than_shared_halving_on_unseen_matrices(name, share, report):
    found, halving = [], []
    for seed in range(1000, 1800):
        scores = UNSEEN[name](seed)
        budget = round(share * scores.size)
        found.append(ours(scores, budget, seed))
        halving.append(np.mean([regret(scores, shared_halving(scores, budget, s)) for s in (1, 2)]))
    gaps = np.subtract(found, halving) / np.mean(halving)
    report(f"{name}, at {share:.0%}: {with_error(1 + gaps)} of shared halving's simple regret")
    assert gaps.mean() <= 2 * gaps.std() / len(gaps) ** 0.5


def wilcoxon(scores, seed):
    """The row that Optuna names, and its calls. Each row is one trial, as its manual advises."""
    rng, calls = np.random.default_rng(seed), 0
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(direction="maximize", pruner=optuna.pruners.WilcoxonPruner())
        for row in rng.permutation(len(scores)):
            trial = study.ask()
            trial.set_user_attr("row", row)
            for column in rng.permutation(scores.shape[1]):
                calls += 1
                trial.report(scores[row, column], int(column))
                if trial.should_prune():
                    study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                    break
            else:
                study.tell(trial, scores[row].mean())
    return study.best_trial.user_attrs["row"], calls


def stops_summary(stops, began):
    rows, calls = zip(*stops, strict=True)
    regrets = np.array([regret(agents(), row) for row in rows])
    return (
        f"{with_error(calls, 100 / agents().size)}% of the cells, regret "
        f"{with_error(regrets, 100)} points, over one point in {sum(regrets > 0.01)} of "
        f"{len(rows)}; {(time.process_time() - began) / sum(calls) * 1e6:.0f} µs a call"
    )


def test_the_cells_used_to_stop_on_swe_bench(report):
    scores, began = agents(), time.process_time()
    bandits = (search(scores, None, seed, tolerance=0.01) for seed in range(100))
    stops = [(each.best().candidate, sum(arm.pulls for arm in each.arms())) for each in bandits]
    report(f"A tolerance of one point: {stops_summary(stops, began)} (target 20%)")
    assert np.mean([calls for _, calls in stops]) <= 0.2 * scores.size


def test_optunas_pruner_needs_more_calls_than_a_budget_that_does_as_well(report):
    """Its tests are slow, so it has few runs."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    scores, began = agents(), time.process_time()
    stops = [wilcoxon(scores, seed) for seed in range(4)]
    report(f"WilcoxonPruner: {stops_summary(stops, began)}")
    assert np.mean([calls for _, calls in stops]) > 0.1 * scores.size


def skewed(seed, candidates, examples, tolerance):
    scores = np.random.default_rng(seed).lognormal(0, 1, (candidates, examples))
    scores /= scores.mean(axis=1, keepdims=True)
    scores[0] *= 1 + 1.02 * tolerance
    return scores


#: The scores, a tolerance just below the first row's lead, and whether examples are shared.
HARD = {
    "0/1, 2 by 1,000": (rivals(7, 2, 1000, 0.4, 0.03), 0.03, True),
    "0/1, 12 by 300": (rivals(7, 12, 300, 0.5, 0.04), 0.04, True),
    "0/1, 100 by 100": (rivals(7, 100, 100, 0.6, 0.1), 0.1, True),
    "3% ones, 12 by 400": (rivals(7, 12, 400, 0.03, 0.02), 0.02, True),
    "lognormal, 12 by 300": (skewed(7, 12, 300, 0.2), 0.2, True),
    "0/1, 30 without examples": (rivals(7, 30, 1000, 0.5, 0.12), 0.12, False),
    "3% ones, 8 without examples": (rivals(7, 8, 1000, 0.03, 0.04), 0.04, False),
    "lognormal, 8 without examples": (skewed(7, 8, 1000, 0.4), 0.4, False),
}


@pytest.mark.parametrize("name", HARD)
def test_a_stop_is_seldom_wrong(name, report):
    (scores, tolerance, shared), wrong = HARD[name], []
    rows, rng = scores.tolist(), random.Random(1)
    for seed in range(400):
        if shared:
            bandit = search(scores, None, seed, tolerance=tolerance)
        else:
            candidates, options = range(len(rows)), {"tolerance": tolerance, "rng": seed}
            bandit = ma.optimize(lambda row: rng.choice(rows[row]), candidates, **options)
        wrong.append(bandit.best().candidate != 0)
    report(f"{name}: {np.mean(wrong):.1%} of stops are wrong (target 5%)")
    assert np.mean(wrong) <= 0.05


@pytest.mark.parametrize("ability", [0.4, 0])
def test_an_ask_and_a_tell_are_quick(ability, report):
    scores = questions(1, 1000, 10**4, ability=ability)
    bandit = ma.Bandit(ma.FindBest(), candidates=range(1000), examples=10**4, rng=1)
    micros = []
    for _ in range(10):
        began = time.process_time()
        for _ in range(10**5):
            trial = bandit.ask()
            bandit.tell(trial, scores[trial.candidate, trial.example])
        micros.append((time.process_time() - began) * 10)
    report(
        f"1,000 {'different' if ability else 'equal'} candidates, 10^4 examples, 10^6 trials: "
        f"{micros[0]:.1f} µs at first, {max(micros):.1f} µs at worst (target 50)"
    )
    assert max(micros) <= 50
