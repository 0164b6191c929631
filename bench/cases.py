"""The reservoirs of the benchmarks."""

from pathlib import Path

import pytest

import manyarms as ma

CAPTIONS = Path(__file__).parents[2] / "shared" / "data" / "captions-651.csv"
UNIFORM = ma.PowerReservoir(1)
HALF = ma.PowerReservoir(1, 0.5)


def captions(*rewards: float) -> ma.TableReservoir:
    """The three ratings of a public contest, as these rewards; see docs/performance.md."""
    if not CAPTIONS.exists():
        pytest.skip(f"needs {CAPTIONS}")
    counts = dict(zip(("unfunny", "somewhat_funny", "funny"), rewards, strict=True))
    return ma.TableReservoir.from_counts(CAPTIONS, counts=counts, beta=1)


def rows(*counts: tuple[int, int, int]) -> ma.TableReservoir:
    """Each row counts rewards of 0, ½ and 1."""
    columns = dict(zip("abc", zip(*counts, strict=True), strict=True))
    return ma.TableReservoir.from_counts(columns, counts={"a": 0, "b": 0.5, "c": 1}, beta=1)
