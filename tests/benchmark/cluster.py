# SPDX-License-Identifier: Apache-2.0
"""Take a cluster through its life, on stock Heat and with the default switches."""

import functools
import operator
from typing import NamedTuple

from tests.benchmark import cluster_templates, measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say


class Cluster(NamedTuple):
    members: int
    lines: int = 200  # of each script
    with_servers: bool = False  # on two cores, Nova cannot boot a hundred as fast as Heat asks for them
    lives: int = 1


CLUSTERS = [Cluster(10, lives=3), Cluster(10, lines=2000), Cluster(10, with_servers=True), Cluster(100)]
# With Heat's default pool, a stock worker that falls behind on 100 members hangs. The package has the default pool.
STOCK = {"DEFAULT": {**measure.STOCK["DEFAULT"], "executor_thread_pool_size": 128}}
HEADER = ["Step", "Heat", "Seconds", "CPU, s", "CPU for each member, s", "MiB", "API calls"]


def run(cloud):
    heats = {"stock": STOCK, "package": with_package()}
    for cluster in CLUSTERS:
        say(str(cluster))
        # New engines, so that their memory is that of this cluster.
        with measure.heats(cloud, *heats.values()) as sides:
            for side in sides:  # an engine's first requests load its clients
                life(cloud, side, cluster._replace(members=1))
            rounds = [[life(cloud, side, cluster) for side in sides] for _ in range(cluster.lives)]
        rows = []
        for step in rounds[0][0]:
            for label, lives in zip(heats, zip(*rounds)):
                cost = measure.median(map(operator.itemgetter(step), lives))
                times = [f"{cost.seconds:.2f}", f"{cost.cpu:.2f}", f"{cost.cpu / cluster.members:.3f}"]
                rows.append([step, label, *times, cost.megabytes, cost.api_calls])
        measure.print_table(HEADER, rows)


def life(cloud, sandbox, cluster):
    """Return the cost of each step."""
    cost = functools.partial(measure.cost, cloud, sandbox)
    template = cluster_templates.template(cluster.members)
    files = cluster_templates.files(cluster.lines, cluster.with_servers)
    costs = {"create": cost(lambda: sandbox.create(template, files=files))}
    stack = sandbox.stacks[-1]
    costs["idle update"] = cost(stack.update)
    costs["one more member"] = cost(lambda: stack.update(parameters={"count": cluster.members + 1}))
    costs["dry run"] = measure.median(cost(stack.dry_run) for _ in range(5))
    costs["delete"] = cost(stack.delete)
    return costs
