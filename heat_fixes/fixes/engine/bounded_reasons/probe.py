# SPDX-License-Identifier: Apache-2.0
"""Fail with a reason that just fits a resource's row, and so not its stack's, which adds a few words.

A longer one would lock the resource on stock Heat, and the probe's stack could not be deleted.
"""

from heat_fixes.probes import Probe, ProbeSkipped, Sandbox, expect, templates as t

LIMIT_IN_BYTES = 65535


def _template(length: int) -> t.Snippet:
    text = t.resource("OS::Heat::Value", value="x" * length)
    return t.hot(text=text, number=t.resource("OS::Heat::Value", type="number", value={"get_attr": ["text", "value"]}))


def fail(sandbox: Sandbox) -> str:
    sample = sandbox.start(_template(1)).expect("CREATE_FAILED")
    other_words = len(sample.resources()["number"]["resource_status_reason"]) - 1
    stack = sandbox.start(_template(LIMIT_IN_BYTES - other_words))
    has_failed = sandbox.wait_for(lambda: stack.show()["stack_status"] == "CREATE_FAILED", 60)
    expect(has_failed, "the stack is still in progress")
    if len(stack.resources()["number"]["resource_status_reason"]) < LIMIT_IN_BYTES:
        raise ProbeSkipped("this Heat does not quote the value in its error")
    reason = stack.show()["stack_status_reason"]
    expect(
        len(reason) >= LIMIT_IN_BYTES and "resources.number" in reason[:200],
        "the stack lost its reason: " + reason[:200],
    )
    return "the stack stored its failure"


PROBES = [Probe("a long error", fail, needs_neutron=False)]
