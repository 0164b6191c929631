"""The examples that a search's candidates are scored on. The core knows only their number."""

import hashlib
import json
import numbers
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

    @classmethod
    def checked(cls, name: str, value: Any) -> Self:
        if isinstance(value, numbers.Real):
            return cls(range(checks.count(name, value, at_most=MAX_COUNT)))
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

    @cached_property
    def digest(self) -> str | None:
        """What tells these examples from others in another process. None is for a count."""
        if self.items == range(len(self.items)):
            return None
        found = hashlib.sha256()
        for position, item in enumerate(self.items):
            try:
                found.update(json.dumps(item, sort_keys=True, default=_contents).encode() + b"\n")
            except (TypeError, ValueError, RecursionError) as error:
                raise TypeError(
                    f"examples[{position}] cannot be recognised when the search is reopened "
                    f"({error}): give the examples' ids or their number, and look them up"
                ) from None
        return found.hexdigest()


def _contents(value: Any) -> Any:
    """An array, a path or a record as JSON values."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if callable(value) or not hasattr(value, "__dict__"):
        raise TypeError(f"it holds a value of type {type(value).__name__}")
    return vars(value)
