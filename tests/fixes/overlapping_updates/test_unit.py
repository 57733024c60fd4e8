# SPDX-License-Identifier: Apache-2.0
"""Play Heat's workers step by step, in the orders that a cloud gives only now and then."""

from unittest import mock

import pytest

from heat_fixes.probes import templates as t


def template(value):
    first = t.resource("OS::Heat::Value", value=value)
    return t.hot(first=first, second=t.resource("OS::Heat::Value", value={"get_attr": ["first", "value"]}))


class Workers:
    """Heat's worker service on a stored stack. Its messages wait until the test delivers them."""

    def __init__(self, bench, monkeypatch):
        from heat.engine import scheduler, worker
        from heat.rpc import worker_client

        self.bench, self.messages = bench, []
        monkeypatch.setattr(scheduler, "ENABLE_SLEEP", False)
        monkeypatch.setattr(worker_client.WorkerClient, "cast", self._queue)
        self.threads = mock.Mock(start=lambda stack_id, function, *args, **kwargs: function(*args, **kwargs))
        self.service = worker.WorkerService("host", "topic", "engine", self.threads)
        stack = bench.create(template("created"))
        self.stack_id, self.first, self.second = stack.id, stack["first"].id, stack["second"].id

    def _queue(self, context, message, **_):
        method, arguments = message
        self.messages.append(arguments)

    def load(self):
        from heat.engine import stack

        return stack.Stack.load(self.bench.context, self.stack_id, force_reload=True)

    def update(self, value, after="FAILED", converge=False):
        """Start an update, and return the message for its one leaf."""
        stack = self.load()
        stack.status, stack.converge, stack.thread_group_mgr = after, converge, self.threads
        new = self.bench.template(template(value))
        new.store(self.bench.context)
        stack.converge_stack(new)
        return self.messages.pop()

    def retrigger(self, resource_id):
        """Return what a worker that was overtaken sends when it ends."""
        from heat.engine import check_resource

        checker = check_resource.CheckResource("engine", self.service._rpc_client, None, None, {})
        checker.retrigger_check_resource(self.bench.context, resource_id, self.load())
        return self.messages.pop()

    def deliver(self, message):
        self.service.check_resource(self.bench.context, **message)

    def finish(self):
        while self.messages:
            self.deliver(self.messages.pop(0))
        return self.load().status

    def write(self, resource_id, **values):
        """Change a row as another worker would."""
        from heat.objects import resource

        row = resource.Resource.get_obj(self.bench.context, resource_id, refresh=True)
        resource.Resource.update_by_id(self.bench.context, row.id, {"atomic_key": (row.atomic_key or 0) + 1, **values})

    def started(self):
        return [each["resource_id"] for each in self.messages if each["is_update"]]


@pytest.fixture
def workers(bench, monkeypatch):
    return Workers(bench, monkeypatch)


def before_the_first_try(monkeypatch, step):
    """Run a step once, after a worker has read its resource."""
    from heat.engine import check_resource

    update, steps = check_resource.check_resource_update, [step]

    def after_the_step(*args):
        while steps:
            steps.pop()()
        return update(*args)

    monkeypatch.setattr(check_resource, "check_resource_update", after_the_step)
    monkeypatch.setattr("tenacity.wait_random", lambda **_: lambda *_, **__: 0)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_node_that_is_started_twice_starts_the_next_one_once(workers, order):
    messages = [workers.update("new"), workers.retrigger(workers.first)]
    for index in order:
        workers.deliver(messages[index])
    assert workers.started() == [workers.second]
    assert workers.finish() == "COMPLETE"


def test_a_node_that_is_started_twice_is_replaced_once(workers):
    workers.write(workers.first, status="FAILED")
    leaf, again = workers.update("new"), workers.retrigger(workers.first)
    workers.deliver(leaf)
    workers.deliver(again)
    (replacement,) = workers.started()
    assert replacement not in (workers.first, workers.second)
    assert workers.finish() == "COMPLETE"


