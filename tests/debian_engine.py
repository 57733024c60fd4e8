# SPDX-License-Identifier: Apache-2.0
"""Start Debian's own Heat with its default plugin_dirs, and run the packaged `heat-fixes` against it."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from heat_fixes.patching import discovery
from heat_fixes.probes import runner
from tests import commands
from tests.cloud.cloud import FLAVOR, IMAGE, Cloud
from tests.cloud.heat import OPERATOR, running_heat
from tests.cloud.processes import exit_cleanly
from tests.probes import probes_of, shorten_timeout, worst_outcome

# A strict expected failure: on Debian 12, no signal scales a group. The page of the fix has the cause.
CANNOT_HOLD = "scaling_signals"
ITS_SYMPTOM = "the signal did not scale the group"
ITS_ERROR = "AuthorizationFailure: resources.up"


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
        ["verify", "--os-cloud", "demo", *server, *others, "--skip", CANNOT_HOLD],
        ["verify", "--os-cloud", OPERATOR, *server, *for_admins],
        ["scan", "--config-file", heat.config],
    ]


def fails_as_expected(heat):
    outcome = worst_outcome(heat, CANNOT_HOLD)
    print(f"{CANNOT_HOLD}, which is expected to fail: {outcome.result}: {outcome.detail}")
    return (outcome.result, outcome.detail) == (runner.FAILS, ITS_SYMPTOM) and ITS_ERROR in heat.log()


def main():
    shorten_timeout()
    cloud = Cloud(os.environ["EMBEDDED_CLOUD"])
    debians_heat = functools.partial(running_heat, cloud, {}, prefix="/usr", etc=Path("/etc/heat"))
    with debians_heat(edit=use_default_plugin_dirs) as heat, debians_heat() as stock, ThreadPoolExecutor() as pool:
        expected_failures = pool.map(fails_as_expected, [heat, stock])  # each waits for two minutes
        clouds = heat.write_clouds(cloud.directory / "debian-clouds.yaml")
        for argv in command_lines(heat):
            result = commands.run("/usr/bin/heat-fixes", *argv, cwd="/", OS_CLIENT_CONFIG_FILE=clouds)
            print(result.stderr, result.stdout, sep="")
            if result.returncode:
                return result.returncode
        if not all(expected_failures):
            print(f"{CANNOT_HOLD} has not failed as expected on both Heats. If it holds, let verify run it.")
            return 1
    return 0


if __name__ == "__main__":
    exit_cleanly(main)
