# SPDX-License-Identifier: Apache-2.0
"""Create slow resources that wait for nothing, and see that they were not started a second apart."""

import collections

from heat_fixes.probes import Probe, Sandbox, expect, templates as t

TOGETHER = 3  # a late message can put two into one second on stock Heat too


def start_slow_resources(sandbox: Sandbox) -> str:
    sandbox.require_convergence()
    resources = {f"slow{number}": t.delay(3) for number in range(12)}
    stack = sandbox.create(t.hot("2018-08-31", None, **resources))
    events = sandbox.heat("GET", stack.path + "/events", resource_status="IN_PROGRESS")["events"]
    by_second = collections.Counter(event["event_time"] for event in events if event["resource_name"] in resources)
    most = max(by_second.values())
    expect(most >= TOGETHER, f"at most {most} of 12 resources were started in one second")
    return f"{most} of 12 resources were started in one second"


PROBES = [Probe("create slow resources that wait for nothing", start_slow_resources, needs_neutron=False)]
