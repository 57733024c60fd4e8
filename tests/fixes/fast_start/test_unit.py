# SPDX-License-Identifier: Apache-2.0
"""fast_start: when each leaf is started, by a clock that only sleeping moves."""

import types
from unittest import mock

import pytest

from heat_fixes.probes import templates as t


@pytest.fixture
def run(bench, carry, monkeypatch):
    """Return a function that starts a traversal of eight leaves, and returns the second at which each was started."""
    from heat.engine import stack as stacks
    from heat.rpc import worker_client

    from heat_fixes.fixes.engine import fast_start

    carry("fast_start")
    now = [0.0]
    clock = types.SimpleNamespace(monotonic=lambda: now[0], sleep=lambda seconds: now.insert(0, now[0] + seconds))
    monkeypatch.setattr(fast_start, "time", clock)
    monkeypatch.setattr(stacks, "time" if hasattr(stacks, "time") else "eventlet", clock)

    def run(worker, after_a_failure=False):
        values = {f"v{i}": t.resource("OS::Heat::Value", value=i) for i in range(8)}
        stack = bench.create(t.hot(**values))
        stack.current_traversal, stack.converge, started = "traversal", True, {}

        def cast(client, context, message, **_):
            arguments = message[1]
            assert arguments["converge"] and arguments["current_traversal"] == "traversal"
            started[arguments["resource_id"]] = round(now[0], 3)
            worker(stack, stacks.ConvergenceNode(arguments["resource_id"], arguments["is_update"]))

        monkeypatch.setattr(worker_client.WorkerClient, "cast", cast)
        monkeypatch.setattr(stack, "store", lambda: stack.id)
        if after_a_failure:
            with mock.patch("heat.engine.sync_point.create", side_effect=OSError), pytest.raises(OSError):
                with mock.patch.object(stack, "mark_failed"):
                    stack._converge_create_or_update()
        stack._converge_create_or_update()
        assert set(started) == {stack[name].id for name in values}
        return list(started.values())

    return run


def finish(stack, leaf):
    from heat.engine import sync_point

    for waiting in stack.convergence_dependencies.required_by(leaf):
        key = waiting.rsrc_id, stack.current_traversal, waiting.is_update
        sync_point.sync(stack.context, *key, mock.Mock(), {leaf}, {leaf: None})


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
