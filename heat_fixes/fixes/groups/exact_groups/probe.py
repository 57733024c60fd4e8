# SPDX-License-Identifier: Apache-2.0
"""Remove a member by its ID, and update the group again."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def remove_by_id(sandbox: Sandbox) -> str:
    def template(count: int, *removed: str) -> t.Snippet:
        group = t.group("OS::Heat::RandomString")
        group["properties"].update(removal_policies=[{"resource_list": removed}], removal_policies_mode="update")
        outputs = {"members": {"value": {"get_attr": ["group", "refs_map"]}}}
        return {**t.hot(parameters={"count": count}, group=group), "outputs": outputs}

    stack = sandbox.create(template(3))
    members = stack.outputs()["members"]
    stack.update(template(2, members.pop("0")))
    expect(stack.update().outputs()["members"] == members, "an unchanged update deleted a healthy member")
    return "an unchanged update left the members alone"


PROBES = [Probe("update after a removal by ID", remove_by_id, needs_neutron=False)]
