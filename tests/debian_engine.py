# SPDX-License-Identifier: Apache-2.0
"""Start Debian's own Heat with its default plugin_dirs, and run the packaged `heat-fixes` against it."""

import os
from pathlib import Path

from tests import commands
from tests.cloud.cloud import Cloud
from tests.cloud.heat import running_heat
from tests.cloud.processes import exit_cleanly


def use_default_plugin_dirs(config):
    lines = config.read_text().splitlines(keepends=True)
    config.write_text("".join(line for line in lines if not line.startswith("plugin_dirs")))


def main():
    cloud = Cloud(os.environ["EMBEDDED_CLOUD"])
    with running_heat(cloud, {}, prefix="/usr", etc=Path("/etc/heat"), edit=use_default_plugin_dirs) as heat:
        for argv in (["status", "--config-file", heat.config], ["verify"], ["scan", "--config-file", heat.config]):
            result = commands.run("/usr/bin/heat-fixes", *argv, cwd="/", **heat.variables())
            print(result.stderr, result.stdout, sep="")
            if result.returncode:
                return result.returncode
    return 0


if __name__ == "__main__":
    exit_cleanly(main)
