# SPDX-License-Identifier: Apache-2.0
"""fast_resize: a resize leaves idle members alone, and never misses a change."""

import functools
import http.server
import json
import threading

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s
from tests.functional.fixtures import sandbox_on

pytestmark = pytest.mark.convergence
VALUE = "OS::Heat::Value"


def member(**resources):
    """Return a member with a second stack inside it."""
    inner = t.hot(parameters={"text": "old"}, value=t.resource(VALUE, value=t.param("text")), **resources)
    inner["outputs"] = {"text": {"value": {"get_attr": ["value", "value"]}}}
    outer = {**t.hot(inner=t.resource("inner.yaml")), "outputs": {"text": {"value": {"get_attr": ["inner", "text"]}}}}
    return t.files(member=outer, inner=inner)


def group(count):
    return {**s.group_template(count), "outputs": {"texts": {"value": {"get_attr": ["group", "text"]}}}}


def updated(stack):
    members = stack.nested("group").sandbox.heat("GET", stack.nested("group").path + "/resources")["resources"]
    return sorted(row["resource_name"] for row in members if row["resource_status"] == "UPDATE_COMPLETE")


@pytest.mark.fixes("updated(stack) == []")
def test_resizes_then_a_change_without_the_package(sandbox, stock):
    stack = sandbox.create(group(2), files=member())
    for count in (3, 4, 2):
        assert stack.update(group(count)).outputs() == {"texts": ["old"] * count}
        assert updated(stack) == []

    without = s.through(stock, stack)
    assert without.update(environment={"parameter_defaults": {"text": "new"}}).outputs() == {"texts": ["new"] * 2}
    without.delete()


@pytest.mark.fixes('len(stack.resources("member.yaml"))')
def test_a_scaling_signal(sandbox):
    stack = sandbox.create(s.scaling_template(2), files=member())
    s.scale_up(stack)
    assert len(stack.resources("member.yaml")) == 3 and updated(stack) == []


@pytest.mark.fixes("stack.ids() == ids and updated(stack)")
def test_a_rollback(sandbox):
    stack = sandbox.create(group(2), files=member())
    ids = stack.ids()
    doomed = s.group_template(3, failure=t.resource("OS::Heat::TestResource", "group", fail=True))
    s.roll_back(stack, doomed)
    assert stack.ids() == ids and updated(stack) == []


@pytest.mark.parametrize(
    "change",
    [
        {"files": member(added=t.resource(VALUE, value=1))},
        {"environment": {"parameter_defaults": {"text": "new"}}},
        {"environment": {"resource_registry": {"My::Value": VALUE}}},
        {"converge": True},
        {"template": t.hot(parameters={"count": 1}, group=t.group("inner.yaml"))},
    ],
    ids=["file", "parameter default", "registry", "converge", "definition"],
)
def test_any_other_change_reaches_every_member(heat, sandbox, change):
    stack = sandbox.create(group(1), files=member())
    assert updated(stack.update(parameters={"count": 2}, **change)) == ["0"]
    assert s.logged(heat, stack, "fast_resize: ") and s.logged(heat, stack, "as on stock Heat, because")


@pytest.mark.fixes("stack.update(group(2)).outputs()")
def test_a_parameter_default_that_stays_the_same(sandbox):
    stack = sandbox.create(group(1), files=member(), environment={"parameter_defaults": {"text": "set"}})
    assert stack.update(group(2)).outputs() == {"texts": ["set"] * 2} and updated(stack) == []


@pytest.mark.needs("same_stack_names")
def test_members_follow_a_network_that_they_name_when_a_resize_replaces_it(sandbox):
    name = sandbox.unique("net")
    template = t.hot(parameters={"count": 1}, group=t.group(s.PORT, network=name), **t.private_network(name=name))
    stack = sandbox.create(template)
    s.mark_unhealthy(stack, "net")
    ids = stack.update(parameters={"count": 2}).ids()
    assert s.show_port(sandbox, ids["group/0"])["network_id"] == ids["net"]


@pytest.mark.fixes("updated(stack.update(group(3)))")
@pytest.mark.quick
def test_only_the_member_with_something_unhealthy_is_updated(heat, sandbox):
    stack = sandbox.create(group(2), files=member(secret=t.resource("OS::Heat::RandomString")))
    old = stack.ids()["group/1/inner/secret"]
    s.mark_unhealthy(stack, "group/1/inner/secret")
    assert updated(stack.update(group(3))) == ["1"] and stack.ids()["group/1/inner/secret"] != old
    assert s.logged(heat, stack, f"[{stack.ids()['group/1']}]: as on stock Heat, because secret is CHECK_FAILED")


@pytest.mark.parametrize("case", ["wait handle", "scaling group"])
def test_a_member_with_work_on_every_update_is_updated(sandbox, case):
    busy = {
        "wait handle": t.resource("OS::Heat::UpdateWaitConditionHandle"),
        "scaling group": t.resource(
            "OS::Heat::AutoScalingGroup", min_size=0, max_size=1, resource={"type": "OS::Heat::None"}
        ),
    }[case]
    assert updated(sandbox.create(group(1), files=member(busy=busy)).update(group(2))) == ["0"]


def test_a_hook_still_stops_the_update(sandbox):
    hooks = {"resource_registry": {"resources": {"group": {"0": {"inner": {"hooks": "pre-update"}}}}}}
    stack = sandbox.create(group(1), files=member(), environment=hooks)
    first = stack.nested("group/0")
    stack.start_update(group(2))
    s.eventually(
        lambda: (
            "paused" in str(sandbox.heat("GET", first.path + "/events"))
            or stack.show()["stack_status"] != "UPDATE_IN_PROGRESS"
        )
    )
    sandbox.heat("POST", first.path + "/resources/inner/signal", {"unset_hook": "pre-update"})
    assert updated(stack.expect("UPDATE_COMPLETE")) == ["0"]


def test_a_template_fetched_by_url_is_fetched_again(sandbox, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(tmp_path))
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        (tmp_path / "far.yaml").write_text(json.dumps(t.hot(old=t.resource(VALUE, value=1))))
        far = t.resource(f"http://127.0.0.1:{web.server_port}/far.yaml")
        stack = sandbox.create(group(1), files=member(far=far))
        (tmp_path / "far.yaml").write_text(json.dumps(t.hot(new=t.resource(VALUE, value=1))))
        assert "group/0/inner/far/new" in stack.update(group(2)).ids()
        stack.delete()
        web.shutdown()


def test_another_user_resizes_and_the_members_can_still_scale(heat):
    with sandbox_on(heat, "demo") as owner, sandbox_on(heat, "colleague", "demo") as colleague:
        stack = owner.create(s.scaling_template(1), files=member())
        theirs = s.through(colleague, stack).update(parameters={"count": 2})
        s.scale_up(theirs)  # runs on the stored trust
        theirs.update(environment={"parameter_defaults": {"text": "new"}})
        assert len(updated(theirs)) == 2
        theirs.delete()
