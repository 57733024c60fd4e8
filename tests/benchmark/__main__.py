# SPDX-License-Identifier: Apache-2.0
"""Measure stock Heat and the package side by side, and print Markdown tables."""

import argparse
import importlib.util
from pathlib import Path

from heat_fixes.patching import discovery
from tests.benchmark import overhead, scan
from tests.cloud.install import CACHE
from tests.cloud.processes import exit_cleanly
from tests.cloud.services import running_cloud

PARTS = {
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
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10, 50, 200], help="the groups to add a member to")
    parser.add_argument("--plot", type=Path, default=CACHE / "resize.png", help="where to draw time against size")
    args = parser.parse_args()
    with running_cloud() as cloud:
        for part in args.only or PARTS:
            PARTS[part](cloud, args)
    return 0


exit_cleanly(main)
