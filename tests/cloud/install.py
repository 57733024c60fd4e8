# SPDX-License-Identifier: Apache-2.0
"""Install the services around Heat, once for each list of requirements."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.cloud.processes import CloudError, say

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("EMBEDDED_CLOUD_CACHE") or REPOSITORY / ".cache")
NEWEST = "2026-12-24"  # no library that is younger is installed


def uv(*argv):
    program = shutil.which("uv")
    if not program:
        raise CloudError("uv is not on PATH. Start this through tools/run.py, which installs it.")
    if subprocess.call([program, "--quiet", *map(str, argv)]):
        raise CloudError(f"uv {argv[0]} failed; its message is above.")


def once(kind, lists, fill):
    """Return a directory of the cache, which `fill` has made from these lists of what to install."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in lists)).hexdigest()
    directory = CACHE / f"{kind}-{digest[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "cloud.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "complete").exists():
            shutil.rmtree(directory, ignore_errors=True)
            fill(directory)
            (directory / "complete").touch()
    return directory


def services_venv(extra=None):
    """Return the environment of the services that always run, or that of an extra one."""
    requirements = Path(__file__).with_name(f"requirements-{extra}.txt" if extra else "requirements.txt")

    def fill(venv):
        say(f"installing {extra or 'Keystone, Neutron, Nova, Glance and Placement'} (first run only)")
        uv("venv", "--python", sys.executable if sys.version_info >= (3, 11) else ">=3.11", venv)
        uv("pip", "install", "--python", venv, "--exclude-newer", NEWEST, "-r", requirements)

    return once("cloud", [requirements], fill)
