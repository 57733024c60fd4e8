# SPDX-License-Identifier: Apache-2.0
"""exclusive_actions. Its probe has the check of a suspended stack."""

import pytest

from heat_fixes.probes import CloudRefused, templates as t
from tests.functional import support as s

TEST = "OS::Heat::TestResource"


def status_of(stack, action):
    try:
        stack.sandbox.heat("POST", stack.path + "/actions", {action: None})
    except CloudRefused as refusal:
        return refusal.status
    return 200


@pytest.mark.fixes("status_of(stack, action)")
@pytest.mark.convergence
@pytest.mark.parametrize("action", [pytest.param("check", marks=pytest.mark.quick), "suspend", "resume"])
def test_an_update_is_not_overtaken(sandbox, action):
    def template(value):
        return t.hot(slow=t.resource(TEST, value=value), later=t.resource(TEST, "slow", value=value))

    stack = sandbox.create(template("old"), environment=s.restricting("slow", hooks="pre-update"))
    stack.start_update(template("new"))
    s.eventually(lambda: any("paused until" in each for each in s.events(stack)))
    assert status_of(stack, action) == 409
    sandbox.heat("POST", stack.path + "/resources/slow/signal", {"unset_hook": "pre-update"})
    assert stack.expect("UPDATE_COMPLETE").resources()["later"]["resource_status"] == "UPDATE_COMPLETE"
    assert stack.check()["stack_status"] == "CHECK_COMPLETE"


@pytest.mark.fixes('status_of(stack, "check")')
@pytest.mark.convergence
def test_a_group_that_a_signal_is_scaling_is_not_checked(sandbox):
    stack = sandbox.create(s.scaling_template(1, TEST, action_wait_secs={"create": 10}))
    group = stack.nested("group")
    sandbox.heat("POST", stack.path + "/resources/up/signal")
    s.eventually(lambda: group.show()["stack_status"] == "UPDATE_IN_PROGRESS")
    assert status_of(stack, "check") == 409
    assert len(group.expect("UPDATE_COMPLETE").ids()) == 2


@pytest.mark.fixes('status_of(stack, "check")')
def test_a_suspended_server_in_a_nested_stack_is_resumed_and_kept(sandbox):
    stack = sandbox.create(t.hot(inner=t.resource("inner.yaml")), files=t.files(inner=t.hot(server=s.bare_server())))
    ids = stack.ids()
    assert status_of(stack, "suspend") == 200 and stack.expect("SUSPEND_COMPLETE")
    assert status_of(stack, "check") == status_of(stack.nested("inner"), "check") == 400
    assert status_of(stack, "resume") == 200 and stack.expect("RESUME_COMPLETE")
    assert s.check(stack) == "CHECK_COMPLETE" and stack.update().ids() == ids
