# SPDX-License-Identifier: Apache-2.0
"""Run programs as a user would: in a fresh process, with no OS_* variables but those given."""

import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
HEAT_FIXES = [sys.executable, "-m", "heat_fixes"]


def environment(**variables):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("OS_")}
    # oslo.utils tries an outside address when it is imported; the embedded cloud's sitecustomize stops that.
    path = [variables.pop("PYTHONPATH", None), REPOSITORY / "tests/cloud/site", os.environ.get("PYTHONPATH")]
    variables["PYTHONPATH"] = os.pathsep.join(str(each) for each in path if each)
    return {**inherited, **{key: str(value) for key, value in variables.items()}}


def run(*argv, cwd=None, **variables):
    argv = [str(word) for word in argv]
    return subprocess.run(argv, env=environment(**variables), cwd=cwd, capture_output=True, text=True)


def heat_fixes(*argv, **variables):
    return run(*HEAT_FIXES, *argv, **variables)


def error_line(result):
    """Return a command's error, which must be one line."""
    (line,) = result.stderr.splitlines()
    return line
