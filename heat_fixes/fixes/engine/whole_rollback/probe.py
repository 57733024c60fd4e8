# SPDX-License-Identifier: Apache-2.0
"""Roll back an update that has already deleted a resource."""

from heat_fixes.probes import Probe, ProbeSkipped, Sandbox, Stack, expect, templates as t

WAIT_SECONDS = 300
SWITCH = t.resource("OS::Heat::TestResource")


def drop_all_and_roll_back(stack: Stack) -> Stack:
    """The stack must have SWITCH as its resource `switch`. A hook holds its failure back until the rest has gone."""
    sandbox = stack.sandbox
    hook = {"resource_registry": {"resources": {"switch": {"hooks": "pre-update"}}}}
    failing = t.hot(switch=t.resource("OS::Heat::TestResource", fail=True))
    stack.start_update(failing, environment=hook, disable_rollback=False)

    def is_ready() -> bool:
        events = sandbox.heat("GET", stack.path + "/events")["events"]
        is_paused = any("paused until Hook" in event["resource_status_reason"] for event in events)
        remaining = {name for name, row in stack.resources().items() if row["resource_status"] != "DELETE_COMPLETE"}
        return is_paused and remaining == {"switch"}

    if not sandbox.wait_for(is_ready, WAIT_SECONDS):
        raise ProbeSkipped("Heat did not get to delete the resource")
    sandbox.heat("POST", stack.path + "/resources/switch/signal", {"unset_hook": "pre-update"})
    sandbox.wait_for(lambda: stack.show()["stack_status"].startswith("ROLLBACK"), WAIT_SECONDS)
    return stack.expect("ROLLBACK_COMPLETE")


def roll_back(sandbox: Sandbox) -> str:
    sandbox.require_convergence()
    stack = sandbox.create(t.hot(switch=SWITCH, secret=t.resource("OS::Heat::RandomString")))
    expect(drop_all_and_roll_back(stack).ids().get("secret"), "the rollback has left the resource out")
    return "the rollback created the resource again"


PROBES = [Probe("roll back a deletion", roll_back, needs_neutron=False)]
