"""The observed rewards of many arms, in one canonical form."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Under these limits counts are exact as floats, and no sum of rewards overflows.
MAX_OBSERVATIONS = 2**53 - 1
MAX_REWARD = 1e150


class Outcomes(NamedTuple):
    """Each arm's rewards and how often each was seen, in compressed sparse rows.

    Attributes
    ----------
    offsets
        Arm ``k`` has the entries from ``offsets[k]`` up to ``offsets[k + 1]``, at least one.
    values
        Rewards in the table's own units, ascending and distinct within an arm.
    counts
        How often each was seen, at least once.

    Examples
    --------
    >>> Outcomes(np.array([0, 2]), np.array([1.0, 3.0]), np.array([3, 1])).means()
    array([1.5])
    """

    offsets: NDArray[np.int64]
    values: NDArray[np.float64]
    counts: NDArray[np.int64]

    def observations(self) -> NDArray[np.int64]:
        """The number of rewards seen from each arm."""
        return np.add.reduceat(self.counts, self.offsets[:-1])

    def means(self) -> NDArray[np.float64]:
        """Each arm's mean, never outside its values."""
        arms = np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))
        # bincount adds in order on every machine, which sum() and dot() do not promise.
        means = np.bincount(arms, self.values * self.counts) / self.observations()
        return np.clip(means, self.values[self.offsets[:-1]], self.values[self.offsets[1:] - 1])

    def digest(self) -> str:
        """The SHA-256 of the three arrays, little-endian, after the number of arms."""
        sha = hashlib.sha256((len(self.offsets) - 1).to_bytes(8, "little"))
        for array in self:
            sha.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        return sha.hexdigest()


def pool(
    arms: NDArray[np.int64], values: NDArray[np.float64], counts: NDArray[np.int64]
) -> Outcomes:
    """Merge entries of the same arm and value. Counts are positive; unseen arms get no row."""
    # NumPy sorts integers of up to 16 bits in linear time.
    order = np.lexsort((values, arms.astype(np.min_scalar_type(arms.max()))))
    arms, values = arms[order], values[order]
    new_arm = np.r_[True, arms[1:] != arms[:-1]]
    starts = np.flatnonzero(new_arm | np.r_[True, values[1:] != values[:-1]])
    offsets = np.r_[np.flatnonzero(new_arm[starts]), len(starts)]
    return Outcomes(offsets, values[starts], np.add.reduceat(counts[order], starts))


def sealed(outcomes: Outcomes) -> Outcomes:
    """A read-only copy, checked to keep the promises of `Outcomes`."""
    if not isinstance(outcomes, Outcomes):
        raise TypeError("outcomes must be Outcomes; read a table with from_counts or its siblings")
    offsets = np.asarray(outcomes.offsets).astype(np.int64, casting="safe")
    values = np.asarray(outcomes.values).astype(np.float64, casting="safe")
    counts = np.asarray(outcomes.counts).astype(np.int64, casting="safe")
    if not (
        offsets.ndim == values.ndim == counts.ndim == 1
        and len(offsets) > 1
        and offsets[0] == 0
        and offsets[-1] == len(values) == len(counts)
        and (offsets[1:] > offsets[:-1]).all()
        and (np.abs(values) <= MAX_REWARD).all()
        and np.delete(values[1:] > values[:-1], offsets[1:-1] - 1).all()
        and (counts > 0).all()
        and counts.sum(dtype=np.float64) <= MAX_OBSERVATIONS
    ):
        raise ValueError("outcomes must be non-empty rows of ascending values and positive counts")
    values += 0.0  # -0.0 and 0.0 are one reward, with one digest.
    for array in offsets, values, counts:
        array.setflags(write=False)
    return Outcomes(offsets, values, counts)
