# SPDX-License-Identifier: Apache-2.0
"""Make a Heat that has the patch from `heat-fixes export`, and no heat-fixes package."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

from tests import commands

# The engine can then import nothing of the package.
HIDING = "import sys\nsys.modules['heat_fixes'] = None\n"


def patch_of(*fixes):
    result = commands.heat_fixes("export", *fixes)
    assert result.returncode == 0, result.stderr
    return result.stdout


def patched_heat(directory, patch):
    """Return the directory for PYTHONPATH."""
    installed = Path(importlib.util.find_spec("heat").origin).parent
    shutil.copytree(installed, directory / "heat", ignore=shutil.ignore_patterns("tests", "locale"))
    subprocess.run(["patch", "--quiet", "-p1", "-d", directory], input=patch, text=True, check=True)
    return directory
