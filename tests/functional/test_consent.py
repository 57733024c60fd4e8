# SPDX-License-Identifier: Apache-2.0
"""The four rules of consent, and what is none. A server on a root volume is replaced only if it is deleted first."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.functional import support as s

pytestmark = [pytest.mark.cinder, pytest.mark.convergence, pytest.mark.needs("release_volumes")]
IN_1_2_0 = pytest.mark.regression("1.2.0")
WAY_OUT = "delete_before_replace"


def server(release="one", root="root", **properties):
    mappings = [{"volume_id": t.ref(root) if isinstance(root, str) else root}]
    properties.update(user_data=release, user_data_format="RAW", block_device_mapping_v2=mappings)
    return t.server({"flavor": FLAVOR}, {"allocate_network": "none"}, **properties)


def flat(snippet, **others):
    return t.hot(root=t.volume(image=IMAGE), server=snippet, **others)


def nested(snippet, name="host", mark=None, **others):
    """Return a request. What refers to the nested stack keeps Heat from deleting it at once when it is renamed."""
    host = t.resource("host.yaml", root=t.ref("root"))
    resources = {name: host if mark is None else s.consenting(host, mark), "user": t.resource("OS::Heat::None", name)}
    files = t.files(host=t.hot(parameters={"root": ""}, server=snippet, **others))
    return {"template": t.hot(root=t.volume(image=IMAGE), **resources), "files": files}


def inner(release="one", **properties):
    return server(release, t.param("root"), **properties)


def assert_refused(stack, path, *template, **request):
    ids = stack.ids()
    reason = s.fail_update(stack, *template, **request)
    assert s.exists(stack.sandbox, ids[path]) and s.servers_with(stack.sandbox, ids["root"]) == [ids[path]]
    assert WAY_OUT in reason


def assert_replaced(stack, path, *template, **request):
    old = stack.ids()[path]
    ids = stack.update(*template, **request).ids()
    assert ids[path] != old and s.servers_with(stack.sandbox, ids["root"]) == [ids[path]]


@pytest.mark.quick
@IN_1_2_0
def test_the_nearest_mark_counts_and_so_does_a_false_one(sandbox):
    stack = sandbox.create(**nested(inner()))
    assert_refused(stack, "host/server", **nested(s.consenting(inner("two"), False), mark=True))
    assert_replaced(stack, "host/server", **nested(inner("two"), mark=True))


def test_a_true_mark_counts_below_a_false_one(sandbox):
    assert_replaced(sandbox.create(**nested(inner())), "host/server", **nested(s.consenting(inner("two")), mark=False))


@pytest.mark.quick
def test_the_owner_marks_it_unhealthy_with_any_reason(sandbox):
    stack = sandbox.create(flat(server()))
    reason = "Error: resources.server: this reads like a failed check"
    sandbox.heat("PATCH", stack.path + "/resources/server", {"mark_unhealthy": True, "resource_status_reason": reason})
    assert_replaced(stack, "server")
    assert [each for each in s.events(stack) if "since it is marked unhealthy" in each]


@pytest.mark.parametrize("then", ["healthy", "checked"])
def test_a_mark_that_is_taken_back_or_overwritten_is_no_consent(cloud, sandbox, then):
    stack = sandbox.create(flat(server()))
    s.mark_unhealthy(stack, "server")
    if then == "healthy":
        sandbox.heat("PATCH", stack.path + "/resources/server", {"mark_unhealthy": False})
    with faults.failing(cloud, "^nova GET .*/servers/", sandbox=sandbox):
        assert s.check(stack) == "CHECK_FAILED"
    assert_refused(stack, "server", flat(server()))


@IN_1_2_0
def test_a_failed_check_is_no_consent(cloud, sandbox):
    scratch = {"scratch-disk": t.volume()}
    stack = sandbox.create(**nested(inner(), **scratch))
    s.set_volume_status(cloud, stack.ids()["host/scratch-disk"], "error_extending")
    assert s.check(stack) == "CHECK_FAILED"
    assert_refused(stack, "host/server", **nested(inner(availability_zone="nowhere"), "renamed", **scratch))


@IN_1_2_0
def test_a_status_that_an_operator_has_reset_is_no_consent(heat, sandbox):
    stack = sandbox.create(flat(server()))
    # What `heat-manage reset_stack_status` leaves of a check.
    reset = "UPDATE resource SET action = 'CHECK', status = 'FAILED', status_reason = :reason WHERE nova_instance = :id"
    s.in_database(heat, reset, reason="Stack status manually reset", id=stack.ids()["server"])
    assert_refused(stack, "server", flat(server(availability_zone="nowhere")))


@IN_1_2_0
def test_error_is_no_consent(cloud, sandbox):
    stack = sandbox.create(flat(server()))
    s.break_server(cloud, stack.ids()["server"])
    assert_refused(stack, "server", flat(server("two")))


def test_going_back_leaves_a_server_in_error_on_its_port(cloud, sandbox, networks):
    def template(release):
        return t.hot(port=t.neutron("Port", network=networks["network"]), server=s.server(user_data=release))

    stack = sandbox.create(template("one"))
    before = stack.ids()
    s.break_server(cloud, before["server"])
    assert WAY_OUT in s.fail_update(stack, template("two"))
    assert stack.update(template("one")).ids() == before
    assert s.show_port(sandbox, before["port"])["device_id"] == before["server"]


@pytest.mark.quick
def test_its_own_creation_has_failed(cloud, sandbox):
    with faults.failing(cloud, "^nova GET .*/os-interface", sandbox=sandbox):
        stack = sandbox.start(flat(server())).expect("CREATE_FAILED")
    s.break_server(cloud, stack.ids()["server"])
    assert_replaced(stack, "server", flat(server("two")))
    assert [each for each in s.events(stack) if "since its creation has failed" in each]


@pytest.mark.quick
@IN_1_2_0
def test_going_back_needs_no_mark_until_an_update_has_completed(heat, sandbox):
    stack = sandbox.create(flat(server()))
    s.fail_update(stack, flat(s.consenting(server("two")), failure=s.failure("server")))
    assert_replaced(stack, "server", flat(server()))
    s.in_database(heat, "DELETE FROM event WHERE stack_id = :id", id=stack.show()["id"])  # as a purge does
    assert_refused(stack, "server", flat(server("three", availability_zone="nowhere")))
    assert s.data_keys(heat, stack) == []


def test_an_update_that_stock_heat_has_completed_ends_that_too(stock, sandbox):
    stack = sandbox.create(flat(server()))
    s.fail_update(stack, flat(s.consenting(server("two")), failure=s.failure("server")))
    s.through(stock, stack).update(flat(s.consenting(server("two"))))
    assert_refused(stack, "server", flat(server("three")))
