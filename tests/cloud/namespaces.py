# SPDX-License-Identifier: Apache-2.0
"""Run a cloud with OVN in network, mount and process namespaces of its own.

Its network has no way out, and its files are in memory. When the namespaces' first process ends, the kernel ends all
others and frees the files, so not even SIGKILL leaves anything behind.
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.cloud import debian
from tests.cloud.processes import CloudError, say

DEBIAN = Path("/run/debian")  # in those namespaces
UNSHARE = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]


def enter():
    """Start this program again in new namespaces, and exit as that does. In there, return at once."""
    if "IN_CLOUD_NAMESPACES" in os.environ:
        return
    trial = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    if trial.returncode:
        raise CloudError(f"OVN and real guests need namespaces, as in a privileged container. {trial.stderr}")
    script = [Path(__file__).with_name("prepare-namespaces"), debian.root(), DEBIAN]
    program = [sys.executable, "-m", sys.modules["__main__"].__spec__.name, *sys.argv[1:]]
    variables = {**os.environ, "IN_CLOUD_NAMESPACES": "1", "TMPDIR": "/run"}
    with subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *UNSHARE, *script, *program], env=variables) as child:
        processes = f"/proc/{child.pid}/ns/pid_for_children"
        say(f"to reach the cloud: nsenter --target {child.pid} --net --mount --pid={processes} --wd")
        try:
            sys.exit(child.wait())
        finally:
            child.kill()


def in_debian(*argv):
    """Return the command that runs one of the unpacked programs. It sees /run, and so the cloud's directory."""
    return ["/usr/sbin/chroot", DEBIAN, *map(str, argv)]


def run_in_debian(*argv, **options):
    return subprocess.check_output(in_debian(*argv), env={"PATH": "/usr/sbin:/usr/bin"}, **options)
