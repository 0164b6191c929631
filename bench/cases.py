"""The reservoirs of the benchmarks."""

import os
from pathlib import Path

import pytest

import manyarms as ma

UNIFORM = ma.PowerReservoir(1)
HALF = ma.PowerReservoir(1, 0.5)


def public_file(name: str) -> Path:
    """A public data file (docs/internals/data.md). The benchmark is skipped without it."""
    path = Path(os.environ.get("MANYARMS_DATA", ""), name)
    if "MANYARMS_DATA" not in os.environ or not path.exists():
        pytest.skip(f"needs {name} in the folder that MANYARMS_DATA names")
    return path


def captions(*rewards: float) -> ma.TableReservoir:
    """The three ratings of a public contest, as these rewards; see docs/internals/data.md."""
    counts = dict(zip(("unfunny", "somewhat_funny", "funny"), rewards, strict=True))
    return ma.TableReservoir.from_counts(public_file("captions-651.csv"), counts=counts, beta=1)


def rows(*counts: tuple[int, int, int]) -> ma.TableReservoir:
    """Each row counts rewards of 0, ½ and 1."""
    columns = dict(zip("abc", zip(*counts, strict=True), strict=True))
    return ma.TableReservoir.from_counts(columns, counts={"a": 0, "b": 0.5, "c": 1}, beta=1)
