"""Score matrices with a row for each candidate and a column for each example, and their replay."""

import gzip
import json
import random

import numpy as np

import manyarms as ma


def questions(seed, candidates=100, examples=500, ability=0.4, difficulty=2.0):
    """0/1 scores from a logistic model."""
    rng = np.random.default_rng(seed)
    odds = rng.normal(0.5, ability, (candidates, 1)) - rng.normal(0, difficulty, examples)
    return (rng.random(odds.shape) < 1 / (1 + np.exp(-odds))).astype(float)


def grades(seed, candidates=100, examples=500, ability=0.03, difficulty=0.3, noise=0.15):
    rng = np.random.default_rng(seed)
    means = rng.normal(0, ability, (candidates, 1)) + rng.normal(0, difficulty, examples)
    return rng.normal(means, noise)


def rivals(seed, candidates, examples, rate, tolerance):
    """0/1 scores, where the first row beats all others by the least step over the tolerance."""
    ones = np.full((candidates, 1), round(rate * examples))
    ones[0] += round(tolerance * examples) + 1
    return np.random.default_rng(seed).permuted(np.arange(examples) < ones, axis=1).astype(float)


def swe_bench(path):
    with gzip.open(path) as lines:
        agents = [json.loads(line)["responses"] for line in lines]
    return np.array([[agent[task] for task in agents[0]] for agent in agents], float)


def search(scores, budget, seed, **options):
    rows = scores.tolist()
    return ma.optimize(
        lambda row, column: rows[row][column],
        range(len(rows)),
        budget,
        examples=len(rows[0]),
        rng=seed,
        **options,
    )


def play(bandit, scores, trials, pending=1, seed=0):
    """Ask and tell, with the results in a random order."""
    rng, out, rows = random.Random(seed), [], scores.tolist()
    while out or trials:
        if trials and len(out) < pending and (asked := bandit.ask(1)):
            out += asked
            trials -= 1
        elif out:
            trial = out.pop(rng.randrange(len(out)))
            bandit.tell(trial, rows[trial.candidate][trial.example])
        else:
            break
    return bandit


def regret(scores, row):
    means = scores.mean(axis=1)
    return means.max() - means[row]


def shared_halving(scores, budget, seed):
    """The row that successive halving names, with all rows meeting the columns in one order."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(len(scores)), rng.permutation(scores.shape[1])
    met, rounds = 0, int(np.ceil(np.log2(len(rows))))
    for left in range(rounds, 0, -1):
        more = min(max(budget // left // len(rows), budget >= len(rows)), len(columns) - met)
        met, budget = met + more, budget - more * len(rows)
        sums = scores[np.ix_(rows, columns[:met])].sum(axis=1)
        rows = rows[np.argsort(-sums, kind="stable")[: (len(rows) + 1) // 2]]
    return rows[0]
