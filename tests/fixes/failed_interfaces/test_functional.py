# SPDX-License-Identifier: Apache-2.0
"""failed_interfaces."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

CRASH = "can only concatenate str"


def routed(external, **more):
    resources = {**t.private_network(), **t.router(), "port": t.neutron("Port", network=t.ref("net")), **more}
    resources["router"]["properties"]["external_gateway_info"]["network"] = external
    return t.hot(**{name: each for name, each in resources.items() if each})


def interfaces(stack):
    ids = stack.ids()
    return [
        each["id"]
        for each in stack.sandbox.neutron("GET", "/ports", device_id=ids["router"], network_id=ids["net"])["ports"]
    ]


@pytest.mark.fixes(CRASH)
def test_going_back_after_a_refused_deletion(sandbox, networks):
    stack = sandbox.create(routed(networks["external"]))
    before = interfaces(stack)
    request = {"floating_network_id": networks["external"], "port_id": stack.ids()["port"]}
    floating_ip = sandbox.neutron("POST", "/floatingips", {"floatingip": request})["floatingip"]
    try:
        s.fail_update(stack, routed(networks["external"], interface=None))
        stack.update(routed(networks["external"]))
    finally:
        sandbox.neutron("DELETE", "/floatingips/" + floating_ip["id"])
    assert interfaces(stack) == before and "interface" in stack.ids()


FIXES = pytest.mark.fixes(CRASH, "already has a port", "interfaces(stack")


@pytest.mark.parametrize(
    "had, then", [(1, 0), *(pytest.param(*each, marks=FIXES) for each in [(0, 0), (0, 1), (1, 1)])]
)
def test_the_reply_is_lost(cloud, sandbox, networks, had, then):
    templates = [routed(networks["external"], interface=None), routed(networks["external"])]
    stack = sandbox.create(templates[had])
    with faults.failing(cloud, "^neutron PUT .*_router_interface", after=True, sandbox=sandbox):
        s.fail_update(stack, templates[not had])
    assert len(interfaces(stack.update(templates[then]))) == then


@pytest.mark.fixes(CRASH)
def test_a_gateway_comes_back_and_survives_a_mark(cloud, sandbox, networks):
    gateway = t.neutron("RouterGateway", router_id=t.ref("router"), network=networks["external"])
    stack = sandbox.create(t.hot(router=t.neutron("Router"), gateway=gateway))
    with faults.failing(cloud, "^neutron PUT .*/routers/", after=True, sandbox=sandbox):
        s.fail_update(stack, t.hot(router=t.neutron("Router")))
    stack.update(t.hot(router=t.neutron("Router"), gateway=gateway))
    s.mark_unhealthy(stack, "gateway")
    router = sandbox.neutron("GET", "/routers/" + stack.update().ids()["router"])["router"]
    assert router["external_gateway_info"]["network_id"] == networks["external"]


@pytest.mark.fixes(CRASH)
def test_a_port_forward_goes_back_after_a_lost_reply(cloud, sandbox, networks):
    def template(number):
        forward = t.neutron(
            "FloatingIPPortForward",
            floating_ip=t.ref("address"),
            internal_port=t.ref("port"),
            internal_ip_address={"get_attr": ["port", "fixed_ips", 0, "ip_address"]},
            internal_port_number=22,
            external_port=number,
            protocol="tcp",
        )
        address = t.neutron("FloatingIP", floating_network=networks["external"])
        return t.hot(forward=forward, address=address, port=t.neutron("Port", network=networks["network"]))

    stack = sandbox.create(template(2222))
    with faults.failing(cloud, "^neutron PUT .*/port_forwardings", after=True, sandbox=sandbox):
        s.fail_update(stack, template(2223))
    ids = stack.update(template(2222)).ids()
    (live,) = sandbox.neutron("GET", f"/floatingips/{ids['address']}/port_forwardings")["port_forwardings"]
    assert (live["id"], live["external_port"]) == (ids["forward"], 2222)


@pytest.mark.admin
@pytest.mark.fixes(CRASH)
def test_a_quota_is_updated_after_an_outage(cloud, sandbox):
    def template(networks):
        return t.hot(quota=t.neutron("Quota", project=project_id, network=networks))

    project_id = cloud.add_member(sandbox.unique("project"))
    stack = sandbox.create(template(5))
    with faults.failing(cloud, "^neutron PUT .*/quotas", sandbox=sandbox):
        s.fail_update(stack, template(6))
    with faults.failing(cloud, "^neutron PUT .*/quotas", times=0, sandbox=sandbox) as writes:
        stack.update()
        assert len(writes.calls) == 1
