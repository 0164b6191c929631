"""The examples that a search's candidates are scored on. The core knows only their number."""

import hashlib
import inspect
import json
import numbers
import operator
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Self

from manyarms._util import checks

#: The most that a count may be, and that a sequence may have.
MAX_COUNT, MAX_LISTED = 10**9, 10**7


@dataclass(frozen=True)
class Examples:
    """A sequence of examples. A count stands for its positions."""

    items: Sequence[Any]
    counted: bool = False

    @classmethod
    def checked(cls, name: str, value: Any) -> Self:
        if isinstance(value, numbers.Real):
            return cls(range(checks.count(name, value, at_most=MAX_COUNT)), counted=True)
        if hasattr(value, "columns"):  # it would iterate over its columns
            raise TypeError(f'{name} is a data frame: give its rows, as to_dict("records") does')
        unordered = (str, bytes, os.PathLike, Mapping, Set)
        if isinstance(value, unordered) or not isinstance(value, Iterable):
            raise TypeError(f"{name} must be a sequence or a count, not {value!r:.60}")
        items = value if isinstance(value, range) else list(islice(value, MAX_LISTED + 1))
        if not items:
            raise ValueError(f"{name} is empty")
        if items[MAX_LISTED:]:
            raise ValueError(f"{name} has more than {MAX_LISTED:,} items: give their number")
        return cls(items)

    def differ_from(self, other: Self) -> bool:
        """A count may stand for any examples of that number."""
        if self.counted or other.counted or all(map(operator.is_, self.items, other.items)):
            return False
        return self.digest != other.digest

    @cached_property
    def digest(self) -> str | None:
        """What tells these examples from others in another process. None is for a count."""
        if self.counted:
            return None
        found = hashlib.sha256()
        for position, item in enumerate(self.items):
            try:
                found.update(_text(item).encode() + b"\n")
            except (TypeError, ValueError, RecursionError) as error:
                raise TypeError(
                    f"examples[{position}] cannot be recognised when the search is reopened "
                    f"({error}): give the examples' ids or their number, and look them up"
                ) from None
        return found.hexdigest()


def _contents(value: Any) -> Any:
    """What JSON lacks, as the parts that a pickle would hold. A pickle's own bytes can vary."""
    if isinstance(value, type) or inspect.isroutine(value):
        return value.__name__
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if isinstance(value, Set):
        return sorted(map(_text, value))
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return value.__reduce_ex__(4)[1:3]


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=_contents)
