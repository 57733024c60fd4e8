# SPDX-License-Identifier: Apache-2.0
"""Add one member to the group of the first report: each has a REPLACE_ALWAYS port and a server.

The members have no floating IPs, since with those stock Heat fails the update.
"""

import functools

from tests.benchmark import cluster, measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say
from tests.functional import support as s

STEP = 10  # on two cores, Nova cannot boot a hundred servers at once


def run(cloud):
    with measure.heats(cloud, cluster.STOCK, with_package()) as (stock, package):
        member = s.member(measure.networks(package), floating=False)
        s.through(stock, s.create_group(package, 1, member)).start_update().settle()  # it loads its clients
        costs = {}
        for size in (10, 100):
            say(f"creating a group of {size}")
            group = s.create_group(package, 1, member)
            for count in [*range(STEP, size, STEP), size]:
                group.update(parameters={"count": count})
            grown = []
            for _ in range(3):
                grown.append(measure.cost(cloud, package, functools.partial(grow, group, size)))
                group.update(parameters={"count": size})
            # Stock Heat comes last, since it damages the group.
            on_stock = measure.cost(cloud, stock, functools.partial(grow, s.through(stock, group), size))
            costs[f"one more member than {size}"] = on_stock, measure.median(grown)
    measure.print_comparison("The first report's group", costs)


def grow(group, size):
    group.start_update(parameters={"count": size + 1}).expect("UPDATE_COMPLETE")
