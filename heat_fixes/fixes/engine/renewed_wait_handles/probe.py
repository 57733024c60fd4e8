# SPDX-License-Identifier: Apache-2.0
"""Update a stack that has an UpdateWaitConditionHandle, with no change."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def update(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(handle=t.resource("OS::Heat::UpdateWaitConditionHandle")))
    before = stack.ids()
    expect(stack.update().ids() != before, "the handle was not replaced")
    return "the update made a new handle"


PROBES = [Probe("update a wait handle", update, needs_neutron=False)]
