# SPDX-License-Identifier: Apache-2.0
"""Take a cluster through its life, on stock Heat, with the default switches, and with all that speed it up."""

import functools
import operator

from tests.benchmark import cluster_templates, measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say

# The members, the lines of each script, and how many lives are measured.
CLUSTERS = [(10, 200, 3), (10, 2000, 1), (100, 200, 1)]
HEADER = ["Members", "Lines", "Step", "Heat", "Seconds", "CPU, s", "CPU for each member, s", "MiB", "API calls"]


def run(cloud):
    heats = {"stock": measure.STOCK, "package": with_package(), "all on": with_package(**measure.quick_switches())}
    rows = []
    for members, lines, repeats in CLUSTERS:
        # New engines, so that their memory is that of this cluster.
        with measure.heats(cloud, *heats.values()) as sides:
            for side in sides:  # an engine's first requests load its clients
                life(cloud, side, 1, lines)
            say(f"a cluster of {members}, with scripts of {lines} lines")
            rounds = [[life(cloud, side, members, lines) for side in sides] for _ in range(repeats)]
        for step in rounds[0][0]:
            for label, lives in zip(heats, zip(*rounds)):
                cost = measure.median(map(operator.itemgetter(step), lives))
                times = [f"{cost.seconds:.2f}", f"{cost.cpu:.2f}", f"{cost.cpu / members:.3f}"]
                rows.append([members, lines, step, label, *times, cost.megabytes, cost.api_calls])
    measure.print_table(HEADER, rows)


def life(cloud, sandbox, members, lines):
    """Return the cost of each step."""
    cost = functools.partial(measure.cost, cloud, sandbox)
    template, files = cluster_templates.template(members), cluster_templates.files(lines)
    costs = {"create": cost(lambda: sandbox.create(template, files=files))}
    stack = sandbox.stacks[-1]
    costs["idle update"] = cost(stack.update)
    costs["one more member"] = cost(lambda: stack.update(parameters={"count": members + 1}))
    costs["dry run"] = measure.median(cost(stack.dry_run) for _ in range(5))
    costs["delete"] = cost(stack.delete)
    return costs
