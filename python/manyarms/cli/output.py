"""What the commands print."""

from manyarms.results.comparison import Comparison
from manyarms.results.exports import Grid, as_json
from manyarms.results.result import Result
from manyarms.results.text import reservoir_name


def as_grid(outcome: Result | Comparison) -> Grid:
    named = outcome._named()
    return {reservoir_name(next(iter(named.values())).metadata["reservoir"]): named}


def print_outcome(outcome: Result | Comparison, json: bool) -> None:
    print(as_json(as_grid(outcome)) if json else outcome)
