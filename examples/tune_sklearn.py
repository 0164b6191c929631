"""Tune a support-vector classifier under noisy validation, beside other ways to search.

    python examples/tune_sklearn.py --budget 200 --seeds 40 [--peers]

One evaluation trains on 150 random digits and validates on 25 others, so the same settings score
differently on each split. With `examples=`, `optimize` compares candidates on the same splits. For
each seed, every method has the same budget of evaluations, and those that draw at random share one
stream of candidates. Each choice is then scored on many large validation sets. `--peers` adds
Optuna and Nevergrad, which must be installed.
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
#: Takes a candidate and the number of a split. Without that, the split is a new one.
Objective = Callable[..., float]
Method = Callable[[Objective, np.random.Generator, int], Candidate]

IMAGES, LABELS = load_digits(return_X_y=True)
TRAINING = 150
POWERS_OF_TEN = {"C": (-2, 3), "gamma": (-6, -1)}


def draw(rng: np.random.Generator) -> Candidate:
    return {name: 10 ** rng.uniform(*ends) for name, ends in POWERS_OF_TEN.items()}


def accuracy(candidate: Candidate, rng: np.random.Generator, validation: int = 25) -> float:
    rows = rng.choice(len(LABELS), TRAINING + validation, replace=False)
    train, test = rows[:TRAINING], rows[TRAINING:]
    model = SVC(**candidate).fit(IMAGES[train], LABELS[train])
    return float(np.mean(model.predict(IMAGES[test]) == LABELS[test]))


def paired_search(objective: Objective, rng: np.random.Generator, budget: int) -> Candidate:
    candidates = partial(draw, rng)
    bandit = ma.optimize(objective, candidates, budget, examples=1000, rng=1, progress=False)
    return bandit.best().candidate


def unpaired_search(objective: Objective, rng: np.random.Generator, budget: int) -> Candidate:
    return ma.optimize(objective, partial(draw, rng), budget, progress=False).best().candidate


def random_search(
    objective: Objective, rng: np.random.Generator, budget: int, repeats: int
) -> Candidate:
    drawn = [draw(rng) for _ in range(budget // repeats)]
    return max(drawn, key=lambda candidate: sum(objective(candidate, i) for i in range(repeats)))


def optuna_search(objective: Objective, rng: np.random.Generator, budget: int) -> Candidate:
    import optuna

    def evaluate(trial: optuna.Trial) -> float:
        for name, (low, high) in POWERS_OF_TEN.items():
            trial.suggest_float(name, 10**low, 10**high, log=True)
        return objective(trial.params)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**32)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(evaluate, budget)
    return study.best_params


def nevergrad_search(
    objective: Objective, rng: np.random.Generator, budget: int, optimizer: str
) -> Candidate:
    import nevergrad as ng

    space = ng.p.Dict(
        **{name: ng.p.Log(lower=10**a, upper=10**b) for name, (a, b) in POWERS_OF_TEN.items()}
    )
    space.random_state.seed(rng.integers(2**32))
    search = ng.optimizers.registry[optimizer](space, budget)
    return search.minimize(lambda candidate: -objective(candidate)).value


METHODS: dict[str, Method] = {
    "optimize, paired by split": paired_search,
    "optimize, a new split each time": unpaired_search,
    "random search, the same split": partial(random_search, repeats=1),
    "random search, the same 5 splits": partial(random_search, repeats=5),
}
PEERS: dict[str, Method] = {
    "Optuna, TPE": optuna_search,
    **{
        f"Nevergrad, {name}": partial(nevergrad_search, optimizer=name)
        for name in ("TBPSA", "NoisyOnePlusOne", "NoisyBandit")
    },
}


@cache
def true_accuracy(**candidate: float) -> float:
    """On the same splits for every candidate. No search sees their random numbers."""
    rng = np.random.default_rng(2**64)
    return float(np.mean([accuracy(candidate, rng, validation=400) for _ in range(20)]))


def run(method: Method, budget: int, seed: int) -> float:
    def objective(candidate: Candidate, split: int | None = None) -> float:
        return accuracy(candidate, fresh if split is None else np.random.default_rng([seed, split]))

    drawing, fresh = np.random.default_rng(seed).spawn(2)
    return true_accuracy(**method(objective, drawing, budget))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--budget", type=int, default=200, help="evaluations for each search")
    parser.add_argument("--seeds", type=int, default=40, help="searches for each method")
    parser.add_argument("--peers", action="store_true", help="add Optuna and Nevergrad")
    options = parser.parse_args()
    if options.budget < 5 or options.seeds < 2:
        parser.error("it needs a budget of at least 5, and at least 2 seeds")

    scores = {
        name: np.array([100 * run(method, options.budget, seed) for seed in range(options.seeds)])
        for name, method in (METHODS | PEERS if options.peers else METHODS).items()
    }
    ours = next(iter(scores.values()))
    print(f"Accuracy of the chosen model in %, {options.budget} evaluations, {options.seeds} seeds")
    print(f"{'':36}{'mean':>7}{'median':>8}{'worst':>7}   less the first (± standard error)")
    for name, values in scores.items():
        gaps = values - ours
        gap = "" if values is ours else f"   {gaps.mean():+.2f} ± {stats.sem(gaps):.2f}"
        print(f"{name:36}{values.mean():7.2f}{np.median(values):8.2f}{values.min():7.2f}{gap}")


if __name__ == "__main__":
    main()
