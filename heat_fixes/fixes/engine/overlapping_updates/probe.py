# SPDX-License-Identifier: Apache-2.0
"""Overtake an update, so that its worker ends before the newer update has got to that resource.

Heat starts the deletions first, a second apart. So the values that the newer update drops hold it up.
"""

from typing import Any

from heat_fixes.probes import Probe, ProbeSkipped, Sandbox, Stack, expect, templates as t

DROPPED = 6
WAIT_SECONDS = 300


def template(slow_value: str, dropped: int, **others: Any) -> Any:
    slow = t.resource("OS::Heat::TestResource", value=slow_value, action_wait_secs={"update": 2})
    for number in range(dropped):
        others[f"value{number}"] = t.resource("OS::Heat::Value", ["slow"], value=number)
    return t.hot(slow=slow, **others)


def overtake(sandbox: Sandbox, before: Any, after: Any) -> Stack:
    """Change the resources `before` to `after`, while an older update is changing `slow`."""
    stack = sandbox.create(template("old", DROPPED, **before))
    stack.start_update(template("new", DROPPED, **before))

    def has_started() -> bool:
        slow = sandbox.heat("GET", stack.path + "/resources/slow")["resource"]
        return slow["resource_status"].startswith("UPDATE")

    if not sandbox.wait_for(has_started, WAIT_SECONDS):
        raise ProbeSkipped("Heat did not get to update the resource")
    return stack.update(template("new", 0, **after))


def times_created(stack: Stack, name: str) -> int:
    events = stack.sandbox.heat("GET", stack.path + "/events", resource_name=name)["events"]
    return sum(event["resource_status"] == "CREATE_IN_PROGRESS" for event in events)


def replace_once(sandbox: Sandbox) -> str:
    def follower(value: str, seconds: int) -> Any:
        waits = {"create": seconds}
        return t.resource("OS::Heat::TestResource", ["slow"], value=value, update_replace=True, action_wait_secs=waits)

    sandbox.require_convergence()
    stack = overtake(sandbox, {"follower": follower("old", 0)}, {"follower": follower("new", DROPPED)})
    replacements = times_created(stack, "follower") - 1
    expect(replacements == 1, f"one update replaced a resource {replacements} times")
    return "an update that overtook another replaced a resource once"


PROBES = [Probe("overtake an update", replace_once, is_a_race=True, needs_neutron=False)]
