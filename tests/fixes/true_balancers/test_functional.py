# SPDX-License-Identifier: Apache-2.0
"""true_balancers."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

pytestmark = pytest.mark.octavia
KEPT = "ids() == ids"


def service(balancer=(), pool=(), member=()):
    resources = {**t.balancer(), **t.private_network()}
    resources["member"] = t.octavia("PoolMember", pool=t.ref("pool"), address="fd00::a", protocol_port=80)
    for name, properties in {"balancer": balancer, "pool": pool, "member": member}.items():
        resources[name]["properties"].update(properties)
    return t.hot(**resources)


def show(stack, name):
    ids = stack.ids()
    path = {"balancer": "/loadbalancers/", "pool": "/pools/", "member": f"/pools/{ids['pool']}/members/"}[name]
    (found,) = stack.sandbox.octavia("GET", path + ids[name]).values()
    return found


@pytest.mark.fixes("session_persistence")
def test_session_persistence_changes_and_is_dropped(sandbox):
    stack = sandbox.create(service(pool={"session_persistence": {"type": "APP_COOKIE", "cookie_name": "id"}}))
    stack.update(service(pool={"session_persistence": {"type": "SOURCE_IP"}, "lb_algorithm": "SOURCE_IP"}))
    assert show(stack, "pool")["session_persistence"].items() >= {"type": "SOURCE_IP", "cookie_name": None}.items()
    assert show(stack.update(service()), "pool")["session_persistence"] is None


@pytest.mark.fixes("CHECK_FAILED")
def test_a_check_finds_a_missing_member_and_the_next_update_brings_it_back(sandbox):
    stack = sandbox.create(service())
    ids = stack.ids()
    assert s.check(stack) == "CHECK_COMPLETE"
    stack.update()
    sandbox.octavia("DELETE", f"/pools/{ids['pool']}/members/{ids['member']}")
    s.eventually(lambda: not show(stack, "pool")["members"])
    assert s.check(stack) == "CHECK_FAILED"
    new = stack.update().ids()
    assert show(stack, "pool")["members"] == [{"id": new["member"]}] and new["balancer"] == ids["balancer"]


def test_a_check_during_an_outage_replaces_nothing(cloud, sandbox):
    stack = sandbox.create(service())
    ids = stack.ids()
    with faults.failing(cloud, "^octavia GET", sandbox=sandbox):
        assert s.check(stack) == "CHECK_FAILED"
    assert stack.update(service()).ids() == ids


@pytest.mark.fixes(KEPT)
def test_going_back_after_a_lost_reply_keeps_the_balancer_and_undoes_the_change(cloud, sandbox):
    stack = sandbox.create(service(balancer={"description": "old"}))
    ids = stack.ids()
    with faults.failing(cloud, "^octavia PUT", after=True, sandbox=sandbox):
        s.fail_update(stack, service(balancer={"description": "new"}))
    s.eventually(lambda: show(stack, "balancer")["provisioning_status"] == "ACTIVE")
    assert stack.update(service(balancer={"description": "old"})).ids() == ids
    assert show(stack, "balancer")["description"] == "old"


@pytest.mark.fixes("Error creating neutron port")
def test_what_it_has_already_replaces_nothing(sandbox):
    stack = sandbox.create(service())
    ids, live = stack.ids(), show(stack, "balancer")
    pinned = {key: live[key] for key in ("vip_address", "provider")}
    assert stack.update(service(balancer=pinned, member={"address": "FD00:0::A"})).ids() == ids
