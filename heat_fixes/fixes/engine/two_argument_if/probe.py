# SPDX-License-Identifier: Apache-2.0
"""Leave an item out of a list with an `if` that has no else."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def omit(sandbox: Sandbox) -> str:
    template = t.hot("2021-04-16", list=t.resource("OS::Heat::Value", value=["kept", {"if": [False, "unused"]}]))
    template["outputs"] = {"list": {"value": {"get_attr": ["list", "value"]}}}
    expect(sandbox.create(template).update().outputs()["list"] == ["kept"], "the item was not left out")
    return "the item was left out"


PROBES = [Probe("a false if with two arguments", omit, needs_neutron=False)]
