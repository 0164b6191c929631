"""What a capable researcher writes in ten minutes with Numba: the baseline for short runs.

`means` is [replication, arm]. Each function returns the regret of each replication.
"""

from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Loop = Callable[[Floats, int, bool, np.random.Generator], Floats]

compiled = njit(fastmath=True, error_model="numpy")


@compiled
def ucb1(means: Floats, horizon: int, gaussian: bool, rng: np.random.Generator) -> Floats:
    runs, arms = means.shape
    regret, mean, width = np.empty(runs), np.empty(arms), np.empty(arms)
    factor = np.sqrt(2 * np.log(np.arange(1, horizon + 1)))
    for run in range(runs):
        pulls, sums = np.zeros(arms), np.zeros(arms)
        for t in range(horizon):
            arm = t
            if t >= arms:
                best = -1e300
                for k in range(arms):
                    index = mean[k] + factor[t] * width[k]
                    if index > best:
                        best, arm = index, k
            sums[arm] += (
                means[run, arm] + rng.standard_normal()
                if gaussian
                else 1.0 * (rng.random() < means[run, arm])
            )
            pulls[arm] += 1
            mean[arm], width[arm] = sums[arm] / pulls[arm], 1 / np.sqrt(pulls[arm])
        regret[run] = horizon * means[run].max() - (pulls * means[run]).sum()
    return regret


@compiled
def moss(means: Floats, horizon: int, gaussian: bool, rng: np.random.Generator) -> Floats:
    """`MOSS(weight=2)`."""
    runs, arms = means.shape
    regret, index = np.empty(runs), np.empty(arms)
    counts = np.arange(1, horizon + 1)
    bonus = np.sqrt(2 * np.maximum(np.log(horizon / (arms * counts)), 0) / counts)
    for run in range(runs):
        pulls, sums = np.zeros(arms, np.int64), np.zeros(arms)
        for t in range(horizon):
            arm = t
            if t >= arms:
                best = -1e300
                for k in range(arms):
                    if index[k] > best:
                        best, arm = index[k], k
            sums[arm] += (
                means[run, arm] + rng.standard_normal()
                if gaussian
                else 1.0 * (rng.random() < means[run, arm])
            )
            pulls[arm] += 1
            index[arm] = sums[arm] / pulls[arm] + bonus[pulls[arm] - 1]
        regret[run] = horizon * means[run].max() - (pulls * means[run]).sum()
    return regret


@compiled
def kl_upper(p: float, entropy: float, budget: float) -> float:
    """Newton's method from above. `entropy` is p ln p + (1 - p) ln(1 - p)."""
    if p >= 1:
        return 1 - 1e-15
    if p <= 0:
        return min(1 - np.exp(-budget), 1 - 1e-15)
    q = min(p + np.sqrt(budget / 2), 1 - np.exp((entropy - budget) / (1 - p)))
    if q > 1 - 1e-12:
        return min(q, 1 - 1e-15)
    for _ in range(30):
        step = (entropy - p * np.log(q) - (1 - p) * np.log(1 - q) - budget) * q * (1 - q) / (q - p)
        q -= step
        if step < 1e-6:
            break
    return q


@compiled
def klucb(means: Floats, horizon: int, gaussian: bool, rng: np.random.Generator) -> Floats:
    """It solves for the last leader, and for another arm only if that one can win."""
    runs, arms = means.shape
    regret, mean, entropy, share = np.empty(runs), np.empty(arms), np.empty(arms), np.empty(arms)
    logs = np.log(np.arange(1, horizon + 1))
    for run in range(runs):
        pulls, sums, arm = np.zeros(arms), np.zeros(arms), 0
        for t in range(horizon):
            if t < arms:
                arm = t
            else:
                last, best = arm, kl_upper(mean[arm], entropy[arm], logs[t] * share[arm])
                u, v = np.log(best), np.log(1 - best)
                for k in range(arms):
                    if k != last and (
                        mean[k] > best
                        or entropy[k] - mean[k] * u - (1 - mean[k]) * v < logs[t] * share[k]
                    ):
                        index = kl_upper(mean[k], entropy[k], logs[t] * share[k])
                        if index > best:
                            best, arm, u, v = index, k, np.log(index), np.log(1 - index)
            sums[arm] += rng.random() < means[run, arm]
            pulls[arm] += 1
            p = mean[arm] = sums[arm] / pulls[arm]
            share[arm] = 1 / pulls[arm]
            entropy[arm] = (
                p * np.log(p) + (1 - p) * np.log(1 - p) if 0 < sums[arm] < pulls[arm] else 0.0
            )
        regret[run] = horizon * means[run].max() - (pulls * means[run]).sum()
    return regret


@compiled
def thompson(means: Floats, horizon: int, gaussian: bool, rng: np.random.Generator) -> Floats:
    """On Gaussian rewards the prior is flat, so each arm is pulled first."""
    runs, arms = means.shape
    regret, mean, width = np.empty(runs), np.empty(arms), np.empty(arms)
    for run in range(runs):
        pulls, sums = np.zeros(arms), np.zeros(arms)
        for t in range(horizon):
            arm, best = t, -1e300
            if not gaussian:
                for k in range(arms):
                    sample = rng.beta(1 + sums[k], 1 + pulls[k] - sums[k])
                    if sample > best:
                        best, arm = sample, k
            elif t >= arms:
                for k in range(arms):
                    sample = mean[k] + width[k] * rng.standard_normal()
                    if sample > best:
                        best, arm = sample, k
            sums[arm] += (
                means[run, arm] + rng.standard_normal()
                if gaussian
                else 1.0 * (rng.random() < means[run, arm])
            )
            pulls[arm] += 1
            mean[arm], width[arm] = sums[arm] / pulls[arm], 1 / np.sqrt(pulls[arm])
        regret[run] = horizon * means[run].max() - (pulls * means[run]).sum()
    return regret
