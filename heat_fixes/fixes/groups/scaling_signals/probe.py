# SPDX-License-Identifier: Apache-2.0
"""Scale a group in a nested stack, and read its size from the parent."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def scale_below(sandbox: Sandbox) -> str:
    group = t.resource("OS::Heat::AutoScalingGroup", resource={"type": "OS::Heat::None"}, min_size=1, max_size=2)
    step = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    up = t.resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=t.ref("group"), **step)
    inner = {**t.hot(group=group, up=up), "outputs": {"size": {"value": {"get_attr": ["group", "current_size"]}}}}
    size = {"value": {"get_attr": ["inner", "size"]}}
    top = {
        **t.hot(inner=t.resource("inner.yaml"), reader=t.resource("OS::Heat::Value", **size)),
        "outputs": {"size": size},
    }
    stack = sandbox.create(top, files=t.files(inner=inner))
    nested = stack.nested("inner")
    sandbox.heat("POST", nested.path + "/resources/up/signal")
    sandbox.wait_for(lambda: sandbox.heat("GET", nested.path + "/events", resource_action="SIGNAL")["events"], 120)
    expect(nested.outputs() == {"size": 2}, "the signal did not scale the group")
    expect(stack.outputs() == {"size": 2}, "the parent's output has the old size")
    return "the parent's output has the new size"


PROBES = [Probe("scale a nested group", scale_below, needs_neutron=False)]
