# SPDX-License-Identifier: Apache-2.0
"""Which traversals a worker cancels when it finds a group locked."""

import datetime

import pytest

from heat_fixes.probes import templates as t

NOON = datetime.datetime(2026, 1, 1, 12)


@pytest.mark.parametrize(
    "engine, seconds_later, status", [("other", -1, "FAILED"), ("other", 0, "IN_PROGRESS"), (None, -1, "IN_PROGRESS")]
)
def test_only_the_work_of_an_older_update_is_cancelled(bench, engine, seconds_later, status):
    from heat.objects import resource, stack

    top = bench.create(t.hot(parameters={"count": 1}, group=t.group("member.yaml")), t.files(member=t.hot()))
    group = bench.in_update(top["group"])
    below = [group.resource_id, bench.find(top, "group/0").resource_id]
    for stack_id in below:
        stack.Stack.update_by_id(bench.context, stack_id, {"action": "UPDATE", "status": "IN_PROGRESS"})
    began = NOON + datetime.timedelta(seconds=seconds_later)
    resource.Resource.update_by_id(bench.context, group.id, {"engine_id": engine, "updated_at": began})
    top.updated_time = NOON
    group.handle_preempt()
    assert [stack.Stack.get_status(bench.context, stack_id)[1] for stack_id in below] == [status, status]


def test_a_deletion_that_ends_while_its_group_is_being_cancelled_stays_complete(bench, monkeypatch):
    from heat.engine import worker
    from heat.objects import resource, stack

    top = bench.create(t.hot(parameters={"count": 1}, group=t.group("member.yaml")), t.files(member=t.hot()))
    group = bench.in_update(top["group"])
    member_id = bench.find(top, "group/0").resource_id
    stack.Stack.update_by_id(bench.context, group.resource_id, {"action": "UPDATE", "status": "IN_PROGRESS"})
    stack.Stack.update_by_id(bench.context, member_id, {"action": "DELETE", "status": "IN_PROGRESS"})
    resource.Resource.update_by_id(bench.context, group.id, {"engine_id": "other", "updated_at": NOON})
    top.updated_time = NOON + datetime.timedelta(seconds=1)
    stop = worker._stop_traversal

    def stop_as_the_deletion_ends(nested):
        stop(nested)
        if nested.id == group.resource_id:
            stack.Stack.update_by_id(bench.context, member_id, {"status": "COMPLETE"})

    monkeypatch.setattr(worker, "_stop_traversal", stop_as_the_deletion_ends)
    group.handle_preempt()
    assert stack.Stack.get_status(bench.context, group.resource_id)[1] == "FAILED"
    assert stack.Stack.get_status(bench.context, member_id)[1] == "COMPLETE"


def test_the_second_worker_of_one_update_does_not_get_the_lock(bench):
    from heat.common import exception

    source = t.hot(inner=t.resource("inner.yaml"))
    inner = bench.in_update(bench.create(source, t.files(inner=t.hot()))["inner"], source)
    inner.action, inner._calling_engine_id = inner.UPDATE, "engine"
    inner.store(lock=inner.LOCK_ACQUIRE)
    old_id, inner.current_template_id = inner.current_template_id, inner.stack.t.id
    inner.store(lock=inner.LOCK_RELEASE)
    inner.current_template_id = old_id  # as in the copy that the second worker has
    with pytest.raises(exception.UpdateInProgress):
        inner.store(lock=inner.LOCK_ACQUIRE)


@pytest.mark.parametrize(
    "status, below, is_replaced",
    [
        ("COMPLETE", "DELETE", True),
        ("FAILED", "DELETE", True),
        ("FAILED", "CREATE", False),
        ("IN_PROGRESS", "DELETE", False),
    ],
)
def test_a_nested_stack_is_replaced_only_if_its_deletion_began_and_has_ended(bench, status, below, is_replaced):
    from heat.engine import resource
    from heat.objects import stack

    from heat_fixes import stand_ins

    inner = bench.in_update(bench.create(t.hot(inner=t.resource("inner.yaml")), t.files(inner=t.hot()))["inner"])
    stack.Stack.update_by_id(bench.context, inner.resource_id, {"action": below})
    inner.action, inner.status = inner.DELETE, status
    assert stand_ins.raises(resource.UpdateReplace, bench.needs_update, inner) is is_replaced
