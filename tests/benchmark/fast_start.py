# SPDX-License-Identifier: Apache-2.0
"""Create and delete a group of quick members, and count how many slow ones are started in a second."""

import datetime
import re

from heat_fixes.probes import templates as t
from tests.benchmark import measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say


def run(cloud):
    with measure.heats(cloud, {}, with_package(fast_start=True)) as sides:
        say("creating and deleting 50 values")
        for side in sides:  # an engine's first request loads its clients
            side.create(t.hot(parameters={"count": 1}, group=t.group("OS::Heat::Value", value="x")))
        rows = []
        for label, stock, package in zip(("create", "delete"), *(create_and_delete(cloud, side) for side in sides)):
            rows.append([label, f"{stock:.1f}", f"{package:.1f}", f"{stock / package:.1f}x"])
        measure.print_table(["50 values", "Stock, s", "fast_start, s", "Faster"], rows)
        stock, package = map(busiest_second, sides)
        print(f"Slow members started in the busiest second: stock {stock}, fast_start {package}\n")


def create_and_delete(cloud, sandbox):
    template = t.hot(parameters={"count": 50}, group=t.group("OS::Heat::Value", value="x"))
    created = measure.cost(cloud, sandbox, lambda: sandbox.create(template))
    deleted = measure.cost(cloud, sandbox, sandbox.stacks[-1].delete)
    return created.seconds, deleted.seconds


def busiest_second(sandbox):
    slow = t.group("OS::Heat::TestResource", action_wait_secs={"create": 20})
    sandbox.create(t.hot(parameters={"count": 15}, group=slow))
    stamps = re.findall(r"^(\S+ \S+) .* creating TestResource", sandbox.engine.log(), re.MULTILINE)
    starts = [datetime.datetime.fromisoformat(each).timestamp() for each in stamps]
    return max(sum(first <= each < first + 1 for each in starts) for first in starts)
