# SPDX-License-Identifier: Apache-2.0
"""last_resize_wins. The `fleet` environment runs this on three engines."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from heat_fixes.fixes.groups.last_resize_wins import probe
from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.convergence


@pytest.mark.fixes("UPDATE cancelled")
@pytest.mark.engines
def test_twenty_bursts_up_and_down(sandbox):
    def statuses(stack):
        below = sandbox.heat("GET", "/stacks", show_nested=True)["stacks"]
        return [each["stack_status"] for each in below if each["stack_name"].startswith(stack.name)]

    def five_bursts(_):
        stack = probe.create_group(sandbox)
        for sizes in ([2, 3, 4], [3, 2, 1], [3, 2, 4], [2, 3, 1], [4, 3, 2]):
            probe.burst(stack, sizes)
            assert len(statuses(stack)) == 2 + sizes[-1]
            s.eventually(lambda: all(each.endswith("COMPLETE") for each in statuses(stack)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(five_bursts, range(4)))


def test_an_update_still_cancels_an_older_one_that_is_stuck(sandbox):
    def files(seconds):
        return t.files(member=t.hot(**({"stuck": t.delay(seconds)} if seconds else {})))

    template = t.hot(inner=t.resource("member.yaml"))
    stack = sandbox.create(template, files=files(0))
    inner = stack.nested("inner")
    stack.start_update(template, files=files(20))
    s.eventually(lambda: "inner/stuck" in stack.resources())
    s.eventually(lambda: stack.resources()["inner/stuck"]["resource_status"] == "CREATE_IN_PROGRESS")
    stack.update(template, files=files(0))
    reasons = [each["resource_status_reason"] for each in sandbox.heat("GET", inner.path + "/events")["events"]]
    assert "Stack UPDATE cancelled" in reasons


@pytest.mark.fixes("when it is deleting")
@pytest.mark.engines
def test_a_member_that_is_being_deleted_is_wanted_again(sandbox):
    member = t.hot(slow=t.resource("OS::Heat::TestResource", action_wait_secs={"delete": 15}))
    stack = sandbox.create(t.hot(parameters={"count": 2}, group=t.group("member.yaml")), files=t.files(member=member))
    before, leaving = stack.ids(), stack.nested("group/1")
    stack.start_update(parameters={"count": 1})
    s.eventually(lambda: leaving.show()["stack_status"].startswith("DELETE"))
    after = stack.update(parameters={"count": 2}).ids()
    assert after.keys() == before.keys() and after["group/0"] == before["group/0"]
    assert after["group/1"] != before["group/1"] and leaving.show()["stack_status"] == "DELETE_COMPLETE"
