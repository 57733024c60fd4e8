# SPDX-License-Identifier: Apache-2.0
"""Measure stock Heat and the package side by side, and print Markdown tables."""

import argparse
import importlib.util

from heat_fixes.patching import discovery
from tests.benchmark import cluster, everyday, overhead, scan
from tests.cloud.processes import exit_cleanly
from tests.cloud.services import running_cloud

CLUSTER = "cluster"
PARTS = {
    "everyday": everyday.run,
    "small": overhead.small_stacks,
    "start": overhead.starts,
    "scan": scan.run,
}
# A fix may have a part of its own, in a module of its name.
for name in discovery.installed():
    if importlib.util.find_spec(f"tests.benchmark.{name}"):
        PARTS[name] = importlib.import_module(f"tests.benchmark.{name}").run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    parser.add_argument("--only", action="append", choices=[CLUSTER, *PARTS], help="run this part; may be repeated")
    chosen = parser.parse_args().only or [CLUSTER, *PARTS]
    if CLUSTER in chosen:
        # With a broker, the engine has a process to itself, as in production.
        with running_cloud(full=True) as cloud:
            cluster.run(cloud)
    others = [PARTS[name] for name in chosen if name != CLUSTER]
    if others:
        with running_cloud() as cloud:
            for part in others:
                part(cloud)
    return 0


exit_cleanly(main)
