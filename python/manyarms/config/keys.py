"""The named values that a constructor takes, read from its signature."""

import dataclasses
import inspect
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from manyarms._util import checks
from manyarms._util.text import hint
from manyarms.policies.base import Check


def unchecked(name: str, value: Any) -> Any:
    """Leaves the check to the constructor."""
    return value


@dataclass(frozen=True)
class Key:
    """One key of a study file, which is also a flag or a setting in ``--policy``."""

    check: Check = unchecked
    #: Whether its value is a list. A list for any other key spans a grid.
    takes_list: bool = False
    required: bool = False
    default: Any = None

    def checked(self, name: str, value: Any) -> Any:
        """Where the default is None, None is not checked."""
        return None if value is None and self.default is None else self.check(name, value)


#: Among a constructor's keys, this one stands for every other name, as ``**parameters`` does.
ANY_OTHER = "**"

Keys = Mapping[str, Key]

_PLAIN_CHECKS: dict[tuple[Any, ...], Check] = {
    (bool,): checks.flag,
    (int,): partial(checks.count, at_least=-(2**53)),
    (float,): checks.number,
    (str,): checks.text,
}


def keys_of(make: Callable[..., Any]) -> Keys:
    """A key for each parameter. Its check is that of its dataclass field, or else of its type."""
    fields = dataclasses.fields(make) if dataclasses.is_dataclass(make) else ()
    own_checks = {field.name: field.metadata.get("check") for field in fields}
    keys: dict[str, Key] = {}
    for name, parameter in inspect.signature(make).parameters.items():
        members = _members(parameter.annotation)
        check = own_checks.get(name) or _PLAIN_CHECKS.get(members, unchecked)
        takes_list = all(map(_is_list_type, members))
        if parameter.kind is parameter.VAR_KEYWORD:
            keys[ANY_OTHER] = Key(check, takes_list)
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            required = parameter.default is parameter.empty
            keys[name] = Key(check, takes_list, required, parameter.default)
    return keys


def checked_values(
    keys: Keys, values: Mapping[str, Any], owner: str, spell: Callable[[str], str] = str
) -> dict[str, Any]:
    """Raises at the first bad value. ``spell`` writes a key as the user would."""
    checked = {}
    for name, value in values.items():
        if (key := keys.get(name, keys.get(ANY_OTHER))) is None:
            raise ValueError(f"{owner} has no setting {name!r:.60}{hint(name, keys)}")
        checked[name] = key.checked(spell(name), value)
    return checked


def build(make: Callable[..., Any], keys: Keys, values: Mapping[str, Any]) -> Any:
    """Call a constructor, with a plain message if a value that it needs is missing."""
    for name, key in keys.items():
        if key.required and name not in values:
            raise ValueError(f"{make.__name__} needs a value for its setting {name}")
    return make(**values)


def _members(annotation: Any) -> tuple[Any, ...]:
    """The alternatives of a union, apart from None, and without their type arguments."""
    union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    members = typing.get_args(annotation) if union else [annotation]
    return tuple(typing.get_origin(one) or one for one in members if one is not types.NoneType)


def _is_list_type(kind: Any) -> bool:
    iterable = isinstance(kind, type) and issubclass(kind, Iterable)
    return iterable and not issubclass(kind, str | Mapping)
