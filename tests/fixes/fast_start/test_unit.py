# SPDX-License-Identifier: Apache-2.0
"""fast_start: when each leaf is started, by a clock that only sleeping moves."""

from unittest import mock

import pytest

from tests.leaves import finish, traversals


@pytest.fixture
def run(bench, carry, monkeypatch):
    carry("fast_start")
    return traversals(bench, monkeypatch)


def test_quick_leaves_do_not_wait(run):
    assert run(finish) == [0] * 8


def test_a_rollback_after_a_traversal_that_started_nothing(run):
    assert run(finish, after_a_failure=True) == [0] * 8


def test_slow_leaves_beyond_the_limit_keep_heats_pace(run):
    assert run(lambda stack, leaf: None) == [0, 0, 0, 0, 0, 1, 2, 3]


def test_a_traversal_that_was_cancelled_keeps_heats_pace(run):
    from heat.engine import sync_point

    assert run(lambda stack, leaf: sync_point.delete_all(stack.context, stack.id, "traversal"))[4:] == [0, 1, 2, 3]


def test_after_an_error_of_its_own_it_keeps_heats_pace(run, monkeypatch, swallowed):
    monkeypatch.setattr("heat.engine.sync_point.get", mock.Mock(side_effect=KeyError))
    assert run(lambda stack, leaf: None)[4:] == [0, 1, 2, 3]
    assert len(swallowed) == 1
    swallowed.clear()


def test_a_bad_limit_leaves_the_fix_out_and_says_why(site):
    site.configure("[heat_fixes]\nfast_start = true\nfast_start_limit = 0\n")
    assert (
        "fast_start: left out: heat.conf has a bad value. Set [heat_fixes] fast_start_limit to" in site.start_engine()
    )
