# SPDX-License-Identifier: Apache-2.0
"""Start Debian's own Heat with its default plugin_dirs, and run the packaged `heat-fixes` against it."""

import os
from pathlib import Path

from heat_fixes.patching import discovery
from tests import commands
from tests.cloud.cloud import FLAVOR, IMAGE, Cloud
from tests.cloud.heat import OPERATOR, running_heat
from tests.cloud.processes import exit_cleanly
from tests.releases import probes_of


def use_default_plugin_dirs(config):
    lines = config.read_text().splitlines(keepends=True)
    config.write_text("".join(line for line in lines if not line.startswith("plugin_dirs")))


def command_lines(heat):
    """A member runs all the probes that a member can, and the operator the rest."""
    server = ["--image", IMAGE, "--flavor", FLAVOR]
    others = ["--second-user", "colleague", "--second-project", "stranger"]
    for_admins = [name for name in discovery.installed() if any(probe.needs_admin for probe in probes_of(name))]
    return [
        ["status", "--config-file", heat.config],
        ["verify", "--os-cloud", "demo", *server, *others],
        ["verify", "--os-cloud", OPERATOR, *server, *for_admins],
        ["scan", "--config-file", heat.config],
    ]


def main():
    cloud = Cloud(os.environ["EMBEDDED_CLOUD"])
    with running_heat(cloud, {}, prefix="/usr", etc=Path("/etc/heat"), edit=use_default_plugin_dirs) as heat:
        clouds = heat.write_clouds(cloud.directory / "debian-clouds.yaml")
        for argv in command_lines(heat):
            result = commands.run("/usr/bin/heat-fixes", *argv, cwd="/", OS_CLIENT_CONFIG_FILE=clouds)
            print(result.stderr, result.stdout, sep="")
            if result.returncode:
                return result.returncode
    return 0


if __name__ == "__main__":
    exit_cleanly(main)
