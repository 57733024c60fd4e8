# SPDX-License-Identifier: Apache-2.0
"""Add one member, a port and a floating IP, to groups of several sizes."""

import functools

from matplotlib.figure import Figure

from tests.benchmark import measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say
from tests.functional import support as s


def run(cloud, args):
    fast = with_package(fast_resize=True)
    # A third Heat builds the group, so that the two that are compared do the same work.
    with measure.heats(cloud, {}, fast, fast) as (stock, package, builder):
        member = s.member(measure.networks(builder), with_server=False, replacement_policy="AUTO")
        group = s.create_group(builder, 1, member)
        for side in (stock, package):  # an engine's first request loads its clients
            s.through(side, group).update()
        costs = {}
        for size in sorted(args.sizes):
            say(f"adding one member to {size}")
            for side in (stock, package):
                group.update(parameters={"count": size})
                grow = functools.partial(s.through(side, group).update, parameters={"count": size + 1})
                costs.setdefault(size, []).append(measure.cost(cloud, grow))
        header = [
            "Members",
            "Stock, s",
            "fast_resize, s",
            "Faster",
            "Stock, Neutron calls",
            "fast_resize, Neutron calls",
        ]
        rows = [
            [
                size,
                f"{a.seconds:.1f}",
                f"{b.seconds:.1f}",
                f"{a.seconds / b.seconds:.1f}x",
                a.neutron_calls,
                b.neutron_calls,
            ]
            for size, (a, b) in costs.items()
        ]
        measure.print_table(header, rows)
        measure.print_memory(stock, package)
    plot(costs, args.plot)


def plot(costs, path):
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    for side, label in enumerate(["stock Heat", "with fast_resize"]):
        axes.plot(list(costs), [pair[side].seconds for pair in costs.values()], marker="o", label=label)
    axes.set(xlabel="Members in the group", ylabel="Seconds to add one", xlim=(0, None), ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
    say(f"drew {path}")
