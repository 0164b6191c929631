"""What ``ask``, ``tell`` and ``best`` share."""

import json
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from manyarms.live.bandit import Bandit
from manyarms.live.candidates import encode

Text = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def existing(file: Path) -> Bandit:
    """Only ``ask`` makes a search, so that a mistyped name is an error."""
    if file.expanduser().stat().st_size == 0:
        raise ValueError(f"{file} is empty: manyarms ask begins a search")
    return Bandit(storage=file)


def parse_json(text: str, name: str, *, many: bool = False) -> Any:
    """A candidate or, with ``many``, a value that is yet to be checked."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply") from None
    except ValueError as error:
        raise ValueError(
            f"{name} is not JSON, in which text needs double quotes: {error}"
        ) from None
    if not many:
        encode(value, name)
    return value


def print_json(**fields: Any) -> None:
    print(json.dumps({"version": 1, **fields}))
