"""See how few evaluations would have found the best candidate of a finished score matrix.

    python examples/replay_scores.py [scores.csv] --tolerance 0.01

The file has a row for each candidate and a column for each example, with commas between the scores
and no header. Without one, 100 made-up prompts answer 500 questions of varying difficulty.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import manyarms as ma


def made_up() -> NDArray[np.float64]:
    rng = np.random.default_rng(1)
    odds = rng.normal(0.5, 0.8, (100, 1)) - rng.normal(0, 2, 500)
    return (rng.random(odds.shape) < 1 / (1 + np.exp(-odds))).astype(float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="the scores, with a row for each candidate")
    parser.add_argument("--tolerance", type=float, default=0.01, help="the margin to stop at")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    scores = np.loadtxt(options.file, delimiter=",", ndmin=2) if options.file else made_up()
    means = scores.mean(axis=1)

    def replay(label: str, **ending: float) -> ma.Bandit:
        search = ma.optimize(
            lambda row, column: scores[row, column],
            range(len(scores)),
            examples=scores.shape[1],
            rng=options.seed,
            **ending,
        )
        row, share = search.best().candidate, len(search.history()) / scores.size
        print(
            f"{label}: row {row}, with a true mean of {means[row]:.3f}, from {share:.0%} of cells"
        )
        return search

    print(f"Of {len(scores)} candidates, the best has {means.max():.3f} over all examples.")
    for share in 0.02, 0.05, 0.1:
        replay("With a budget", budget=max(round(share * scores.size), 1))
    print(replay("With a tolerance", tolerance=options.tolerance))


if __name__ == "__main__":
    main()
