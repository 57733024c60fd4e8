# SPDX-License-Identifier: Apache-2.0
"""Which members a scaling group drops first, and how many a batch may update."""

import pytest


@pytest.fixture
def batches(registry):
    from heat_fixes.fixes.groups.steady_members import batches

    return batches


@pytest.mark.parametrize(
    "oldest_first, expected",
    [
        ({"a": {}, "b": {}}, "ab"),
        ({"a": {}, "b": {"is_new": True}}, "ba"),
        ({"a": {"works": False}, "b": {"is_new": True}}, "ab"),
        ({"a": {"is_up_to_date": True}, "b": {}, "c": {"is_up_to_date": True, "is_new": True}}, "bca"),
    ],
)
def test_the_order_of_dropping(batches, oldest_first, expected):
    members = [batches.Member(name, **facts) for name, facts in oldest_first.items()]
    assert "".join(each.name for each in batches.in_order_of_dropping(members)) == expected


@pytest.mark.parametrize("retried, size, room", [(0, 2, 2), (1, 2, 1), (2, 1, 0)])
def test_a_member_that_is_tried_again_takes_a_place(batches, retried, size, room):
    others = [batches.Member("outdated", works=False), batches.Member("done", is_up_to_date=True)]
    assert batches.room_in_batch(others + [batches.Member("", False, True)] * retried, size) == room


def test_a_member_that_a_failed_update_never_came_to_takes_a_place(batches):
    members = [batches.Member("due", is_up_to_date=True, is_overdue=True), batches.Member("old", is_overdue=True)]
    assert batches.room_in_batch(members, 2) == 1
