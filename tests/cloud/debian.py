# SPDX-License-Identifier: Apache-2.0
"""Unpack the Debian 13 packages of OVN and of the hypervisor into the cache. Nothing is installed on this machine."""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.cloud import install
from tests.cloud.processes import CloudError, say

PACKAGES = Path(__file__).with_name("debian-packages.txt")
COMPUTE_REQUIREMENTS = Path(__file__).with_name("requirements-compute.txt")
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
PYTHON = "3.13"


def check_this_machine():
    needs = {
        "root": os.geteuid() == 0,
        "Debian or Ubuntu": shutil.which("apt-get"),
        "an x86-64 processor": platform.machine() == "x86_64",
        "the device /dev/net/tun": os.path.exists("/dev/net/tun"),
        "the package debian-archive-keyring": KEYRING.exists(),
    }
    lacking = [what for what, is_there in needs.items() if not is_there]
    if lacking:
        raise CloudError(f"OVN and real guests need {', and '.join(lacking)}. The cloud runs without them anywhere.")


def root():
    """Return the directory that has the packages, and a Nova for their Python."""
    return install.once("debian", [PACKAGES, COMPUTE_REQUIREMENTS], _fill)


def _fill(directory):
    say("unpacking OVN, libvirt, QEMU and a kernel from Debian 13 (first run only)")
    directory.mkdir()
    with tempfile.TemporaryDirectory(dir=install.CACHE) as downloads:
        # base-files comes first, since it makes /bin and /lib links into /usr.
        for package in sorted(_download(Path(downloads)), key=lambda path: not path.name.startswith("base-files_")):
            _run("dpkg-deb", "--extract", package, directory)
    libraries = directory / f"usr/local/lib/python{PYTHON}/dist-packages"
    for_that_python = ["--python-version", PYTHON, "--python-platform", "x86_64-manylinux_2_39", "--target", libraries]
    install.uv("pip", "install", *for_that_python, "--exclude-newer", install.NEWEST, "-r", COMPUTE_REQUIREMENTS)


def _download(state):
    """Return the packages and all that they need. apt is told that nothing is installed."""
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {_mirror()} trixie main\n")
    settings = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
        "APT::Sandbox::User": "root",
    }
    apt = ["apt-get", *(f"-o{key}={value}" for key, value in settings.items())]
    names = [line for line in PACKAGES.read_text().splitlines() if not line.startswith("#")]
    _run(*apt, "update")
    _run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *names)
    return state.glob("archives/*.deb")


def _mirror():
    known = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
    mirrors = os.environ.get("DEBIAN_MIRROR", "").split() or [url for url in known if url.endswith("/debian/")]
    if not mirrors:
        raise CloudError("apt knows no mirror of Debian, as on Ubuntu. Set DEBIAN_MIRROR to the URL of one.")
    return mirrors[0]


def _run(*argv):
    result = subprocess.run(argv, capture_output=True, text=True)
    if result.returncode:
        raise CloudError(f"{argv[0]} failed:\n{result.stderr}")
    return result.stdout
