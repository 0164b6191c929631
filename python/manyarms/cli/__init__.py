"""The ``manyarms`` command. Each subcommand is one function."""

import errno
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from manyarms._util.errors import Problems, UnknownFact
from manyarms._util.text import printable
from manyarms._version import VERSION

if TYPE_CHECKING:
    from cyclopts import App

_LIVE = ("ask", "tell", "record", "pending", "best")
_COMMANDS = ("run", "show", "plot", *_LIVE)
_CLOSED_PIPE = errno.EINVAL if os.name == "nt" else errno.EPIPE


def _app(first_word: str) -> "App":
    from cyclopts import App, Parameter

    app = App(
        name="manyarms",
        help="Bandits with more arms than anyone can try.",
        version=VERSION,
        default_parameter=Parameter(negative=(), show_default=False),
    )
    # Loading every command would take longer than some of them run.
    for name in [first_word] if first_word in _COMMANDS else _COMMANDS:
        module = "live" if name in _LIVE else "simulations"
        app.command(getattr(import_module(f"manyarms.cli.{module}"), name))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code: 1 for an error, 2 for bad usage, 130 for Ctrl-C."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        from cyclopts import CycloptsError

        words = sys.argv[1:] if arguments is None else arguments
        app = _app(words[0] if words else "")
        try:
            command, bound, _ = app.parse_args(words, print_error=False, exit_on_error=False)
        except CycloptsError as error:
            return _fail(2, " ".join(str(error).split()))
        command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        return _fail(130, str(interrupt) or "interrupted")
    except Exception as error:
        if isinstance(error, OSError) and error.errno == _CLOSED_PIPE and error.filename is None:
            # The reader has seen enough. Python must not flush again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        return _fail(1, *_explain(error))
    return 0


def _explain(error: Exception) -> list[str]:
    if isinstance(error, Problems):
        return str(error).splitlines()
    if isinstance(error, OSError) and error.filename is not None:
        return [f"{error.filename}: {error.strerror}"]
    if isinstance(error, MemoryError) and not str(error):
        return ["out of memory"]
    if isinstance(error, UnknownFact) and error.fact in ("beta", "tail_constant"):
        flag = error.fact.replace("_", "-")
        return [f"{error} (as in --policy NAME:{error.fact}=1), or give the arms --{flag}"]
    expected = (ValueError, TypeError, OSError, MemoryError, ImportError, RuntimeError)
    return [str(error) if isinstance(error, expected) else f"{type(error).__name__}: {error}"]


def _fail(code: int, *lines: str) -> int:
    for line in lines:
        print(f"manyarms: {printable(line)}", file=sys.stderr)
    return code
