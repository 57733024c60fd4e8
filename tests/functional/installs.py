# SPDX-License-Identifier: Apache-2.0
"""Install what is committed outside the checkout, beside a Heat of its own."""

import importlib.metadata
import subprocess
import sys

from tests import commands
from tests.cloud.install import uv


def build(directory):
    """Return a wheel, an sdist and a git URL."""
    subprocess.check_call(["git", "clone", "--quiet", commands.REPOSITORY, directory / "clone"])
    uv("build", directory / "clone", "--out-dir", directory)
    (wheel,), (sdist,) = directory.glob("*.whl"), directory.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+file://{directory}/clone"}


def stock_heat_in(venv):
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, f"openstack-heat=={importlib.metadata.version('openstack-heat')}", "PyMySQL")
