# SPDX-License-Identifier: Apache-2.0
"""Run `verify --strict`, the functional tests of the network, server and group fixes, and 20 histories.

It is for a cloud with OVN. Each part runs even if an earlier one has failed.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from heat_fixes.patching import discovery
from tests.cloud.cloud import FLAVOR, IMAGE, Cloud
from tests.cloud.heat import OPERATOR, Heat
from tests.cloud.install import REPOSITORY
from tests.cloud.processes import exit_cleanly, run_command, say

SUBJECTS = ("network", "servers", "groups")


def verify():
    heat = Heat(Cloud(os.environ["EMBEDDED_CLOUD"]), "heat")
    variables = {key: value for key, value in os.environ.items() if not key.startswith("OS_")}
    options = ["--image", IMAGE, "--flavor", FLAVOR, "--second-user", "colleague", "--second-project", "stranger"]
    heat.cloud.grant("colleague", heat.sandbox(OPERATOR).access.project_id, "member")
    with tempfile.TemporaryDirectory() as directory:
        clouds = heat.write_clouds(Path(directory, "clouds.yaml"), colleagues_project=OPERATOR)
        variables.update(OS_CLIENT_CONFIG_FILE=str(clouds), OS_CLOUD=OPERATOR)
        return run_command(["heat-fixes", "verify", "--strict", *options], variables)


def functional():
    names = [name for name, fix in discovery.fixes().items() if fix.probes.split(".")[2] in SUBJECTS]
    folders = [REPOSITORY / "tests/fixes" / name for name in names]
    options = ["--functional", "--numprocesses", "8", "--dist", "worksteal", "-m", "not fleet", "-rfEx"]
    return run_command(["pytest", *options, *folders], None)


def histories():
    return run_command([sys.executable, "-m", "tests.histories", "--count", "20", "--keep-going", "--no-shrink"], None)


def main():
    parts = {part.__name__: part for part in (verify, functional, histories)}
    parser = argparse.ArgumentParser(prog="python -m tests.on_ovn", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="run these parts")
    failed = [name for name in parser.parse_args().only if parts[name]()]
    say(f"failed on OVN: {', '.join(failed)}" if failed else "all has passed on OVN")
    return bool(failed)


exit_cleanly(main)
