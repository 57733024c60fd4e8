# SPDX-License-Identifier: Apache-2.0
"""Let a colleague update a stack, and then signal a resource of its nested stack."""

from heat_fixes.probes import CloudRefused, Probe, ProbeFailed, Sandbox, Stack, expect, templates as t

HANDLE = t.resource("OS::Heat::WaitConditionHandle")


def signal(sandbox: Sandbox) -> str:
    template = t.hot(handle=HANDLE, inner=t.resource("inner.yaml"))
    stack = sandbox.create(template, files=t.files(inner=t.hot(handle=HANDLE)))
    Stack(sandbox.colleague, *stack.path.split("/")[-2:]).update()
    handle = stack.nested("inner").path + "/resources/handle"
    try:
        sandbox.heat("POST", handle + "/signal", {"status": "SUCCESS"})
    except CloudRefused as refusal:
        if refusal.status != 500:
            raise
        # The bug's 500 names no cause. An outage would refuse the top stack's signal too.
        sandbox.heat("POST", stack.path + "/resources/handle/signal", {"status": "SUCCESS"})
        raise ProbeFailed(f"only the nested stack refuses a signal: {refusal}") from None
    has_arrived = sandbox.wait_for(lambda: sandbox.heat("GET", handle + "/metadata")["metadata"], 60)
    expect(has_arrived, "the signal did not arrive")
    return "the signal arrived"


PROBES = [Probe("signal after a colleague's update", signal, needs_colleague=True, needs_neutron=False)]
