# SPDX-License-Identifier: Apache-2.0
"""Let a colleague update a stack, and then signal a resource of its nested stack."""

from heat_fixes.probes import Probe, Sandbox, Stack, expect
from heat_fixes.probes import templates as t


def signal(sandbox: Sandbox) -> str:
    inner = t.hot(handle=t.resource("OS::Heat::WaitConditionHandle"))
    stack = sandbox.create(t.hot(inner=t.resource("inner.yaml")), files=t.files(inner=inner))
    Stack(sandbox.colleague, *stack.path.split("/")[-2:]).update()
    handle = stack.nested("inner").path + "/resources/handle"
    sandbox.heat("POST", handle + "/signal", {"status": "SUCCESS"})
    has_arrived = sandbox.wait_for(lambda: sandbox.heat("GET", handle + "/metadata")["metadata"], 60)
    expect(has_arrived, "the signal did not arrive")
    return "the signal arrived"


PROBES = [Probe("signal after a colleague's update", signal, needs_colleague=True)]
