# SPDX-License-Identifier: Apache-2.0
"""Abandon a group of values, which has nothing in the cloud."""

from heat_fixes.probes import CloudRefused, Probe, Sandbox, expect, templates as t


def abandon(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(parameters={"count": 1}, group=t.group("OS::Heat::Value", value="member")))
    nested = stack.nested("group")
    sandbox.stacks.append(nested)
    try:
        sandbox.heat("DELETE", stack.path + "/abandon")
    except CloudRefused as refusal:
        if refusal.error_type != "NotSupported":
            raise
        sandbox.stacks.remove(nested)
        return "this Heat lets nobody abandon a stack, so none leaves anything behind"
    sandbox.wait_for(lambda: stack.show()["stack_status"] == "DELETE_COMPLETE", 120)
    expect(nested.show().get("deletion_time"), "the group's nested stack is still there")
    sandbox.stacks.remove(nested)
    return "the group's nested stack went too"


PROBES = [Probe("abandon a group", abandon, needs_neutron=False)]
