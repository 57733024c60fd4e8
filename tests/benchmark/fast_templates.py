# SPDX-License-Identifier: Apache-2.0
"""Preview, rehearse, create and update large stacks."""

import functools

from matplotlib.figure import Figure

from heat_fixes.probes import templates as t
from tests.benchmark import measure
from tests.cloud.heat import with_package
from tests.cloud.install import CACHE
from tests.cloud.processes import say
from tests.functional import support as s

HEADER = ["Resources", "Stock, s", "Package, s", "Faster", "Stock, API calls", "Package, API calls"]


def run(cloud):
    previews(cloud)
    dry_runs(cloud)
    workers(cloud)


def cells(stock, package):
    seconds = [f"{stock.seconds:.2f}", f"{package.seconds:.2f}", f"{stock.seconds / package.seconds:.1f}x"]
    return [*seconds, stock.api_calls, package.api_calls]


def ports(size, network, external, **others):
    """Return a template with one floating IP for every ten ports."""
    addresses = size // 11
    resources = {f"port{i}": t.neutron("Port", network=network) for i in range(size - addresses)}
    for i in range(addresses):
        resources[f"floating_ip{i}"] = t.neutron("FloatingIP", floating_network=external, port_id=t.ref(f"port{i}"))
    return t.hot(**resources, **others)


def previews(cloud):
    with measure.heats(cloud, {}, with_package(), {}) as (stock, package, builder):
        external, own = measure.networks(builder)["external"], t.private_network(name="mine")

        def preview(sandbox, size, network):
            return sandbox, functools.partial(sandbox.preview, ports(size, network, external, **own))

        for side in (stock, package):  # an engine's first request loads its clients
            side.preview(ports(11, t.ref("net"), external, **own))
        rows, seconds = [], {}
        for size, repeats in ((200, 5), (660, 1), (2000, 1)):
            say(f"previewing {size} resources")
            # Stock Heat refuses the name, so it gets get_resource.
            actions = [preview(stock, size, t.ref("net")), *(preview(package, size, n) for n in (t.ref("net"), "mine"))]
            on_stock, by_reference, by_name = measure.medians(cloud, actions, repeats)
            rows.append(["`get_resource`", size, *cells(on_stock, by_reference)])
            rows.append(["name", size, *cells(on_stock, by_name)])
            seconds[size] = on_stock.seconds, by_reference.seconds
        measure.print_table(["Network given by", *HEADER], rows)
        measure.print_memory(stock, package)
    plot(seconds, CACHE / "fast_templates.png")


def dry_runs(cloud):
    # The legacy engine builds the stacks: convergence would take long over 2,000 resources.
    legacy = with_package({"convergence_engine": False})
    with measure.heats(cloud, {}, with_package(), legacy) as (stock, package, builder):
        rows = []
        for size, repeats in ((200, 3), (2000, 1)):
            say(f"creating {size} resources, for a dry run")
            resources = t.private_network()
            resources.update({f"port{i}": t.neutron("Port", network=t.ref("net")) for i in range(size // 20)})
            for i in range(size - len(resources)):
                resources[f"value{i}"] = t.resource("OS::Heat::Value", value=t.ref(f"port{i % (size // 20)}"))
            stack = builder.create(t.hot(**resources))
            actions = [(side, s.through(side, stack).dry_run) for side in (stock, package)]
            rows.append([size, *cells(*measure.medians(cloud, actions, repeats))])
        measure.print_table(HEADER, rows)
        measure.print_memory(stock, package)


def workers(cloud):
    def values(size, text):
        readers = {
            f"value{i}": t.resource("OS::Heat::Value", value={"get_attr": ["one", "value"]}) for i in range(size)
        }
        return t.hot(one=t.resource("OS::Heat::Value", value=text), **readers)

    def create_and_update(sandbox, size):
        sandbox.create(values(size, "old")).update(values(size, "new"))

    with measure.heats(cloud, measure.STOCK, with_package()) as sides:
        for side in sides:
            create_and_update(side, 2)
        rows = []
        for size, repeats in ((40, 5), (400, 1)):
            say(f"creating and updating {size} values")
            actions = [(side, functools.partial(create_and_update, side, size)) for side in sides]
            stock, package = (cost.cpu for cost in measure.medians(cloud, actions, repeats))
            each = [f"{1000 * seconds / size:.0f}" for seconds in (stock, package)]
            rows.append([size, f"{stock:.1f}", f"{package:.1f}", f"{package / stock:.0%}", *each])
        header = ["Values", "Stock, CPU s", "Package, CPU s", "Share", "Stock, ms for each", "Package, ms for each"]
        measure.print_table(header, rows)


def plot(seconds, path):
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    for side, label in enumerate(["stock Heat", "with fast_templates"]):
        axes.loglog(list(seconds), [pair[side] for pair in seconds.values()], marker="o", label=label)
    axes.set_xticks(list(seconds), map(str, seconds))
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="Resources in the template", ylabel="Seconds to preview it")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
    say(f"drew {path}")
