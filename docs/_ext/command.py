"""The whole command, from whose help the reference is made."""

from manyarms.cli import _app

app = _app("")
