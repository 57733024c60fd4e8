# SPDX-License-Identifier: Apache-2.0
"""Create nested stacks. Enough of them to show the bug would stop an engine that lacks the fix, for everybody."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def nest(sandbox: Sandbox) -> str:
    sandbox.require_convergence()
    files = t.files(member=t.hot(value=t.resource("OS::Heat::Value", value="member")))
    stack = sandbox.create(t.hot(parameters={"count": 2}, group=t.group("member.yaml")), files=files)
    expect(len(stack.ids("OS::Heat::Value")) == 2, "a member lacks its resource")
    return "a group of nested stacks completed"


PROBES = [Probe("create nested stacks", nest, only_checks_answers=True, needs_neutron=False)]
