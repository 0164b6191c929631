"""Run the main job with the command installed beside this Python, and check its figure.

Any arguments are given to this Python in place of that command, as in ``-m manyarms``.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

# A seed gives the same run on every platform.
KNOWN_REGRET = 564206.7371652261

script = Path(sysconfig.get_path("scripts"), "manyarms")
command = [sys.executable, *sys.argv[1:]] if sys.argv[1:] else [script]
with tempfile.TemporaryDirectory() as elsewhere:
    output = subprocess.check_output(
        [*command, "run", "--horizon", "1e8", "--seed", "1", "--json"], cwd=elsewhere
    )
regret = json.loads(output)["mean_regret"]
if regret != KNOWN_REGRET:
    raise SystemExit(f"the mean regret is {regret!r}, not {KNOWN_REGRET!r}")
print(f"the mean regret is {regret!r}, as it should be")
