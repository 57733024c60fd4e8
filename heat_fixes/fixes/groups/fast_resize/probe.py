# SPDX-License-Identifier: Apache-2.0
"""Grow a group, and see that its old members' stacks were not updated."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def grow(sandbox: Sandbox) -> str:
    member = t.hot(value=t.resource("OS::Heat::Value", value="member"))
    stack = sandbox.create(t.hot(parameters={"count": 2}, group=t.group("member.yaml")), files=t.files(member=member))
    resources = stack.update(parameters={"count": 3}).resources("member.yaml")
    updated = [path for path, row in resources.items() if row["resource_status"] != "CREATE_COMPLETE"]
    if updated:
        sandbox.require_convergence()
    expect(not updated, f"{len(updated)} old members were updated")
    expect(len(resources) == 3, f"the group has {len(resources)} members, not 3")
    return "the old members were left alone"


PROBES = [Probe("grow a group of nested stacks", grow, needs_neutron=False)]
