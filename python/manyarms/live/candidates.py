"""Candidates are kept as JSON text, so no caller can change one that the bandit holds."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

MAX_SIZE = 1_000_000
MAX_DEPTH = 100
MAX_DIGITS = 4000  # Python reads no integer of over 4,300

_TOO_LONG = 10**MAX_DIGITS
_SEPARATORS = (",", ":")
_read = json.JSONDecoder().raw_decode


def encode(candidate: object, name: str = "candidate") -> str:
    """Tuples and arrays become lists, and NumPy scalars become numbers. Nothing else changes."""
    room = MAX_SIZE

    # The size is counted on the way, since a small object can repeat its parts without end.
    def spend(size: int) -> None:
        nonlocal room
        room -= size
        if room < 0:
            raise ValueError(f"{name} is larger than the limit of {MAX_SIZE:,} characters of JSON")

    def plain(value: Any, depth: int) -> Any:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufUO":
            if (items := math.prod(max(length, 1) for length in value.shape)) > room:
                spend(items)
            value = value.tolist()
        spend(1 + len(value) if isinstance(value, str) else 1)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"{name} holds {value}, which JSON does not have")
        if isinstance(value, int):
            if abs(value) >= _TOO_LONG:
                raise ValueError(f"{name} holds an integer of more than {MAX_DIGITS:,} digits")
            spend(value.bit_length() // 4)
        if value is None or isinstance(value, str | int | float):
            return value
        if not isinstance(value, list | tuple | Mapping):
            raise TypeError(
                f"{name} must be made of JSON values (None, booleans, numbers, strings, lists and "
                f"dicts), but holds a value of type {type(value).__name__}"
            )
        if depth == MAX_DEPTH:
            raise ValueError(f"{name} is nested more than {MAX_DEPTH} deep, or contains itself")
        if not isinstance(value, Mapping):
            return [plain(item, depth + 1) for item in value]
        for key in value:
            if not isinstance(key, str):
                raise TypeError(f"{name} has the key {key!r:.60}, but JSON keys are strings")
        return {plain(key, depth): plain(item, depth + 1) for key, item in value.items()}

    text = json.dumps(plain(candidate, 0), separators=_SEPARATORS)
    room = MAX_SIZE
    spend(len(text))
    return text


def decode(text: str | None) -> Any:
    return None if text is None else _read(text)[0]


def canonical(text: str) -> str:
    """The same for candidates that differ only in the order of their keys."""
    return json.dumps(decode(text), sort_keys=True, separators=_SEPARATORS)
