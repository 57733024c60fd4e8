# SPDX-License-Identifier: Apache-2.0
"""overlapping_updates. The `fleet` environment runs this on three engines."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from heat_fixes.fixes.engine.overlapping_updates import probe
from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = [pytest.mark.convergence, pytest.mark.engines]
# With Heat's default `client_retry_limit`, a worker waits twice for a lock, up to 2 seconds each time.
LAST_WORKER_SECONDS = 6


def slow(depends_on=(), value="same", fail=False, **waits):
    return t.resource("OS::Heat::TestResource", depends_on, value=value, fail=fail, action_wait_secs=waits)


def server_on_a_port(networks):
    port = t.neutron("Port", ["slow"], network=networks["network"], replacement_policy="REPLACE_ALWAYS")
    return {"port": port, "server": s.server()}


@pytest.mark.fixes("times_created", "resource with id")
def test_an_update_that_overtakes_replaces_a_port_once(sandbox, networks):
    resources = server_on_a_port(networks)
    stack = probe.overtake(sandbox, resources, {**resources, "last": slow(["slow"], create=probe.DROPPED)})
    assert probe.times_created(stack, "port") == 2
    s.assert_wired(stack, "")


@pytest.mark.fixes("times_created", "resource with id")
def test_a_rollback_that_overtakes_replaces_a_port_once(sandbox, networks):
    resources = server_on_a_port(networks)
    stack = sandbox.create(t.hot(slow=slow(value="old"), **resources))
    # The rollback starts to delete these first, a second apart. Meanwhile `slow` ends, and is taken back.
    values = {f"value{number}": t.resource("OS::Heat::Value", ["failure"], value=number) for number in range(10)}
    failure = slow(fail=True, create=2, delete=15)
    s.roll_back(stack, t.hot(slow=slow(value="new", update=4), failure=failure, **values, **resources))
    assert probe.times_created(stack, "port") == 2
    s.assert_wired(stack, "")


@pytest.mark.fixes("resource with id")
def test_a_stack_stays_complete_when_both_updates_have_deleted_a_resource(sandbox):
    def overtake_after(seconds):
        stack = sandbox.create(t.hot(slow=slow(delete=3)))
        stack.start_update(t.hot())
        time.sleep(seconds)
        stack.update(t.hot())
        time.sleep(LAST_WORKER_SECONDS)
        stack.expect("UPDATE_COMPLETE")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(overtake_after, [2 + step / 4 for step in range(8)]))


@pytest.mark.fixes("values ==")
def test_a_worker_that_has_waited_does_not_undo_a_later_update(sandbox):
    def value_after_three_updates(seconds):
        stack = sandbox.create(t.hot(slow=slow(value="created")))
        stack.start_update(t.hot(slow=slow(value="first", update=3)))
        time.sleep(seconds)
        stack.start_update(t.hot(slow=slow(value="second")))
        time.sleep(0.5)
        stack.update(t.hot(slow=slow(value="third")))
        time.sleep(LAST_WORKER_SECONDS)
        stack.expect("UPDATE_COMPLETE")
        shown = sandbox.heat("GET", stack.path + "/resources/slow", with_attr="output")["resource"]
        value = shown["attributes"]["output"]
        if value != "third":  # on SQLite, the row may now name a template that is gone, and its deletion would hang
            sandbox.stacks.remove(stack)
        return value

    with ThreadPoolExecutor(12) as pool:
        values = set(pool.map(value_after_three_updates, [2 + step / 6 for step in range(12)]))
    assert values == {"third"}


@pytest.mark.fixes("s.attached_ports(sandbox")
@pytest.mark.convergence
@pytest.mark.parametrize("end", ["cancel_without_rollback", "failure"])
def test_clearing_a_hook_changes_nothing_once_its_update_has_ended(sandbox, networks, end):
    def template(user_data, **others):
        return t.hot(
            port=t.neutron("Port", network=networks["network"]), server=s.server(user_data=user_data), **others
        )

    def clear_the_hook(pauses):
        s.eventually(lambda: sum("paused until" in each for each in s.events(stack)) == pauses)
        if pauses == 1 and end != "failure":
            sandbox.heat("POST", stack.path + "/actions", {end: None})
        s.eventually(lambda: pauses > 1 or stack.show()["stack_status"] == "UPDATE_FAILED")
        sandbox.heat("POST", stack.path + "/resources/server/signal", {"unset_hook": "pre-update"})

    stack = sandbox.create(template("one"), environment=s.restricting("server", hooks="pre-update"))
    ids, failing = stack.ids(), {"delay": t.delay(10), "failure": s.failure("delay")} if end == "failure" else {}
    stack.start_update(template("two", **failing))
    clear_the_hook(1)
    assert not sandbox.wait_for(lambda: s.attached_ports(sandbox, ids["server"]) != {ids["port"]}, 10)
    stack.start_update(template("two"))
    clear_the_hook(2)
    assert s.attached_ports(sandbox, stack.expect("UPDATE_COMPLETE").ids()["server"]) == {ids["port"]}
