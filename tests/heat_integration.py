"""Run Heat's own integration tests of groups, previews, nested stacks and updates, as a gate job would.

This needs the embedded cloud: python -m tests.cloud -- python -m tests.heat_integration [PYTEST ARGUMENTS]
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


def write_tempest_conf(cloud):
    network = "heat-integration"
    neutron = cloud.connect("demo").network
    if not neutron.find_network(network):
        neutron.create_subnet(network_id=neutron.create_network(name=network).id, cidr="10.8.0.0/24", ip_version=4)
    config = configparser.RawConfigParser()
    config["heat_plugin"] = {
        **cloud.credentials("demo"),
        **{f"admin_{key}": cloud.credentials()[key] for key in ("username", "password", "project_name")},
        **dict.fromkeys(["instance_type", "minimal_instance_type"], FLAVOR),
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
    files = [directory / f"test_{name}.py" for name in MODULES]
    variables = {**os.environ, "TEMPEST_CONFIG_DIR": str(cloud.directory), "PYTHONPATH": str(SITE)}
    # The catalog's orchestration service is the Heat with the package.
    heat = Heat(cloud, "heat")
    pytest = [sys.executable, "-m", "pytest", "--numprocesses", "8", "--dist", "worksteal", "-rfEs"]
    failed = subprocess.call([*pytest, *files, *sys.argv[1:]], env=variables, cwd=cloud.directory)
    errors = [line for line in heat.log().splitlines() if " ERROR heat_fixes " in line]
    print(*errors, sep="\n")
    return bool(failed or errors)


exit_cleanly(main)
