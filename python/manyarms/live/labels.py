"""Short labels that tell candidates apart, such as prompts with the same opening."""

import json
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate, pairwise

from manyarms._util.text import printable

#: How far back from a difference a label goes, to begin at the start of a word.
_LONGEST_WORD = 12


def labels(candidates: Sequence[object], width: int) -> list[str]:
    """Their JSON, safe to print. A long one keeps its start, and where it parts from each other.

    Unequal candidates get unequal labels, which pass ``width`` only if that takes more room.
    """
    texts = [printable(json.dumps(each, ensure_ascii=False)) for each in candidates]
    ordered = sorted(set(texts))
    shared = [_shared_length(*pair) for pair in pairwise(ordered)]
    short = {}
    for place, text in enumerate(ordered):
        # Two texts share the least that any neighbours between them do.
        forks = {0, *accumulate(shared[place:], min), *accumulate(reversed(shared[:place]), min)}
        choices = (_excerpts(text, forks, reach) for reach in range(width, 0, -1))
        fitting = (choice for choice in choices if len(choice) <= width)
        short[text] = text if len(text) <= width else next(fitting, _excerpts(text, forks, 1))
    return [short[text] for text in texts]


def _excerpts(text: str, forks: set[int], reach: int) -> str:
    """The word before each fork and ``reach`` characters from it, with dots for what is between."""
    label, end = "", 0
    for fork in sorted(forks):
        earliest = max(fork - _LONGEST_WORD, 0)
        start = max(text.rfind(" ", earliest, fork) + 1, earliest)
        gap = start > end + 3
        label += "..." * gap + text[start if gap else end : fork + reach]
        end = fork + reach
    return label + (text[end:] if len(text) <= end + 3 else "...")


def _shared_length(one: str, other: str) -> int:
    """That of the opening that they have in common."""
    lengths = range(1, len(one) + 1)
    return bisect(lengths, False, key=lambda length: not other.startswith(one[:length]))
