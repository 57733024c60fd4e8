# SPDX-License-Identifier: Apache-2.0
"""Send a wait condition FAILURE, and then SUCCESS."""

from heat_fixes.probes import Probe, Sandbox, templates as t


def try_again(sandbox: Sandbox) -> str:
    handle = t.resource("OS::Heat::WaitConditionHandle", signal_transport="NO_SIGNAL")
    template = t.hot(handle=handle, ready=t.resource("OS::Heat::WaitCondition", handle=t.ref("handle"), timeout=60))
    stack = sandbox.create(t.hot(handle=handle))
    for signal, outcome in (("FAILURE", "UPDATE_FAILED"), ("SUCCESS", "UPDATE_COMPLETE")):
        sandbox.heat("POST", stack.path + "/resources/handle/signal", {"status": signal, "reason": f"said {signal}"})
        stack.start_update(template).expect(outcome)
    return "the wait condition took the second signal"


PROBES = [Probe("try a failed wait condition again", try_again, needs_neutron=False)]
