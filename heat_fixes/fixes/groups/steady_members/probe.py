# SPDX-License-Identifier: Apache-2.0
"""Grow a scaling group in an update that fails, and go back."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t

MEMBER = "OS::Heat::RandomString"


def grow_and_go_back(sandbox: Sandbox) -> str:
    def template(size: int, **others: t.Snippet) -> t.Snippet:
        sizes = {"min_size": 1, "max_size": 2, "desired_capacity": size}
        return t.hot(
            "2018-08-31",
            None,
            group=t.resource("OS::Heat::AutoScalingGroup", resource={"type": MEMBER}, **sizes),
            **others,
        )

    stack = sandbox.create(template(1))
    before = stack.ids(MEMBER)
    sandbox.wait_for(lambda: False, 1)  # Heat tells the members' ages in whole seconds
    failure = t.resource("OS::Heat::TestResource", "group", fail=True)
    stack.start_update(template(2, failure=failure)).expect("UPDATE_FAILED")
    expect(stack.update(template(1)).ids(MEMBER) == before, "going back deleted the old member")
    return "going back deleted the new member"


PROBES = [Probe("go back from growing a scaling group", grow_and_go_back, needs_neutron=False)]
