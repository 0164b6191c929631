"""Tune a support-vector classifier under noisy validation, against random search.

    python examples/tune_sklearn.py --budget 200 --seeds 40

One evaluation trains on 150 random digits and validates on 25 others, so the same settings score
differently each time. For each seed, every method has the same budget of evaluations and draws
from the same stream of candidates. Its choice is then scored on many large validation sets.
"""

import argparse
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import manyarms as ma

Candidate = dict[str, float]
Objective = Callable[[Candidate], float]
Draw = Callable[[], Candidate]

IMAGES, LABELS = load_digits(return_X_y=True)
TRAINING = 150


def draw(rng: np.random.Generator) -> Candidate:
    return {"C": 10 ** rng.uniform(-2, 3), "gamma": 10 ** rng.uniform(-6, -1)}


def accuracy(candidate: Candidate, rng: np.random.Generator, validation: int = 25) -> float:
    rows = rng.choice(len(LABELS), TRAINING + validation, replace=False)
    train, test = rows[:TRAINING], rows[TRAINING:]
    model = SVC(**candidate).fit(IMAGES[train], LABELS[train])
    return float(np.mean(model.predict(IMAGES[test]) == LABELS[test]))


def bandit_search(
    objective: Objective, candidates: Draw, budget: int, policy: ma.Policy
) -> Candidate:
    bandit = ma.optimize(objective, candidates, budget, policy=policy, progress=False)
    return bandit.best().candidate


def random_search(objective: Objective, candidates: Draw, budget: int, repeats: int) -> Candidate:
    drawn = [candidates() for _ in range(budget // repeats)]
    return max(drawn, key=lambda candidate: sum(objective(candidate) for _ in range(repeats)))


METHODS = {
    "optimize, KLAIR()": partial(bandit_search, policy=ma.KLAIR()),
    "optimize, KLAIR(growth=0.5)": partial(bandit_search, policy=ma.KLAIR(growth=0.5)),
    "random search, 1 evaluation each": partial(random_search, repeats=1),
    "random search, 5 evaluations each": partial(random_search, repeats=5),
}


@cache
def true_accuracy(**candidate: float) -> float:
    """On the same splits for every candidate. No search sees their random numbers."""
    rng = np.random.default_rng(2**64)
    return float(np.mean([accuracy(candidate, rng, validation=400) for _ in range(20)]))


def run(method: Callable[[Objective, Draw, int], Candidate], budget: int, seed: int) -> float:
    drawing, splitting = np.random.default_rng(seed).spawn(2)
    return true_accuracy(**method(partial(accuracy, rng=splitting), partial(draw, drawing), budget))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--budget", type=int, default=200, help="evaluations for each search")
    parser.add_argument("--seeds", type=int, default=40, help="searches for each method")
    options = parser.parse_args()
    if options.budget < 5 or options.seeds < 2:
        parser.error("it needs a budget of at least 5, and at least 2 seeds")

    scores = {
        name: np.array([100 * run(method, options.budget, seed) for seed in range(options.seeds)])
        for name, method in METHODS.items()
    }
    ours = next(iter(scores.values()))
    print(f"Accuracy of the chosen model in %, {options.budget} evaluations, {options.seeds} seeds")
    print(f"{'':34}{'mean':>7}{'median':>8}{'worst':>7}   less the first (95% interval)")
    for name, values in scores.items():
        gaps = values - ours
        margin = stats.t.ppf(0.975, options.seeds - 1) * stats.sem(gaps)
        gap = "" if values is ours else f"   {gaps.mean():+.2f} ± {margin:.2f}"
        print(f"{name:34}{values.mean():7.2f}{np.median(values):8.2f}{values.min():7.2f}{gap}")


if __name__ == "__main__":
    main()
