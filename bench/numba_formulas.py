"""Numba loops for other indices and for UCB-AIR, on 0/1 rewards, in the form of numba_loops.py."""

from collections.abc import Callable

import numpy as np
from numba_loops import Floats, Loop, compiled

Parts = tuple[float, float, float]


def scan(of_arm: Callable[..., Parts], index: Callable[..., float]) -> Loop:
    """A loop that keeps `of_arm(mean, pulls)` for each arm, and computes every index from it.

    `index` also takes t, ln t and the root of ln t, which come from tables. The indices have a
    loop of their own, so that the compiler can vectorise it.
    """
    of_arm, index = compiled(of_arm), compiled(index)

    @compiled
    def loop(means: Floats, horizon: int, gaussian: bool, rng: np.random.Generator) -> Floats:
        runs, arms = means.shape
        regret, values = np.empty(runs), np.empty(arms)
        a, b, c = np.empty(arms), np.empty(arms), np.empty(arms)
        logs = np.log(np.arange(1, horizon + 1))
        roots = np.sqrt(logs)
        for run in range(runs):
            pulls, sums = np.zeros(arms), np.zeros(arms)
            for t in range(horizon):
                arm = t
                if t >= arms:
                    for k in range(arms):
                        values[k] = index(a[k], b[k], c[k], t + 1.0, logs[t], roots[t])
                    best = -1e300
                    for k in range(arms):
                        if values[k] > best:
                            best, arm = values[k], k
                sums[arm] += rng.random() < means[run, arm]
                pulls[arm] += 1
                a[arm], b[arm], c[arm] = of_arm(sums[arm] / pulls[arm], pulls[arm])
            regret[run] = horizon * means[run].max() - (pulls * means[run]).sum()
        return regret

    return loop


#: Formulas of papers: UCB-V, UCB-Tuned and an anytime MOSS.
PUBLISHED = {
    "mean + sqrt(2 * variance * log(t) / pulls) + 3 * log(t) / pulls": scan(
        lambda m, s: (m, np.sqrt(2 * m * (1 - m) / s), 3 / s),
        lambda m, b, c, t, log, root: m + b * root + c * log,
    ),
    "mean + sqrt(log(t) / pulls * min(0.25, variance + sqrt(2 * log(t) / pulls)))": scan(
        lambda m, s: (m, 1 / s, np.sqrt(2 / s)),
        lambda m, b, c, t, log, root: m + np.sqrt(log * b * min(0.25, m * (1 - m) + c * root)),
    ),
    "mean + sqrt(max(log(t / (10 * pulls)), 0) / pulls)": scan(
        lambda m, s: (m, np.log(10 * s), 1 / s),
        lambda m, b, c, t, log, root: m + np.sqrt(max(log - b, 0.0) * c),
    ),
}

#: Formulas under which the lead changes in nearly every round.
RESTLESS = {
    "t / pulls": scan(lambda m, s: (m, 1 / s, 0.0), lambda m, b, c, t, log, root: t * b),
    "mean + sqrt(t) / (1 + pulls)": scan(
        lambda m, s: (m, 1 / (1 + s), 0.0), lambda m, b, c, t, log, root: m + np.sqrt(t) * b
    ),
    "mean + sqrt(2 * log(t) / pulls) + log(t)": scan(
        lambda m, s: (m, np.sqrt(2 / s), 0.0), lambda m, b, c, t, log, root: m + b * root + log
    ),
}


@compiled
def ucb_air(runs: int, horizon: int, best_mean: float, rng: np.random.Generator) -> Floats:
    """With uniform means. It recomputes an index only when that has changed."""
    regret, most = np.zeros(runs), int(np.sqrt(horizon)) + 1
    means, index = np.empty(most), np.empty(most)
    for run in range(runs):
        pulls, sums, arms, end, e = np.zeros(most), np.zeros(most), 0, 0, 0.0
        for t in range(1, horizon + 1):
            if t > end:
                end = max(2 * end, 2)
                e = 2 * np.log(10 * np.log(end))
                for k in range(arms):
                    m = sums[k] / pulls[k]
                    index[k] = m + np.sqrt(2 * m * (1 - m) * e / pulls[k]) + 3 * e / pulls[k]
            arm, best = arms, -1e300
            if arms * arms < t:
                means[arm] = best_mean * rng.random()
                arms += 1
            else:
                for k in range(arms):
                    if index[k] > best:
                        best, arm = index[k], k
            sums[arm] += rng.random() < means[arm]
            pulls[arm] += 1
            m = sums[arm] / pulls[arm]
            index[arm] = m + np.sqrt(2 * m * (1 - m) * e / pulls[arm]) + 3 * e / pulls[arm]
        regret[run] = horizon * best_mean - (pulls[:arms] * means[:arms]).sum()
    return regret


@compiled
def threshold(runs: int, horizon: int, level: float, rng: np.random.Generator) -> Floats:
    """With uniform means. It draws a new arm whenever the present one's mean is below `level`."""
    regret = np.zeros(runs)
    for run in range(runs):
        mean, wins, pulls, lost = rng.random(), 0.0, 0.0, 0.0
        for _ in range(horizon):
            if wins < level * pulls:
                mean, wins, pulls = rng.random(), 0.0, 0.0
            wins += rng.random() < mean
            pulls += 1
            lost += 1 - mean
        regret[run] = lost
    return regret
