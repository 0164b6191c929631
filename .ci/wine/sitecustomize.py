"""Lets Python for Windows run the tests under wine 8."""

import _winapi
import linecache

# Wine lacks this function. Without it, `shutil` copies files by reading them.
del _winapi.CopyFile2

# doctest looks at every source file read so far, for each docstring. Under wine that takes minutes.
linecache.checkcache = lambda filename=None: None
