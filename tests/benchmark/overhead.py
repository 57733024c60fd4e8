# SPDX-License-Identifier: Apache-2.0
"""What the package costs where it has nothing to gain."""

import functools
import statistics
import sys

from heat_fixes.probes import templates as t
from tests import commands
from tests.benchmark import measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say


def small_stacks(cloud):
    def template(name):
        ports = {f"port{i}": t.neutron("Port", network=t.ref("net"), name=name) for i in range(8)}
        return t.hot(**t.private_network(), **ports)

    def life(sandbox):
        sandbox.create(template("a")).update(template("b")).delete()

    say("creating, updating and deleting 10 resources")
    with measure.heats(cloud, {}, with_package()) as sides:
        for side in sides:  # an engine's first request loads its clients
            life(side)
        costs = measure.medians(cloud, [(side, functools.partial(life, side)) for side in sides], 5)
        rows = []
        for label, (stock, package) in zip(["seconds", "the engine's CPU, s"], zip(*costs)):
            rows.append([label, f"{stock:.2f}", f"{package:.2f}", f"{package / stock - 1:+.1%}"])
        measure.print_table(["10 resources", "Stock", "Package", "Difference"], rows)


START = """
import time; started = time.monotonic()
import heat.cmd.engine, sys
from oslo_config import cfg
cfg.CONF(sys.argv[1:], project="heat")
from heat.common import messaging; messaging.setup()
from heat.engine import service; service.EngineService("host", "engine")
print(time.monotonic() - started)
"""


def starts(cloud):
    def start(sandbox):
        return float(commands.run(sys.executable, "-c", START, "--config-file", sandbox.engine.config).stdout)

    say("starting engines")
    with measure.heats(cloud, {}, with_package()) as sides:
        stock, package = map(statistics.median, zip(*[[start(side) for side in sides] for _ in range(15)]))
        print(f"\nEngine start: stock {stock:.2f} s, package {package:.2f} s ({package / stock - 1:+.1%})")
        measure.print_memory(*sides)
