"""Reservoirs from flat keys, as study files and flags give them. The keys decide the kind."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from manyarms._util import checks
from manyarms._util.formula_text import names_in
from manyarms.config.calls import parse_call
from manyarms.config.keys import Key, Keys, build, checked_values, keys_of
from manyarms.config.schema import is_list
from manyarms.policies.base import positive
from manyarms.reservoirs.base import Reservoir
from manyarms.reservoirs.distribution import DistributionReservoir
from manyarms.reservoirs.finite import MAX_SIZE, FiniteReservoir
from manyarms.reservoirs.power import PowerReservoir
from manyarms.reservoirs.rotting import RottingReservoir, checked_decay
from manyarms.reservoirs.table import TableReservoir
from manyarms.rewards.base import LAWS

Spell = Callable[[str], str]


def _text_or_object(name: str, value: object) -> Any:
    """A study given in Python may hold the object that a file could only name."""
    plain = isinstance(value, str | int | float | list)
    return checks.text(name, value) if plain else value


_TEXT_LAWS = {kind: law for kind, law in LAWS.items() if law.from_text}
_LAW_KEYS = {"rewards": Key(_text_or_object)} | {
    name: Key(key.check) for law in _TEXT_LAWS.values() for name, key in keys_of(law).items()
}
_TAIL_KEYS = {"beta": Key(positive), "tail_constant": Key(positive)}
_TABLE_KEYS = _TAIL_KEYS | {
    "min_count": Key(checks.count),
    "where": Key(),
    "reward_range": Key(checks.interval, takes_list=True),
    "minimize": Key(checks.flag),
    "skip_invalid": Key(checks.flag),
    "totals": Key(checks.flag),
    "header": Key(checks.flag),
    "sep": Key(checks.text),
    "decimal": Key(checks.text),
    "encoding": Key(checks.text),
}
RESERVOIR_KEYS: Keys = {
    **_LAW_KEYS,
    **_TABLE_KEYS,
    "best_mean": Key(checks.number),
    "distribution": Key(_text_or_object),
    "means": Key(takes_list=True),
    "table": Key(_text_or_object),
    "layout": Key(checks.text),
    "counts": Key(),
    "successes": Key(),
    "trials": Key(),
    "arm": Key(),
    "reward": Key(),
    "columns": Key(takes_list=True),
    "pool": Key(partial(checks.count, at_most=MAX_SIZE)),
    "finite": Key(checks.flag),
    "shuffle": Key(checks.flag),
    "decay": Key(checked_decay),
    "floor": Key(checks.number),
}


class Kind(NamedTuple):
    """A constructor, with the keys of its positional arguments and of its keywords."""

    title: str
    make: Callable[..., Reservoir]
    needs: list[str]
    options: list[str]


_POWER = Kind("a power reservoir", PowerReservoir, ["beta"], ["best_mean", *_LAW_KEYS])
_LIST = Kind("a list of means", FiniteReservoir, ["means"], [*_TAIL_KEYS, *_LAW_KEYS])
_DISTRIBUTION = Kind(
    "a distribution", DistributionReservoir, ["distribution"], ["best_mean", *_LIST.options]
)
_ROW_KEYS = ["arm", *_TABLE_KEYS]
_LAYOUTS = {
    "counts": Kind("a counts table", TableReservoir.from_counts, ["table", "counts"], _ROW_KEYS),
    "rates": Kind(
        "a rates table", TableReservoir.from_rates, ["table", "successes", "trials"], _ROW_KEYS
    ),
    "log": Kind("a log table", TableReservoir.from_log, ["table", "arm", "reward"], [*_TABLE_KEYS]),
    "columns": Kind(
        "a columns table", TableReservoir.from_columns, ["table"], ["columns", *_TABLE_KEYS]
    ),
}
#: Without a layout, the first of these keys that is given decides the kind.
_KIND_BY_KEY = {
    "distribution": _DISTRIBUTION,
    "means": _LIST,
    "counts": _LAYOUTS["counts"],
    "successes": _LAYOUTS["rates"],
    "trials": _LAYOUTS["rates"],
    "reward": _LAYOUTS["log"],
    "columns": _LAYOUTS["columns"],
}


def keys_for(given: Mapping[str, Any]) -> Keys:
    """The keys for one reservoir, which include the parameters that its decay names.

    With the default law, the range of its best mean is known.
    """
    named = _names_in_decay(given.get("decay"))
    keys = {name: Key(checks.number) for name in given if name in named} | dict(RESERVOIR_KEYS)
    if any(name in given for name in _LAW_KEYS):
        return keys
    return keys | {"best_mean": Key(partial(checks.number, at_least=0, at_most=1))}


def _names_in_decay(decay: Any) -> set[str]:
    """Those of one formula, or of a study's list of them."""
    formulas = decay if is_list(decay) else [decay]
    return {name for each in formulas if isinstance(each, str) for name in names_in(each)}


