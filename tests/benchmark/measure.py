# SPDX-License-Identifier: Apache-2.0
"""What the parts of the benchmark share."""

import contextlib
import os
import re
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from heat_fixes.patching import discovery
from heat_fixes.probes import Sandbox, templates as t
from tests.cloud.heat import running_heat


class Cost(NamedTuple):
    seconds: float
    neutron_calls: int
    api_calls: int


def cost(cloud, action):
    """Nothing else uses the cloud meanwhile, so its access logs show what Heat asked of it."""

    def calls():
        return [len(cloud.calls(service)) for service in ("neutron", "nova", "glance")]

    before, started = calls(), time.monotonic()
    action()
    seconds, made = time.monotonic() - started, [after - each for after, each in zip(calls(), before)]
    return Cost(seconds, made[0], sum(made))


def medians(cloud, actions, repeats):
    """Run the actions in turns, and return the median cost of each."""
    rounds = [[cost(cloud, action) for action in actions] for _ in range(repeats)]
    return [sorted(side)[repeats // 2] for side in zip(*rounds)]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    in_user_mode, in_kernel_mode = map(int, fields[11:13])
    return (in_user_mode + in_kernel_mode) / os.sysconf("SC_CLK_TCK")


def quick_switches():
    """Return the switches for a Heat that only builds what the others are measured on."""
    return {name: True for name in discovery.installed() if name.startswith("fast_")}


@contextlib.contextmanager
def heats(cloud, *settings):
    """Yield a sandbox on each of several Heats that share a new database."""
    database = "benchmark_" + uuid.uuid4().hex[:8]
    with contextlib.ExitStack() as cleanup:
        sandboxes = []
        for each in settings:
            heat = cleanup.enter_context(running_heat(cloud, each, database=database))
            sandboxes.append(Sandbox(heat.connect()))
            sandboxes[-1].engine = heat
        yield sandboxes


def networks(sandbox):
    ids = sandbox.create(t.hot(**t.private_network(), **t.external_network(), **t.router())).ids()
    return {"network": ids["net"], "external": ids["public_net"]}


def megabytes(pid, field):
    """A process that has ended, and is not yet waited for, has no such field."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return round(int(found[1]) / 1024) if found else 0


def print_memory(*sandboxes):
    stock, package = (megabytes(sandbox.engine.pid, "VmRSS") for sandbox in sandboxes)
    print(f"Resident memory afterwards: stock {stock} MiB, package {package} MiB\n")


def print_table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
