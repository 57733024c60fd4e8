# SPDX-License-Identifier: Apache-2.0
"""Create values that wait for nothing. A busy engine takes a second for each with the fix too, so no time is judged."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def create_values(sandbox: Sandbox) -> str:
    sandbox.require_convergence()
    stack = sandbox.create(t.hot(parameters={"count": 4}, group=t.group("OS::Heat::Value", value="value")))
    expect(len(stack.ids("OS::Heat::Value")) == 4, "a value is missing")
    return "each value was created"


PROBES = [Probe("create values that wait for nothing", create_values, only_checks_answers=True, needs_neutron=False)]
