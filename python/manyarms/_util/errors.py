"""Errors that carry data or advice, so that nobody need parse their messages."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager


class UnknownFact(ValueError):
    """A policy needs a fact about the arms, such as ``beta``, that nobody has supplied."""

    def __init__(self, message: str, fact: str = "") -> None:
        super().__init__(message)
        self.fact = fact


class Problems(ValueError):
    """Several problems that were found together. The message has a line for each."""


@contextmanager
def explaining_broken_pools() -> Iterator[None]:
    """Python does not say that a pool's workers may have died of running the script again."""
    try:
        yield
    except BrokenExecutor as error:
        raise type(error)(
            f"{error}\nA worker process may begin by importing your script, so a script that uses "
            'a process pool must keep its work under `if __name__ == "__main__":`'
        ) from error
