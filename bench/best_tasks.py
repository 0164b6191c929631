"""The tasks on which FindBest is measured, as reservoirs and as objectives for a live search."""

import json
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from cases import public_file
from scipy import special, stats

import manyarms as ma

RATINGS = {"unfunny": 1, "somewhat_funny": 2, "funny": 3}


@dataclass(frozen=True)
class Task:
    """``draw`` gives an arm as its true mean and a function that pulls it. Higher is better."""

    reservoir: ma.Reservoir
    draw: Callable[[random.Random], tuple[float, Callable[[], float]]]


@dataclass(frozen=True)
class Quantiles:
    ppf: Callable[[Any], Any]


def uniform(low: float, high: float) -> Callable[[Any], Any]:
    return lambda u: low + (high - low) * u


def normal_up_to(top: float) -> Callable[[Any], Any]:
    return lambda u: np.minimum(special.ndtri(np.maximum(u, 1e-15) * special.ndtr(top)), top)


def rare(share: float, low: float, spread: float, gap: float) -> Callable[[Any], Any]:
    return lambda u: low + spread * u + gap * (u > 1 - share)


def located(ppf: Callable[[Any], Any], law: Any, pay: Callable[[Any, float], float]) -> Task:
    def draw(rng: random.Random) -> tuple[float, Callable[[], float]]:
        mean = float(ppf(rng.random()))
        return mean, partial(pay, rng, mean)

    return Task(ma.DistributionReservoir(Quantiles(ppf), rewards=law), draw)


def gaussian(ppf: Callable[[Any], Any], sd: float) -> Task:
    return located(ppf, ma.Gaussian(sd), lambda rng, mean: rng.gauss(mean, sd))


def binary(ppf: Callable[[Any], Any]) -> Task:
    return located(ppf, ma.Bernoulli(), lambda rng, mean: rng.random() < mean)


def heavy_tailed(ppf: Callable[[Any], Any], scale: float) -> Task:
    """Student's t noise with two degrees of freedom, whose variance is infinite."""

    def reward(u: Any, mean: Any) -> Any:
        return mean + scale * (2 * u - 1) / np.sqrt(2 * u * (1 - u))

    return located(ppf, ma.CustomRewards(reward), lambda rng, mean: reward(rng.random(), mean))


def losses() -> Task:
    """Minus a latency: exp(0.3·Z), with Z above −3, times a lognormal of mean 1."""
    law = ma.CustomRewards(lambda u, m: m * np.exp(-0.5 * special.ndtri(u) - 0.125))
    return located(
        lambda u: -np.exp(-0.3 * normal_up_to(3)(u)),
        law,
        lambda rng, mean: mean * math.exp(rng.gauss(-0.125, 0.5)),
    )


def counted(counts: Any, rewards: list[float]) -> Task:
    """Each row of ``counts`` is an arm, and each column counts one of the rewards."""
    names = [f"n{number}" for number in range(len(rewards))]
    reservoir = ma.TableReservoir.from_counts(
        dict(zip(names, counts.T, strict=True)), counts=dict(zip(names, rewards, strict=True))
    )
    rows = list(zip(counts @ rewards / counts.sum(1), counts.cumsum(1).tolist(), strict=True))

    def draw(rng: random.Random) -> tuple[float, Callable[[], float]]:
        mean, running = rng.choice(rows)
        return mean, lambda: rng.choices(rewards, cum_weights=running)[0]

    return Task(reservoir, draw)


def logged(rows: list[list[float]]) -> Task:
    """Each row has the observed rewards of one arm."""
    log = {
        "arm": [number for number, row in enumerate(rows) for _ in row],
        "reward": [reward for row in rows for reward in row],
    }

    def draw(rng: random.Random) -> tuple[float, Callable[[], float]]:
        row = rng.choice(rows)
        return sum(row) / len(row), partial(rng.choice, row)

    return Task(ma.TableReservoir.from_log(log, arm="arm", reward="reward"), draw)


def accuracies() -> Task:
    """The share of 25 tries. Of 10,000 arms, 55% fail, 25% are middling and 20% near 0.95."""
    means = np.r_[
        np.full(5500, 0.1),
        np.linspace(0.3, 0.9, 2500),
        0.95 - 0.04 * np.linspace(0, 1, 2000) ** 0.5,
    ]
    successes = np.arange(26)
    counts = np.rint(1e7 * stats.binom.pmf(successes, 25, means[:, None])).astype(np.int64)
    return counted(counts, (successes / 25).tolist())


