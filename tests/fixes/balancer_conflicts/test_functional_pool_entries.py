# SPDX-License-Identifier: Apache-2.0
"""balancer_conflicts, for pool members and health monitors. Without it an update hangs, so each has a short timeout."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = [pytest.mark.octavia, pytest.mark.regression("1.1.0")]
ADDRESS = "198.18.0.50"
SOON = {"timeout_mins": 2}


def member(**more):
    return t.octavia("PoolMember", **{"pool": t.ref("pool"), "address": ADDRESS, "protocol_port": 80, **more})


def monitor(kind="TCP"):
    return t.octavia("HealthMonitor", pool=t.ref("pool"), type=kind, delay=5, timeout=3, max_retries=3)


def template(**resources):
    return t.hot(**resources, **t.private_network(), **t.balancer())


def members(stack, *fields):
    found = stack.sandbox.octavia("GET", f"/pools/{stack.ids()['pool']}/members")["members"]
    return [tuple(each[field] for field in fields) for each in found]


def group_files(port, **more):
    address = {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}
    resources = {"port": t.neutron("Port", network=t.param("net"), **port)}
    resources["entry"] = member(pool=t.param("pool"), address=address, **more)
    return t.files(member=t.hot(parameters={"net": "", "pool": ""}, **resources))


def group(sandbox, port):
    definition = t.group("member.yaml", net=t.ref("net"), pool=t.ref("pool"))
    return sandbox.create(template(parameters={"count": 1}, group=definition), files=group_files(port))


@pytest.mark.needs("keep_group_ports")
def test_a_member_on_a_kept_port_is_replaced(sandbox):
    port = {"replacement_policy": "REPLACE_ALWAYS"}
    stack = group(sandbox, port)
    ((address,),) = members(stack, "address")
    ids = stack.update(files=group_files(port, monitor_port=8001), **SOON).ids()
    assert members(stack, "id", "address", "monitor_port") == [(ids["group/0/entry"], address, 8001)]


@pytest.mark.convergence
@pytest.mark.needs("pass_on_addresses")
def test_an_unhealthy_group_member_with_a_pinned_address_is_replaced(sandbox):
    stack = group(sandbox, {"fixed_ips": [{"ip_address": ADDRESS}]})
    old = stack.ids()["group/0/entry"]
    s.mark_unhealthy(stack, "group/0")
    new = stack.update(**SOON).ids()["group/0/entry"]
    assert new != old and members(stack, "id", "address") == [(new, ADDRESS)]


@pytest.mark.fixes('"failure" in')
def test_a_rollback_brings_back_the_member_and_the_monitor(sandbox):
    stack = sandbox.create(
        template(member=member(weight=7), monitor=monitor(), user=t.resource("OS::Heat::None", ["member", "monitor"]))
    )
    changed = template(
        member=member(monitor_port=8001), monitor=monitor("HTTP"), failure=s.failure(["member", "monitor"])
    )
    changed["resources"]["user"] = t.resource("OS::Heat::None", "failure")
    s.roll_back(stack, changed, **SOON)
    assert "failure" in {event["resource_name"] for event in sandbox.heat("GET", stack.path + "/events")["events"]}
    ids = stack.ids()
    assert members(stack, "id", "weight", "monitor_port") == [(ids["member"], 7, None)]
    assert sandbox.octavia("GET", "/healthmonitors/" + ids["monitor"])["healthmonitor"]["type"] == "TCP"


@pytest.mark.fixes('"refuses" in')
def test_the_old_member_is_back_when_the_new_one_is_refused(sandbox):
    stack = sandbox.create(template(member=member(weight=7)))
    assert "refuses" in s.fail_update(stack, template(member=member(monitor_port=1)), **SOON)
    assert members(stack, "weight", "monitor_port") == [(7, None)]
    ids = stack.update(template(member=member(weight=7))).ids()
    assert members(stack, "id") == [(ids["member"],)]
