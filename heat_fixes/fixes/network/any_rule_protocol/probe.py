# SPDX-License-Identifier: Apache-2.0
"""Create a security group with a protocol in upper case."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def create(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(group=t.neutron("SecurityGroup", rules=[{"protocol": "TCP"}])))
    rules = sandbox.neutron("GET", "/security-group-rules", security_group_id=stack.ids()["group"])
    expect("tcp" in [each["protocol"] for each in rules["security_group_rules"]], "the rule is missing")
    return "the group has its rule"


PROBES = [Probe("create a rule for TCP", create)]