def test_a_message_that_comes_after_the_traversal_has_completed_does_nothing(workers, monkeypatch):
    leaf, late = workers.update("new"), workers.retrigger(workers.first)
    workers.deliver(leaf)
    assert workers.finish() == "COMPLETE"
    checked = mock.Mock()
    before_the_first_try(monkeypatch, checked)
    workers.deliver(late)
    assert not checked.called


def test_a_message_that_comes_before_the_last_sync_point_leaves_the_node_to_heats_own(workers):
    from heat.engine import sync_point

    leaf, early = workers.update("new"), workers.retrigger(workers.first)
    context, traversal = workers.bench.context, leaf["current_traversal"]
    sync_point.delete_all(context, workers.stack_id, traversal)
    sync_point.create(context, workers.first, traversal, True, workers.stack_id)
    workers.deliver(early)
    for entity, is_update in [(workers.first, 0), (workers.second, 1), (workers.second, 0), (workers.stack_id, 1)]:
        sync_point.create(context, entity, traversal, bool(is_update), workers.stack_id)
    workers.deliver(leaf)
    assert workers.finish() == "COMPLETE"


def test_a_message_without_the_input_of_its_node_leaves_that_to_heats_own(workers):
    leaf = workers.update("new")
    workers.deliver({**leaf, "resource_id": workers.second})
    assert not workers.messages
    workers.deliver(leaf)
    assert workers.finish() == "COMPLETE"
    assert workers.load()["second"].FnGetAtt("value") == "new"


def test_a_worker_that_meets_a_lock_leaves_its_node_to_the_next(workers, monkeypatch):
    before_the_first_try(monkeypatch, lambda: workers.write(workers.first, engine_id="engine"))
    workers.deliver(workers.update("new"))
    assert not workers.messages
    workers.write(workers.first, engine_id=None)
    workers.deliver(workers.retrigger(workers.first))
    assert workers.finish() == "COMPLETE"


def test_a_worker_starts_over_if_the_older_one_has_ended_while_it_had_the_node(workers, monkeypatch):
    def end_the_older_worker():
        older = workers.bench.template(template("older"))
        workers.write(workers.first, current_template_id=older.store(workers.bench.context))
        workers.deliver(workers.retrigger(workers.first))

    before_the_first_try(monkeypatch, end_the_older_worker)
    workers.deliver(workers.update("new"))
    assert workers.started() == [workers.first]
    assert workers.finish() == "COMPLETE"


@pytest.mark.parametrize("after", ["COMPLETE", "FAILED"])
def test_a_worker_still_gets_past_a_signal(workers, monkeypatch, after):
    before_the_first_try(monkeypatch, lambda: workers.write(workers.first))
    workers.deliver(workers.update("new", after))
    assert workers.started() == [workers.second]


@pytest.mark.parametrize("value", ["created", "newer"])
def test_a_worker_that_was_overtaken_does_not_write_over_the_newer_one(workers, monkeypatch, value):
    before_the_first_try(monkeypatch, lambda: workers.deliver(workers.update(value, "IN_PROGRESS")))
    workers.deliver(workers.update("older", "COMPLETE"))
    assert workers.finish() == "COMPLETE"
    first = workers.load()["first"]
    assert (first.id, first.FnGetAtt("value")) == (workers.first, value)


@pytest.mark.parametrize("converge", [False, True])
def test_a_leaf_is_observed_whichever_message_comes_first(workers, monkeypatch, converge):
    from heat.engine import resource

    observe = mock.Mock(return_value={})
    monkeypatch.setattr(resource.Resource, "get_live_state", observe)
    leaf = workers.update("new", converge=converge)
    workers.deliver(workers.retrigger(workers.first))
    workers.deliver(leaf)
    assert observe.call_count == converge


def test_an_update_after_a_complete_one_claims_nothing(workers):
    from heat.engine import sync_point

    leaf = workers.update("new", "COMPLETE")
    workers.deliver(leaf)
    assert not sync_point.get(workers.bench.context, workers.first, leaf["current_traversal"], True).input_data
