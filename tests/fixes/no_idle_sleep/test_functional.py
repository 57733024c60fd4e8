# SPDX-License-Identifier: Apache-2.0
"""no_idle_sleep: no more is at work than on stock Heat, and a failure ends as it does there."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.convergence


@pytest.mark.fixes("s.logged(heat, stack")
def test_the_fix_starts_the_leaves(heat, sandbox):
    stack = sandbox.create(t.hot(**{f"value{number}": t.resource("OS::Heat::Value", value=1) for number in range(4)}))
    assert s.logged(heat, stack, "started 4 resources")


def test_a_nested_stack_that_fails_fails_its_parent_and_an_update_mends_it(sandbox):
    template = t.hot(parameters={"count": 3}, group=t.group("member.yaml"))
    stack = sandbox.start(template, files=s.member_file({"it": s.failure()})).expect("CREATE_FAILED")
    s.wait_for_workers(stack)
    stack.update(template, files=s.member_file({"it": t.resource("OS::Heat::TestResource")}))
    assert len(stack.ids("OS::Heat::TestResource")) == 3
