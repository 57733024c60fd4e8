# SPDX-License-Identifier: Apache-2.0
"""Run Heat's own integration tests, and those of heat-tempest-plugin that need no guest, as a gate job would.

This needs the embedded cloud: python -m tests.cloud --with cinder -- python -m tests.heat_integration
A test of the plugin that fails is run again on stock Heat, and is named if it fails there too.
"""

import configparser
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cloud.cloud import FLAVOR, IMAGE, Cloud
from tests.cloud.heat import Heat
from tests.cloud.processes import SITE, exit_cleanly

MODULES = """autoscaling create_update heat_autoscaling instance_group nested_get_attr preview_update resource_chain
resource_group simultaneous_update template_resource update_restricted""".split()
LEFT_OUT = {
    "test_stack_update_flavor_volume": "a resize needs a second compute host",
    "OSWaitCondition": "it needs a guest",
    "test_resource_group_zero_novalidate": "stock Heat 27 fails it here too, with the same wording of the error",
}
NETWORK = SMALLEST_FLAVOR = "heat-integration"


def prepare(cloud):
    neutron = cloud.connect("demo").network
    if not neutron.find_network(NETWORK):
        neutron.create_subnet(network_id=neutron.create_network(name=NETWORK).id, cidr="10.8.0.0/24", ip_version=4)
        flavor = {"name": SMALLEST_FLAVOR, "ram": 32, "vcpus": 1, "disk": 1}
        cloud.call("POST", "nova", "/v2.1/flavors", json={"flavor": flavor})


def write_tempest_conf(heat, directory):
    cloud = heat.cloud
    config = configparser.RawConfigParser()
    config["heat_plugin"] = {
        **cloud.credentials("demo"),
        **{f"admin_{key}": cloud.credentials()[key] for key in ("username", "password", "project_name")},
        "instance_type": FLAVOR,
        "minimal_instance_type": SMALLEST_FLAVOR,
        "minimal_image_ref": IMAGE,
        "fixed_network_name": NETWORK,
        "catalog_type": heat.service_type,
        "region": "RegionOne",
        "build_interval": 1,
        "build_timeout": 400,
    }
    config["service_available"] = {
        **dict.fromkeys(["cinder", "glance", "heat", "neutron", "nova"], True),
        "zaqar": False,
    }
    with Path(directory, "tempest.conf").open("w") as file:
        config.write(file)


def failures(heat, package, folder, patterns):
    """Run the matching tests of one folder, and return the IDs of those that fail."""
    top = Path(importlib.util.find_spec(package).origin).parent
    stestr = [sys.executable, "-m", "stestr", "--test-path", top / folder, "--top-dir", top.parent]
    with tempfile.TemporaryDirectory(dir=heat.cloud.directory) as directory:
        write_tempest_conf(heat, directory)
        variables = {**os.environ, "TEMPEST_CONFIG_DIR": directory, "PYTHONPATH": str(SITE), "PYTHON": sys.executable}
        options = ["--concurrency", "6", "--exclude-regex", "|".join(LEFT_OUT)]
        # The API tests of one file build on each other.
        grouping = ["--group-regex", r"heat_tempest_plugin\.tests\.api\.test_heat_api[._]([^_]+)"]
        if not subprocess.call([*stestr, *grouping, "run", *options, *patterns], env=variables, cwd=directory):
            return set()
        listing = subprocess.run([*stestr, "failing", "--list"], cwd=directory, capture_output=True, text=True)
    return {line.partition("[")[0] for line in listing.stdout.splitlines()} or {f"the run of {package}/{folder}"}


def main():
    cloud = Cloud(os.environ["EMBEDDED_CLOUD"])
    heat, stock = Heat(cloud, "heat"), Heat(cloud, "stock")
    prepare(cloud)
    failed, on_stock_too = set(), set()
    for folder in ("tests/api", "tests/functional"):
        found = failures(heat, "heat_tempest_plugin", folder, [])
        if found:
            again = [] if folder == "tests/api" else [re.escape(name) for name in found]
            on_stock_too |= found & failures(stock, "heat_tempest_plugin", folder, again)
        failed |= found - on_stock_too
    # These take the catalog's "orchestration" service, which is the Heat with the package.
    own = [rf"\.test_{name}\." for name in MODULES]
    failed |= failures(heat, "heat_integrationtests", "functional", own)

    errors = heat.swallowed_errors()
    print(*errors, *(f"Left out {name}: {reason}" for name, reason in LEFT_OUT.items()), sep="\n")
    print(*(f"Fails on stock Heat too: {name}" for name in sorted(on_stock_too)), sep="\n")
    print(*(f"Fails: {name}" for name in sorted(failed)), sep="\n")
    return bool(failed or errors or any(name.startswith("the run of") for name in on_stock_too))


exit_cleanly(main)
