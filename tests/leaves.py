# SPDX-License-Identifier: Apache-2.0
"""Start the leaves of a traversal by a clock that only sleeping moves."""

import types
from unittest import mock

import pytest

from heat_fixes.probes import templates as t


def traversals(bench, monkeypatch):
    """Return a function that starts a traversal of eight leaves, and returns the second at which each was started."""
    from heat.engine import stack as stacks
    from heat.rpc import worker_client

    from heat_fixes.heatlib import pacing

    now = [0.0]
    clock = types.SimpleNamespace(monotonic=lambda: now[0], sleep=lambda seconds: now.insert(0, now[0] + seconds))
    monkeypatch.setattr(pacing, "time", clock)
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
