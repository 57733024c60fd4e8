# SPDX-License-Identifier: Apache-2.0
"""no_idle_sleep: when each leaf is started, and how long a parent sleeps."""

from unittest import mock

import pytest

from heat_fixes.probes import templates as t
from tests.leaves import finish, traversals


@pytest.fixture
def run(bench, carry, monkeypatch):
    carry("no_idle_sleep")
    return traversals(bench, monkeypatch)


def test_quick_leaves_do_not_wait(run):
    assert run(finish) == [0] * 8


def test_slow_leaves_keep_heats_pace(run):
    assert run(lambda stack, leaf: None) == list(range(8))


def test_one_slow_leaf_keeps_all_later_ones_at_heats_pace(run):
    started = []

    def all_but_the_third(stack, leaf):
        started.append(leaf)
        if len(started) != 3:
            finish(stack, leaf)

    assert run(all_but_the_third) == [0, 0, 0, 1, 2, 3, 4, 5]


@pytest.fixture
def slept(bench):
    """Return a function that looks at a nested stack whose action is CREATE, and returns the seconds then slept."""
    from heat_fixes.fixes.engine import no_idle_sleep

    top = bench.create(t.hot(inner=t.resource("inner.yaml")), t.files(inner=t.hot()))

    def slept(action, sleeps=1):
        no_idle_sleep.note_the_wait(lambda *args: False, bench.find(top, "inner"), action)
        sleep = mock.Mock()
        for _ in range(sleeps):
            no_idle_sleep.sleep_while_it_runs(sleep, None, 1)
        return sum(call[0][1] for call in sleep.call_args_list)

    return slept


def test_a_parent_wakes_when_its_nested_stack_has_finished(slept):
    assert slept("CREATE") < 0.5


@pytest.mark.parametrize("action", ["UPDATE", "SUSPEND"])
def test_it_sleeps_its_second_until_then(slept, action):
    assert slept(action) == pytest.approx(1)


def test_no_other_sleep_is_cut_short(slept):
    assert slept("CREATE", sleeps=2) > 1
