# SPDX-License-Identifier: Apache-2.0
"""Check a suspended stack, and resume it."""

import contextlib

from heat_fixes.probes import CloudRefused, Probe, Sandbox, Stack, expect, templates as t


def _act(stack: Stack, action: str) -> None:
    stack.sandbox.heat("POST", stack.path + "/actions", {action.lower(): None})
    stack.sandbox.wait_for(lambda: stack.show()["stack_status"].startswith(action), 60)
    stack.settle()


def check_while_suspended(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(thing=t.resource("OS::Heat::TestResource")))
    _act(stack, "SUSPEND")
    with contextlib.suppress(CloudRefused):
        _act(stack, "CHECK")
    _act(stack, "RESUME")
    expect(stack.show()["stack_status"] == "RESUME_COMPLETE", "the stack could not be resumed after a check")
    return "the stack was resumed"


PROBES = [Probe("check a suspended stack", check_while_suspended, needs_neutron=False)]
