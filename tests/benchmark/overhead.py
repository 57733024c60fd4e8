# SPDX-License-Identifier: Apache-2.0
"""What the package costs with its default switches."""

import functools
import statistics
import sys
from pathlib import Path

from heat_fixes.probes import templates as t
from tests import commands
from tests.benchmark import measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say
from tests.functional import support as s

HEADER = ["Resources", "Stock, s", "Package, s", "Difference", "Stock, API calls", "Package, API calls"]


def compare(cloud, actions, repeats):
    """Run stock's action and the package's in turns, and return the cells for their medians."""
    rounds = [[measure.cost(cloud, action) for action in actions] for _ in range(repeats)]
    stock, package = (sorted(side)[repeats // 2] for side in zip(*rounds))
    seconds = [f"{stock.seconds:.2f}", f"{package.seconds:.2f}", f"{package.seconds / stock.seconds - 1:+.1%}"]
    return [*seconds, stock.api_calls, package.api_calls]


def ports(size, network, external, **others):
    """Return a template with one floating IP for every ten ports."""
    addresses = size // 11
    resources = {f"port{i}": t.neutron("Port", network=network) for i in range(size - addresses)}
    for i in range(addresses):
        resources[f"floating_ip{i}"] = t.neutron("FloatingIP", floating_network=external, port_id=t.ref(f"port{i}"))
    return t.hot(**resources, **others)


def previews(cloud, args):
    def preview(sandbox, template):
        return functools.partial(sandbox.heat, "POST", "/stacks/preview", {"stack_name": "big", "template": template})

    with measure.heats(cloud, {}, with_package(), {}) as (stock, package, builder):
        ids, rows = measure.networks(builder), []
        own = t.private_network(name="mine")
        for side in (stock, package):
            preview(side, ports(11, ids["network"], ids["external"]))()
        for size, repeats in ((220, 5), (2000, 1)):
            say(f"previewing {size} resources")
            plain = ports(size, ids["network"], ids["external"])
            actions = [preview(stock, plain), preview(package, plain)]
            rows.append(["no fix concerns it", size, *compare(cloud, actions, repeats)])
            # Stock Heat refuses the name, so it gets get_resource.
            by_reference, by_name = (ports(size, network, ids["external"], **own) for network in (t.ref("net"), "mine"))
            actions = [preview(stock, by_reference), preview(package, by_name)]
            rows.append(["each port names its network", size, *compare(cloud, actions, repeats)])
        measure.print_table(["Preview", *HEADER], rows)
        measure.print_memory(stock, package)


def dry_runs(cloud, args):
    # The legacy engine builds the stacks: convergence would take hours over 2,000 resources.
    legacy = {"DEFAULT": {"convergence_engine": False, "plugin_dirs": Path(__file__).with_name("builder_plugins")}}
    with measure.heats(cloud, {}, with_package(), legacy) as (stock, package, builder):
        rows = []
        for size, repeats in ((200, 3), (2000, 1)):
            say(f"creating {size} resources, for a dry run")
            resources = t.private_network()
            resources.update({f"port{i}": t.neutron("Port", network=t.ref("net")) for i in range(size // 20)})
            for i in range(size - len(resources)):
                resources[f"value{i}"] = t.resource("OS::Heat::Value", value=t.ref(f"port{i % (size // 20)}"))
            stack = builder.create(t.hot(**resources))
            rows.append([size, *compare(cloud, [s.through(side, stack).dry_run for side in (stock, package)], repeats)])
        measure.print_table(HEADER, rows)
        measure.print_memory(stock, package)


START = """
import time; started = time.monotonic()
import heat.cmd.engine, sys
from oslo_config import cfg
cfg.CONF(sys.argv[1:], project="heat")
from heat.common import messaging; messaging.setup()
from heat.engine import service; service.EngineService("host", "engine")
print(time.monotonic() - started)
"""


def starts(cloud, args):
    def start(sandbox):
        return float(commands.run(sys.executable, "-c", START, "--config-file", sandbox.engine.config).stdout)

    say("starting engines")
    with measure.heats(cloud, {}, with_package()) as sides:
        stock, package = map(statistics.median, zip(*[[start(side) for side in sides] for _ in range(15)]))
        print(f"\nEngine start: stock {stock:.2f} s, package {package:.2f} s ({package / stock - 1:+.1%})")
        measure.print_memory(*sides)
