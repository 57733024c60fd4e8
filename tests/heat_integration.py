# SPDX-License-Identifier: Apache-2.0
"""Run Heat's own integration tests of groups, previews, nested stacks and updates, as a gate job would.

This needs the embedded cloud: python -m tests.cloud -- python -m tests.heat_integration [PATTERN...]
"""

import configparser
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

from tests.cloud.cloud import FLAVOR, IMAGE, Cloud
from tests.cloud.heat import Heat
from tests.cloud.processes import SITE, exit_cleanly

MODULES = """autoscaling create_update heat_autoscaling instance_group nested_get_attr preview_update resource_chain
resource_group simultaneous_update template_resource update_restricted""".split()
LEFT_OUT = {
    "test_stack_update_flavor_volume": "it needs Cinder",
    "test_resource_group_zero_novalidate": "stock Heat 27 fails it here too, with the same wording of the error",
}


def write_tempest_conf(cloud):
    network = flavor = "heat-integration"
    neutron = cloud.connect("demo").network
    if not neutron.find_network(network):
        neutron.create_subnet(network_id=neutron.create_network(name=network).id, cidr="10.8.0.0/24", ip_version=4)
        cloud.call("POST", "nova", "/v2.1/flavors", json={"flavor": {"name": flavor, "ram": 32, "vcpus": 1, "disk": 1}})
    config = configparser.RawConfigParser()
    config["heat_plugin"] = {
        **cloud.credentials("demo"),
        **{f"admin_{key}": cloud.credentials()[key] for key in ("username", "password", "project_name")},
        "instance_type": FLAVOR,
        "minimal_instance_type": flavor,
        "minimal_image_ref": IMAGE,
        "fixed_network_name": network,
        "region": "RegionOne",
        "build_interval": 1,
        "build_timeout": 400,
    }
    with (cloud.directory / "tempest.conf").open("w") as file:
        config.write(file)


def main():
    cloud = Cloud(os.environ["EMBEDDED_CLOUD"])
    write_tempest_conf(cloud)
    directory = Path(importlib.util.find_spec("heat_integrationtests").origin).with_name("functional")
    variables = {
        **os.environ,
        "TEMPEST_CONFIG_DIR": str(cloud.directory),
        "PYTHONPATH": str(SITE),
        "PYTHON": sys.executable,
    }
    # The catalog's orchestration service is the Heat with the package.
    heat = Heat(cloud, "heat")
    stestr = [sys.executable, "-m", "stestr", "--test-path", directory, "--top-dir", directory.parents[1]]
    chosen = sys.argv[1:] or [rf"\.test_{name}\." for name in MODULES]
    options = ["--concurrency", "8", "--exclude-regex", "|".join(LEFT_OUT)]
    failed = subprocess.call([*stestr, "run", *options, *chosen], env=variables, cwd=cloud.directory)
    errors = heat.swallowed_errors()
    print(*errors, *(f"Left out {name}: {reason}" for name, reason in LEFT_OUT.items()), sep="\n")
    return bool(failed or errors)


exit_cleanly(main)