def make_reservoir(values: Mapping[str, Any], folder: Path, spell: Spell = str) -> Reservoir:
    """From checked values. A table's path is relative to ``folder``."""
    given = {name: value for name, value in values.items() if value is not None}
    decay, floor = given.pop("decay", None), given.pop("floor", None)
    if decay is None and floor is not None:
        raise ValueError(f"{spell('floor')} needs {spell('decay')}")
    named = _names_in_decay(decay)
    if taken := sorted(named & RESERVOIR_KEYS.keys()):
        raise ValueError(
            f"{spell(taken[0])} is a setting of the reservoir, so {spell('decay')} cannot use that "
            "name: give its parameter another"
        )
    fresh = _fresh_arms({key: given[key] for key in given if key in RESERVOIR_KEYS}, folder, spell)
    if decay is None:
        return fresh
    # In a list of decays, each takes only the parameters that it names.
    parameters = {name: given[name] for name in given if name in named}
    return RottingReservoir(fresh, decay, floor=floor, **parameters)


def _fresh_arms(rest: dict[str, Any], folder: Path, spell: Spell) -> Reservoir:
    pool, finite, shuffle = (rest.pop(name, None) for name in ("pool", "finite", "shuffle"))
    kind = _kind(rest.pop("layout", None), rest, spell)
    listed = kind is _LIST
    if finite is False and (listed or pool is not None):
        cause = spell("means" if listed else "pool")
        raise ValueError(f"{spell('finite')} cannot be false with {cause}")
    if finite and pool is None and not listed and "table" not in kind.needs:
        raise ValueError(f"to be finite, {kind.title} needs {spell('pool')}, the number of arms")
    if listed:
        return _make(kind, rest, folder, spell, size=pool, shuffle=shuffle)
    if finite or pool is not None:
        return FiniteReservoir(_make(kind, rest, folder, spell), size=pool, shuffle=shuffle)
    if shuffle is not None:
        raise ValueError(f"{spell('shuffle')} needs {spell('means')} or {spell('finite')}")
    return _make(kind, rest, folder, spell)


def _make(kind: Kind, rest: dict[str, Any], folder: Path, spell: Spell, **more: Any) -> Reservoir:
    if extra := [spell(name) for name in rest if name not in kind.needs + kind.options]:
        raise ValueError(f"{kind.title} takes no {' or '.join(extra)}")
    if missing := [spell(name) for name in kind.needs if name not in rest]:
        raise ValueError(f"{kind.title} needs {' and '.join(missing)}")
    if "minimize" in rest:
        rest["maximize"] = not rest.pop("minimize")
    if settings := {name: rest.pop(name) for name in _LAW_KEYS if name in rest}:
        rest["rewards"] = _law(settings.pop("rewards", None), settings, spell)
    if isinstance(rest.get("table"), str | os.PathLike):
        rest["table"] = folder / rest["table"]
    if isinstance(rest.get("distribution"), str):
        rest["distribution"] = _distribution(rest["distribution"])
    arguments = [rest.pop(name) for name in kind.needs]
    return kind.make(*arguments, **rest, **more)


def _kind(layout: str | None, values: Mapping[str, Any], spell: Spell) -> Kind:
    if layout is not None:
        if layout.lower() not in _LAYOUTS:
            names = ", ".join(_LAYOUTS)
            raise ValueError(f"{spell('layout')} must be one of {names}, not {layout!r:.60}")
        return _LAYOUTS[layout.lower()]
    for name, kind in _KIND_BY_KEY.items():
        if name in values:
            return kind
    if "table" in values:
        raise ValueError(
            f"{spell('table')} needs {spell('counts')}; or {spell('successes')} and "
            f"{spell('trials')}; or {spell('arm')} and {spell('reward')}; or {spell('layout')} "
            "set to columns"
        )
    return _POWER


def _law(call: Any, settings: dict[str, Any], spell: Spell) -> Any:
    """The law that is named, or else the one that has these settings."""
    given = " and ".join(map(spell, settings))
    if call is None:
        fitting = [
            kind for kind, law in _TEXT_LAWS.items() if settings.keys() <= keys_of(law).keys()
        ]
        if len(fitting) != 1:
            raise ValueError(f"{given} must be the settings of one reward law")
        (call,) = fitting
    elif not isinstance(call, str):
        if settings:
            raise ValueError(f"{given} cannot go with a reward law that is already made")
        return call
    name, arguments, keywords = parse_call(call)
    if (law := _TEXT_LAWS.get(name.lower())) is None:
        names = ", ".join(_TEXT_LAWS)
        raise ValueError(f"{spell('rewards')} must be one of {names}, not {name!r:.60}")
    keys = keys_of(law)
    values = dict(zip(keys, arguments, strict=False)) | keywords | settings
    if len(values) < len(arguments) + len(keywords) + len(settings):
        takes = ", ".join(keys) or "no settings"
        raise ValueError(f"{call!r:.60} has a value too many: {law.__name__} takes {takes}")
    return build(law, keys, checked_values(keys, values, law.__name__))


def _distribution(call: str) -> Any:
    name, arguments, keywords = parse_call(call)
    try:
        from scipy import stats
    except ImportError:
        raise ImportError("a distribution by name needs SciPy: pip install scipy") from None
    family = getattr(stats, name.lower(), None)
    if not isinstance(family, stats.rv_continuous):
        raise ValueError(f"distribution {name!r:.60} is not a continuous one of scipy.stats")
    for value in (*arguments, *keywords.values()):
        checks.number(f"each parameter of distribution {name}", value)
    try:
        return family(*arguments, **keywords)
    except TypeError:
        takes = ", ".join(filter(None, [family.shapes, "loc=0, scale=1"]))
        raise ValueError(f"distribution must be {name}({takes}), not {call!r:.60}") from None
