"""JSON Lines, and JSON arrays of records.

Arrow's JSON reader would refuse a key with values of mixed types, and round large integers.
"""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from manyarms.tables.arrays import as_arrow
from manyarms.tables.header import locate
from manyarms.tables.labels import fold
from manyarms.tables.request import Request
from manyarms.tables.rows import Cells, Origin

HEADER_RECORDS = 2**16  # The columns are the keys of this many records.

_FLATTEN = (
    "to flatten a deeper document, json.load it and pass from_columns each arm's rewards, as in "
    "{name: arm['scores'] for name, arm in document.items()}, or for records under one key, pass "
    "pandas.json_normalize(document['key'])"
)

Record = dict[str, Any]
Keys = tuple[str, ...]  # those that lead to a nested value


def read_records(data: bytes, encoding: str, request: Request, origin: Origin) -> Cells:
    is_array = bool(re.match(rb"\s*\[", data))
    records = _array(data, origin) if is_array else _lines(data, origin)
    first = list(islice(records, HEADER_RECORDS))
    wanted = set(map(fold, request.wanted))
    paths = list(dict.fromkeys(keys for _, record in first for keys in _paths(record, wanted)))
    positions = locate([".".join(keys) for keys in paths], request, origin, hint=f"; {_FLATTEN}")
    origin = Origin(origin.title, "record") if is_array else origin

    places, values = [], {i: list[Any]() for i in positions.all}
    for place, record in chain(first, records):
        places.append(place)
        for i, column in values.items():
            value: Any = record
            for key in paths[i]:
                value = value.get(key) if isinstance(value, dict) else None
            column.append(value)
    for i, name in positions.numeric.items():
        if isinstance(values[i][0], list | dict):
            raise origin.error(f"this holds several values; {_FLATTEN}", places[0], name)
    columns = {i: as_arrow(column, numeric=i in positions.numeric) for i, column in values.items()}
    return Cells(origin, positions, columns, places.__getitem__, encoding=encoding)


def _lines(data: bytes, origin: Origin) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(io.BytesIO(data), 1):
        if text := line.decode().strip():
            problem = "not a JSON object on one line, as JSON Lines has"
            try:
                record = json.loads(text)
            except (ValueError, RecursionError) as error:
                record, problem = None, f"{problem} ({getattr(error, 'msg', error)})"
            if not isinstance(record, dict):
                raise origin.error(f"{problem}; {_FLATTEN}", number)
            yield number, record


def _array(data: bytes, origin: Origin) -> Iterator[tuple[int, Record]]:
    try:
        records = json.loads(data.decode())
    except (ValueError, RecursionError) as error:
        problem = f"not a JSON array ({getattr(error, 'msg', error)})"
        raise origin.error(problem, getattr(error, "lineno", None)) from None
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise origin.error(f"item {number} of the array is not a JSON object; {_FLATTEN}")
        yield number, record


def _paths(record: Record, wanted: set[str], outer: Keys = ()) -> Iterator[Keys]:
    """Each value's keys. An object is a value only if it is wanted, as an arm's settings may be."""
    for key, value in record.items():
        keys = (*outer, key)
        if isinstance(value, dict) and len(keys) < 32:
            yield from _paths(value, wanted, keys)
            if fold(".".join(keys)) not in wanted:
                continue
        yield keys
