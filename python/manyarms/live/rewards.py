"""Checks of the results that a search is given."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from manyarms._util import checks
from manyarms._util.text import counted
from manyarms.live.settings import Settings

#: The limit on rewards with no range, so that the sums of their squares stay finite.
LARGEST_UNBOUNDED = 1e100
MAX_COUNT = 10**14


def checked_reward(reward: Any, settings: Settings) -> float:
    """The reward as a float, if this search can take it."""
    number = reward if type(reward) is float else _as_float(reward)
    low, high = settings.reward_range or (-LARGEST_UNBOUNDED, LARGEST_UNBOUNDED)
    if low <= number <= high:
        return number
    if math.isnan(number):
        raise ValueError("reward is NaN: cancel the trial, or tell it the worst reward")
    if settings.reward_range is None:
        raise ValueError(
            f"reward {number!r} is not within ±{LARGEST_UNBOUNDED:g}: cancel the trial, or give "
            "the search a reward_range and clip=True"
        )
    if not settings.clip:
        raise ValueError(
            f"reward {number!r} is outside reward_range ({low!r}, {high!r}), and clip is not set"
        )
    return number


def is_batch(value: object) -> bool:
    """Whether it holds several trials or rewards."""
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return several and getattr(value, "ndim", 1) > 0


def paired(trials: Iterable[Any], rewards: Any) -> Iterable[tuple[Any, Any]]:
    if not is_batch(rewards):
        raise TypeError(f"several trials need a reward each, in a list, not {rewards!r:.60}")
    # A mapping would give its keys, and a frame the names of its columns.
    for each in trials, rewards:
        if isinstance(each, set | frozenset | Mapping) or hasattr(each, "columns"):
            raise TypeError(f"give trials and rewards in order, not as a {type(each).__name__}")
    trials, rewards = list(trials), list(rewards)
    if len(trials) != len(rewards):
        raise ValueError(
            f"{counted(len(trials), 'trial')} cannot take {counted(len(rewards), 'reward')}"
        )
    return zip(trials, rewards, strict=True)


def checked_counts(successes: object, trials: object, settings: Settings) -> tuple[int, int]:
    """Counts of rewards of 1, and of rewards of 0 or 1."""
    count = checks.count("trials", trials, at_most=MAX_COUNT)
    ones = checks.count("successes", successes, at_least=0)
    if ones > count:
        raise ValueError(f"successes must be at most trials, not {ones:,} of {count:,}")
    low, high = settings.reward_range or (0, 1)
    if low > 0 or high < 1:
        raise ValueError(
            f"successes count rewards of 1 among rewards of 0, and reward_range ({low!r}, "
            f"{high!r}) does not hold both"
        )
    return ones, count


def _as_float(reward: Any) -> float:
    """Anything with ``__float__``, apart from NumPy's text, times and complex numbers."""
    number = reward
    if isinstance(reward, np.ndarray | np.generic):
        real = reward.size == 1 and reward.dtype.kind in "biuf"
        number = reward.reshape(()) if real else None
    if hasattr(type(number), "__float__"):
        try:
            return float(number)
        except OverflowError:
            raise ValueError("reward is too large") from None
        except (TypeError, ValueError, RuntimeError) as error:  # a tensor of several numbers, say
            raise TypeError(f"reward must be a number, not {reward!r:.60}: {error}") from None
    raise TypeError(f"reward must be a number, not {reward!r:.60}")
