# SPDX-License-Identifier: Apache-2.0
"""balancer_conflicts. Without it much of this hangs, so each stack has a short timeout."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.octavia
SOON = {"timeout_mins": 2}
VIP = "198.18.0.77"


def service(protocol="HTTP", listener="listener", consents=False, balancer=(), member=(), **more):
    front = t.octavia("Listener", loadbalancer=t.ref("balancer"), protocol=protocol, protocol_port=80)
    entry = {"pool": t.ref("pool"), "address": "198.18.0.50", "protocol_port": 80, **dict(member)}
    resources = {
        "balancer": t.octavia("LoadBalancer", vip_subnet=t.ref("subnet"), **dict(balancer)),
        listener: s.consenting(front) if consents else front,
        "pool": t.octavia("Pool", listener=t.ref(listener), protocol=protocol, lb_algorithm="ROUND_ROBIN"),
        "member": t.octavia("PoolMember", **entry),
    }
    return t.hot(**{**resources, **t.private_network(), **more})


def listeners(**ports):
    resources = {
        name: t.octavia("Listener", loadbalancer=t.ref("balancer"), protocol="HTTP", protocol_port=port)
        for name, port in ports.items()
    }
    return t.hot(balancer=t.balancer()["balancer"], **resources, **t.private_network())


def assert_serves(stack, protocol="HTTP", listener="listener"):
    ids, octavia = stack.ids(), stack.sandbox.octavia
    balancer = octavia("GET", "/loadbalancers/" + ids["balancer"])["loadbalancer"]
    assert [each["id"] for each in balancer["listeners"] + balancer["pools"]] == [ids[listener], ids["pool"]]
    front = octavia("GET", "/listeners/" + ids[listener])["listener"]
    assert (front["protocol"], front["default_pool_id"]) == (protocol, ids["pool"])
    assert octavia("GET", "/pools/" + ids["pool"])["pool"]["members"] == [{"id": ids["member"]}]
    return balancer


def change_by_hand(stack, method, path, body=None, status="ACTIVE"):
    reply = stack.sandbox.octavia(method, path, body)
    balancer = "/loadbalancers/" + stack.ids()["balancer"]
    s.eventually(lambda: stack.sandbox.octavia("GET", balancer)["loadbalancer"]["provisioning_status"] == status)
    return reply


def rename_balancer(stack, name="embedded-error", status="ERROR"):
    change_by_hand(stack, "PUT", "/loadbalancers/" + stack.ids()["balancer"], {"loadbalancer": {"name": name}}, status)


def add_member_by_hand(stack, address="198.18.0.60"):
    path = f"/pools/{stack.ids()['pool']}/members"
    return change_by_hand(stack, "POST", path, {"member": {"address": address, "protocol_port": 80}})["member"]["id"]


@pytest.mark.convergence
@pytest.mark.fixes("delete_before_replace")
@pytest.mark.parametrize("change", [{"protocol": "TCP"}, {"listener": "front"}], ids=["protocol", "name"])
def test_a_listener_is_replaced_only_with_the_mark(sandbox, change):
    stack = sandbox.create(service(), **SOON)
    ids = stack.ids()
    assert "delete_before_replace" in s.fail_update(stack, service(**change))
    assert sandbox.octavia("GET", "/listeners/" + ids["listener"])["listener"]["default_pool_id"] == ids["pool"]
    assert_serves(stack.update(service(consents=True, **change)), **change)


@pytest.mark.convergence
@pytest.mark.parametrize("way_back", ["update", "rollback"])
def test_going_back_brings_back_the_listener_with_its_pool(sandbox, way_back):
    stack = sandbox.create(service(), timeout_mins=4)
    new = service("TCP", consents=True, failure=s.failure("member"))
    if way_back == "rollback":
        s.roll_back(stack, new)
    else:
        s.fail_update(stack, new)
        stack.update(service())
    assert_serves(stack)


@pytest.mark.convergence
def test_a_rollback_keeps_the_children_that_it_goes_back_to(sandbox):
    stack = sandbox.create(service(), timeout_mins=4)
    ids = stack.ids()
    # The old member waits for `reader` to let go of it, so the rollback finds it beside its replacement.
    reader = t.resource("OS::Heat::TestResource", value=t.ref("member"))
    stack.update(service(reader=reader))
    failing = t.resource("OS::Heat::TestResource", value=t.ref("member"), fail=True)
    s.roll_back(stack, service(member={"protocol_port": 81}, reader=failing))
    assert_serves(stack)
    assert ids.items() <= stack.ids().items()


@pytest.mark.convergence
@pytest.mark.fixes("delete_before_replace")
def test_a_pool_is_replaced_with_the_mark_unless_it_has_a_member_of_somebody_elses(sandbox):
    stack = sandbox.create(service(), **SOON)
    pool_id = stack.ids()["pool"]
    pool = t.octavia("Pool", listener=t.ref("listener"), protocol="PROXY", lb_algorithm="ROUND_ROBIN")
    stranger = add_member_by_hand(stack)
    assert "delete_before_replace" in s.fail_update(stack, service(pool=pool))
    assert stranger in s.fail_update(stack, service(pool=s.consenting(pool)))
    change_by_hand(stack, "DELETE", f"/pools/{pool_id}/members/{stranger}")
    assert_serves(stack.update())


@pytest.mark.convergence
def test_listeners_whose_ports_are_freed_in_time_need_no_mark(sandbox):
    stack = sandbox.create(listeners(one=80, other=81), **SOON)
    stack.update(listeners(one=81, other=82))
    ids = stack.update(listeners(renamed=81, other=82)).ids()
    assert sandbox.octavia("GET", "/listeners/" + ids["renamed"])["listener"]["protocol_port"] == 81


@pytest.mark.convergence
@pytest.mark.fixes("delete_before_replace")
def test_listeners_that_swap_their_ports_do_not_hang(sandbox):
    stack = sandbox.create(listeners(one=80, other=81), **SOON)
    assert "delete_before_replace" in s.fail_update(stack, listeners(one=81, other=80))


@pytest.mark.fixes("does not remove it")
@pytest.mark.parametrize("address", ["198.18.0.60", "198.18.0.50"], ids=["made by hand", "own"])
def test_a_duplicate_that_stays_fails_at_once(request, sandbox, legacy, address):
    if legacy and address == "198.18.0.50":
        reason = "the legacy engine does not record which resources an update has got past"
        request.applymarker(pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason))
    stack = sandbox.create(service(), **SOON)
    add_member_by_hand(stack)
    twin = t.octavia("PoolMember", pool=t.ref("pool"), address=address, protocol_port=80)
    assert "does not remove it" in s.fail_update(stack, service(twin=twin))


@pytest.mark.fixes("Timed out")
def test_a_member_gains_its_subnet_and_is_replaced_when_it_is_in_error(sandbox):
    stack = sandbox.create(service(), **SOON)
    ids = stack.update(service(member={"subnet": t.ref("subnet")})).ids()
    change_by_hand(
        stack, "PUT", f"/pools/{ids['pool']}/members/{ids['member']}", {"member": {"name": "embedded-error"}}
    )
    s.mark_unhealthy(stack, "member")
    assert stack.update().ids()["member"] != ids["member"]
    assert_serves(stack)


@pytest.mark.convergence
@pytest.mark.fixes("Error creating neutron port", "Timed out")
@pytest.mark.parametrize("balancer", [{"vip_address": VIP}, {}], ids=["pinned", "not pinned"])
def test_a_balancer_in_error_is_replaced(sandbox, balancer):
    stack = sandbox.create(service(balancer=balancer), timeout_mins=3)
    old = stack.ids()["balancer"]
    rename_balancer(stack)
    s.mark_unhealthy(stack, "balancer")
    new = assert_serves(stack.update())
    assert balancer.items() <= new.items() and not sandbox.octavia("GET", f"/loadbalancers?id={old}")["loadbalancers"]


@pytest.mark.fixes("Timed out", "timed out")
def test_a_balancer_in_error_is_deleted_with_its_stack(sandbox):
    monitor = t.octavia("HealthMonitor", pool=t.ref("pool"), type="TCP", delay=5, timeout=3, max_retries=3)
    policy = t.octavia("L7Policy", listener=t.ref("listener"), action="REJECT")
    rule = t.octavia("L7Rule", l7policy=t.ref("policy"), type="PATH", compare_type="EQUAL_TO", value="/admin")
    stack = sandbox.create(service(monitor=monitor, policy=policy, rule=rule), **SOON)
    balancer_id = stack.ids()["balancer"]
    rename_balancer(stack)
    stack.delete()
    assert not sandbox.octavia("GET", f"/loadbalancers?id={balancer_id}")["loadbalancers"]


@pytest.mark.fixes("is in ERROR")
def test_a_balancer_in_error_takes_no_change_and_is_not_deleted_with_somebody_elses_member(sandbox):
    stack = sandbox.create(service(), **SOON)
    path, stranger = "/loadbalancers/" + stack.ids()["balancer"], add_member_by_hand(stack)
    rename_balancer(stack)
    assert "is in ERROR" in s.fail_update(stack, service(member={"weight": 5}))
    assert stranger in s.fail_delete(stack)
    sandbox.octavia("DELETE", path + "?cascade=true")


@pytest.mark.fixes("409")
def test_an_update_waits_for_a_busy_balancer(sandbox):
    stack = sandbox.create(service(), **SOON)
    rename_balancer(stack, "embedded-slow", "PENDING_UPDATE")
    assert assert_serves(stack.update(service(balancer={"description": "new"})))["description"] == "new"


@pytest.mark.regression("1.2.0")
@pytest.mark.needs("true_balancers")
def test_a_listener_whose_update_has_ended_in_error_is_repaired(sandbox):
    stack = sandbox.create(service(), **SOON)
    ids, failing = stack.ids(), service()
    failing["resources"]["listener"]["properties"]["name"] = "embedded-error"
    assert "ERROR" in s.fail_update(stack, failing)
    assert stack.update(service()).ids() == ids
    assert sandbox.octavia("GET", "/listeners/" + ids["listener"])["listener"]["provisioning_status"] == "ACTIVE"
    assert_serves(stack)


@pytest.mark.regression("1.2.0")
@pytest.mark.needs("true_balancers")
def test_a_listener_that_a_check_finds_in_error_is_repaired(sandbox):
    stack = sandbox.create(service(), **SOON)
    ids = stack.ids()
    change_by_hand(stack, "PUT", "/listeners/" + ids["listener"], {"listener": {"name": "embedded-error"}})
    assert s.check(stack) == "CHECK_FAILED"
    assert stack.update(service()).ids() == ids
    assert sandbox.octavia("GET", "/listeners/" + ids["listener"])["listener"]["provisioning_status"] == "ACTIVE"


@pytest.mark.regression("1.2.0")
@pytest.mark.needs("true_balancers")
@pytest.mark.parametrize("protocol", ["UDP", "HTTP"], ids=["refused", "accepted, and then something else fails"])
def test_going_back_from_a_default_pool_leaves_the_listener_the_pool_that_it_had(sandbox, protocol):
    def template(**more):
        spare = t.octavia("Pool", loadbalancer=t.ref("balancer"), protocol=protocol, lb_algorithm="ROUND_ROBIN")
        return service(spare=spare, **more)

    stack = sandbox.create(template(), **SOON)
    ids, failing = stack.ids(), template(failure=s.failure("listener"))
    failing["resources"]["listener"]["properties"]["default_pool"] = t.ref("spare")
    s.fail_update(stack, failing)
    assert stack.update(template()).ids() == ids
    assert sandbox.octavia("GET", "/listeners/" + ids["listener"])["listener"]["default_pool_id"] == ids["pool"]


@pytest.mark.regression("1.2.0")
def test_a_member_is_back_as_it_was_when_its_successor_fails_in_the_background(sandbox):
    def members():
        found = sandbox.octavia("GET", path)["members"]
        return [(each["weight"], each["monitor_port"], each["provisioning_status"]) for each in found]

    stack = sandbox.create(service(), **SOON)
    path = f"/pools/{stack.ids()['pool']}/members"
    change_by_hand(stack, "PUT", f"{path}/{stack.ids()['member']}", {"member": {"weight": 9}})
    assert "ERROR" in s.fail_update(stack, service(member={"monitor_port": 2}))
    assert members() == [(9, None, "ACTIVE")]
    assert_serves(stack.update(service()))
