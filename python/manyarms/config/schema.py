"""Checks a study's values against their keys, and collects every fault with its place."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from manyarms._util.text import hint
from manyarms.config.keys import ANY_OTHER, Key, Keys


class Fault(NamedTuple):
    """What is wrong with a key, or with the item of its list that has this number."""

    key: str
    item: int | None
    message: str


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def spans_grid(key: Key | None, value: Any) -> bool:
    """Whether a value is a list of choices, as opposed to the one list that the key takes."""
    if not is_list(value):
        return False
    return key is None or not key.takes_list or any(map(is_list, value))


def checked_grid(keys: Keys, table: Mapping[str, Any]) -> tuple[dict[str, list[Any]], list[Fault]]:
    """The good choices for each key of a study's table, and the faults of the others."""
    choices: dict[str, list[Any]] = {name: [] for name in table}
    faults = []
    for name, value in table.items():
        key = keys.get(name, keys.get(ANY_OTHER))
        if key is None or not isinstance(name, str):
            faults.append(Fault(str(name), None, f"unknown key{hint(str(name), keys)}"))
            continue
        items: Any = list(enumerate(value)) if spans_grid(key, value) else [(None, value)]
        if not items:
            faults.append(Fault(name, None, "the list is empty"))
        for number, item in items:
            try:
                choices[name].append(key.checked(name, item))
            except (TypeError, ValueError, ImportError) as error:
                faults.append(Fault(name, number, str(error)))
    return choices, faults


def checked_document(keys: Keys, values: Mapping[str, Any]) -> tuple[dict[str, Any], list[Fault]]:
    """The good values, defaults included, and the faults of the others. Nothing spans a grid."""
    given = {name: key.default for name, key in keys.items()} | dict(values)
    single = {name: [value] for name, value in given.items() if value is not None}
    choices, faults = checked_grid(keys, single)
    missing = [name for name, key in keys.items() if key.required and name not in single]
    faults += [Fault(name, None, "this key is missing") for name in missing]
    good = {name: found[0] for name, found in choices.items() if found}
    return good, [fault._replace(item=None) for fault in faults]
