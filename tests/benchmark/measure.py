# SPDX-License-Identifier: Apache-2.0
"""What the parts of the benchmark share."""

import contextlib
import re
import statistics
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import psutil

from heat_fixes.patching import discovery
from heat_fixes.probes import sandbox as probe_sandbox, templates as t
from tests.cloud.heat import running_heat
from tests.cloud.processes import SITE

# Heat 27 fails a stack at its thousandth event. A plugin of the embedded cloud lifts that limit, and does nothing else.
STOCK = {"DEFAULT": {"plugin_dirs": SITE.with_name("plugins")}}
probe_sandbox.POLL_SECONDS = 0.2  # the wait for the next look is part of each time


class Cost(NamedTuple):
    seconds: float
    cpu: float  # the engine's, in seconds
    megabytes: int  # the engine's resident memory afterwards
    api_calls: int


def cost(cloud, sandbox, action):
    """Nothing else uses the cloud meanwhile, so its access logs show what Heat asked of it."""

    def calls():
        return sum(len(cloud.calls(service)) for service in ("neutron", "nova", "glance"))

    engine = engine_of(sandbox)
    calls_before, cpu_before, started = calls(), cpu_seconds(engine), time.monotonic()
    action()
    seconds, cpu = time.monotonic() - started, cpu_seconds(engine) - cpu_before
    return Cost(seconds, cpu, megabytes(engine, "VmRSS"), calls() - calls_before)


def median(costs):
    return Cost(*map(statistics.median_low, zip(*costs)))


def medians(cloud, actions, repeats):
    """Run each pair of a sandbox and an action in turns, and return the median cost of each."""
    rounds = [[cost(cloud, sandbox, action) for sandbox, action in actions] for _ in range(repeats)]
    return [median(side) for side in zip(*rounds)]


def engine_of(sandbox):
    """Return the ID of the process that does the work: heat-engine's one worker, or without a broker the API."""
    (pid,) = sandbox.engine.engine_pids
    return psutil.Process(pid).children()[0].pid if sandbox.engine.cloud.full else pid


def cpu_seconds(pid):
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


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
            sandboxes.append(heat.sandbox("admin"))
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
    stock, package = (megabytes(engine_of(sandbox), "VmRSS") for sandbox in sandboxes)
    print(f"Resident memory afterwards: stock {stock} MiB, package {package} MiB\n")


def print_comparison(title, costs):
    """Print each step's pair of costs, stock Heat's first."""
    rows = []
    for step, (stock, package) in costs.items():
        seconds = [f"{stock.seconds:.2f}", f"{package.seconds:.2f}", f"{stock.seconds / package.seconds:.1f}x"]
        rows.append([step, *seconds, f"{stock.cpu:.2f}, {package.cpu:.2f}", f"{stock.api_calls}, {package.api_calls}"])
    print_table([title, "Stock, s", "Package, s", "Faster", "CPU, s", "API calls"], rows)


def print_table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