def cartpole(steps: int = 50_000) -> Task:
    columns = ["run_id", "performance", "budget"]
    runs = pd.read_csv(public_file("arlbench-cartpole-dqn.csv"), usecols=columns)
    return logged(runs[runs.budget == steps].groupby("run_id").performance.agg(list).tolist())


def captions(contest: int) -> Task:
    table = pd.read_csv(public_file(f"captions-{contest}.csv"))
    return counted(table[list(RATINGS)].to_numpy(), list(RATINGS.values()))


def networks() -> Task:
    results = json.loads(public_file("nas-bench-macro-cifar10.json").read_text("utf-8"))
    return logged([network["test_acc"] for network in results.values()])


#: FindBest's constants were chosen on these, and on about forty other made-up tasks.
SUITE: dict[str, Callable[[], Task]] = {
    "normal means, sd 0.1": partial(gaussian, normal_up_to(3.5), 0.1),
    "normal means, sd 1": partial(gaussian, normal_up_to(3.5), 1),
    "normal means, sd 4": partial(gaussian, normal_up_to(3.5), 4),
    "uniform, 0/1": partial(binary, uniform(0, 1)),
    "uniform to 0.5, 0/1": partial(binary, uniform(0, 0.5)),
    "0.80 to 0.86, sd 0.02": partial(gaussian, uniform(0.8, 0.86), 0.02),
    "accuracies": accuracies,
    "latencies": losses,
    "CartPole": cartpole,
    "captions 651": partial(captions, 651),
    "networks": networks,
}

#: A few good candidates among many that are nearly alike. These also shaped FindBest.
RARE: dict[str, Callable[[], Task]] = {
    f"{share:.0%} good, {noise}": partial(make, rare(share, *means), *settings)
    for noise, make, means, settings in [
        ("sd 0.5", gaussian, (0, 0.2, 1), [0.5]),
        ("sd 0.25", gaussian, (0, 0.05, 1), [0.25]),
        ("0/1", binary, (0.1, 0.02, 0.5), []),
        ("heavy tails", heavy_tailed, (0, 0.05, 1), [0.3]),
    ]
    for share in (0.01, 0.05, 0.2)
}

#: Further shapes, on which a change of the rules is checked.
VARIED: dict[str, Callable[[], Task]] = {
    "Beta(2, 5) means, 0/1": partial(binary, partial(special.betaincinv, 2, 5)),
    "U-shaped means, 0/1": partial(binary, partial(special.betaincinv, 0.3, 0.6)),
    "Pareto means, sd 2": partial(gaussian, lambda u: (1 - 0.9995 * u) ** -0.4, 2),
    "five stars": lambda: counted(
        np.random.default_rng(1).integers(1, 12, (3000, 5)) ** 2, [1, 2, 3, 4, 5]
    ),
    "2% good, sd 0.7": partial(gaussian, rare(0.02, 0, 0.3, 1), 0.7),
    "10% good, 0/1": partial(binary, rare(0.1, 0.6, 0.1, 0.25)),
    "three tiers, sd 0.4": partial(gaussian, lambda u: 0.1 * u + (u > 0.7) + (u > 0.985), 0.4),
    "40% broken and 3% good, sd 0.6": partial(
        gaussian, lambda u: 0.2 * u + (u > 0.97) - 20 * (u < 0.4), 0.6
    ),
    "logistic means, heavy tails": partial(
        heavy_tailed, lambda u: special.logit(0.001 + 0.998 * u), 1
    ),
    "uniform means, sd 1.5": partial(gaussian, uniform(0, 1), 1.5),
}

#: No choice in FindBest's design rests on these.
UNSEEN: dict[str, Callable[[], Task]] = {
    "exponential means, sd 1": partial(gaussian, lambda u: -np.log1p(-0.999 * u), 1),
    "Beta(5, 2) means, 0/1": partial(binary, partial(special.betaincinv, 5, 2)),
    "Beta(1, 15) means, 0/1": partial(binary, partial(special.betaincinv, 1, 15)),
    "square-root means, sd 0.3": partial(gaussian, np.sqrt, 0.3),
    "3% good, sd 0.35": partial(gaussian, rare(0.03, 0, 0.4, 1), 0.35),
    "five steps, sd 0.8": partial(gaussian, lambda u: np.floor(4.1 * u) + 0.1 * u, 0.8),
    "uniform means, heavy tails": partial(heavy_tailed, uniform(0, 1), 0.15),
    "captions 691": partial(captions, 691),
}


@cache
def task(name: str) -> Task:
    return (SUITE | RARE | VARIED | UNSEEN)[name]()
