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


def uv(*argv):
    program = shutil.which("uv")
    if not program:
        raise CloudError("uv is not on PATH. Start this through tools/run.py, which installs it.")
    if subprocess.call([program, "--quiet", *map(str, argv)]):
        raise CloudError(f"uv {argv[0]} failed; its message is above.")


def services_venv(extra=None):
    """Return the environment of the services that always run, or that of an extra one."""
    requirements = Path(__file__).with_name(f"requirements-{extra}.txt" if extra else "requirements.txt")
    venv = CACHE / f"cloud-{hashlib.sha256(requirements.read_bytes()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "cloud.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (venv / "complete").exists():
            say(f"installing {extra or 'Keystone, Neutron, Nova, Glance and Placement'} (first run only)")
            python = sys.executable if sys.version_info >= (3, 11) else ">=3.11"
            uv("venv", "--clear", "--python", python, venv)
            uv("pip", "install", "--python", venv, "--exclude-newer", "2026-12-24", "-r", requirements)
            (venv / "complete").touch()
    return venv
