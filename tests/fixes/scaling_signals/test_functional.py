# SPDX-License-Identifier: Apache-2.0
"""scaling_signals. Its probe has the output of a parent."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.functional import support as s

MEMBER = "OS::Heat::TestResource"


def signals(stack):
    return stack.sandbox.heat("GET", stack.path + "/events", resource_action="SIGNAL")["events"]


def is_scaling(stack):
    return stack.sandbox.heat("GET", stack.path + "/resources/group/metadata")["metadata"].get("scaling_in_progress")


@pytest.mark.fixes("len(signals(stack))")
@pytest.mark.engines
def test_one_of_many_signals_passes_the_cooldown(sandbox):
    template = s.scaling_template(1, MEMBER, action_wait_secs={"create": 3})
    template["resources"]["up"]["properties"]["cooldown"] = 600
    for _ in range(3):  # it is a race
        stack = sandbox.create(template)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda path: sandbox.heat("POST", path), [stack.path + "/resources/up/signal"] * 8))
        s.eventually(lambda stack=stack: signals(stack) and not is_scaling(stack))
        stack.nested("group").settle()
        sandbox.wait_for(lambda stack=stack: len(signals(stack)) > 1, 5)
        assert len(signals(stack)) == 1 and len(stack.ids(MEMBER)) == 2


def test_signals_in_a_row_each_scale_a_group_without_a_cooldown(sandbox):
    stack = sandbox.create(s.scaling_template(1, MEMBER))
    for _ in range(2):
        s.scale_up(stack)
    assert len(stack.ids(MEMBER)) == 3
