# SPDX-License-Identifier: Apache-2.0
"""unset_is_no_drift, for each type that the embedded cloud can make."""

import pytest

from heat_fixes.probes import Sandbox, templates as t
from tests.cloud import faults
from tests.cloud.heat import with_package
from tests.functional import support as s
from tests.functional.fixtures import sandbox_in_new_project, sandbox_on

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"


def of_a_member(external):
    route = {"destination": "203.0.113.0/24", "nexthop": "198.18.0.50"}
    forward = {
        "internal_ip_address": "198.18.0.9",
        "internal_port_number": 22,
        "external_port": 2222,
        "protocol": "tcp",
    }
    return {
        **t.private_network(),
        "router": t.neutron("Router", external_gateway_info={"network": external}),
        "interface": t.neutron("RouterInterface", router=t.ref("router"), subnet=t.ref("subnet")),
        "port": t.neutron("Port", network=t.ref("net"), fixed_ips=[{"subnet": t.ref("subnet")}]),
        "bare_port": t.neutron("Port", network=t.ref("net"), fixed_ips=[{"ip_address": "198.18.0.9"}]),
        "trunk": t.neutron("Trunk", port=t.ref("bare_port")),
        "floating_ip": t.neutron("FloatingIP", floating_network=external),
        "association": t.neutron(
            "FloatingIPAssociation", "interface", floatingip_id=t.ref("floating_ip"), port_id=t.ref("port")
        ),
        "forwarded_ip": t.neutron("FloatingIP", floating_network=external),
        "forward": t.neutron(
            "FloatingIPPortForward",
            "interface",
            floating_ip=t.ref("forwarded_ip"),
            internal_port=t.ref("bare_port"),
            **forward,
        ),
        "route": t.neutron("ExtraRoute", "interface", router_id=t.ref("router"), **route),
        "routes": t.neutron(
            "ExtraRouteSet", "route", router=t.ref("router"), routes=[{**route, "destination": "192.0.2.0/24"}]
        ),
        "firewall": t.neutron("SecurityGroup", rules=[{"protocol": "tcp"}]),
        "rule": t.neutron("SecurityGroupRule", security_group=t.ref("firewall"), protocol="udp"),
        "scope": t.neutron("AddressScope"),
        "pool": t.neutron("SubnetPool", prefixes=["10.99.0.0/16"]),
        "rbac": t.neutron(
            "RBACPolicy",
            object_type="network",
            object_id=t.ref("net"),
            action="access_as_shared",
            target_tenant="0" * 32,
        ),
        "key": t.resource("OS::Nova::KeyPair", name=Sandbox.unique("key"), public_key=PUBLIC_KEY),
        "affinity": t.resource("OS::Nova::ServerGroup"),
        "server": s.server(),
    }


def of_an_admin():
    return {
        "provider": t.neutron("ProviderNet", network_type="vxlan", shared=False),
        "flavor": t.resource("OS::Nova::Flavor", ram=1, vcpus=1),
        "aggregate": t.resource("OS::Nova::HostAggregate", name=Sandbox.unique("aggregate")),
    }


@pytest.mark.fixes("Current gateway ip", "'None' is not a")  # it depends on which resource fails first
@pytest.mark.needs("keep_port_attachment")
def test_observing_each_type_writes_nothing_and_drift_is_still_repaired(request, cloud, own_heat, networks):
    settings = {"observe_on_update": True}
    heat, _ = own_heat({"DEFAULT": settings} if request.config.getoption("--stock") else with_package(settings))
    with sandbox_in_new_project(heat) as sandbox:
        stack = sandbox.create(t.hot(**of_a_member(networks["external"])))
        ids, before = stack.ids(), s.writes(cloud, sandbox)
        assert stack.update().ids() == ids and s.writes(cloud, sandbox) == before

        meddling = {"admin_state_up": False, "dns_name": "mine"}
        sandbox.neutron("PUT", "/ports/" + ids["port"], {"port": meddling})
        port = s.show_port(sandbox, stack.update().ids()["port"])
        assert (port["admin_state_up"], port["dns_name"]) == (True, "mine")

    with sandbox_on(heat, "admin") as admin:
        stack = admin.create(t.hot(**of_an_admin()))
        assert {row["resource_status"] for row in stack.update().resources().values()} == {"CREATE_COMPLETE"}


@pytest.mark.regression("1.1.0")
def test_what_somebody_put_into_an_unset_list_goes_as_on_stock_heat(sandbox, networks):
    group = sandbox.create(t.hot(group=t.neutron("SecurityGroup"))).ids()["group"]
    stack = sandbox.create(t.hot(port=t.neutron("Port", network=networks["network"])))
    before = s.show_port(sandbox, stack.ids()["port"])
    meddling = {
        "security_groups": [group, *before["security_groups"]],
        "allowed_address_pairs": [{"ip_address": "0.0.0.0/0"}],
    }
    sandbox.neutron("PUT", "/ports/" + before["id"], {"port": meddling})
    after = s.show_port(sandbox, stack.update(converge=True).ids()["port"])
    for key in (*meddling, "fixed_ips", "id"):
        assert after[key] == before[key]


@pytest.mark.cinder
@pytest.mark.fixes("not supported between")
def test_a_volume_whose_size_and_name_cinder_has_chosen(sandbox):
    source = sandbox.create(t.hot(volume=t.volume())).ids()["volume"]
    stack = sandbox.create(t.hot(volume=t.resource("OS::Cinder::Volume", source_volid=source)))
    ids = stack.ids()
    assert stack.update(converge=True).ids() == ids


@pytest.mark.octavia
@pytest.mark.fixes("writes.calls", "UPDATE_FAILED")
def test_what_octavia_has_filled_in(cloud, sandbox):
    listener = t.octavia("Listener", loadbalancer=t.ref("balancer"), protocol="HTTP", protocol_port=80)
    ids = sandbox.create(t.hot(listener=listener, **t.balancer(), **t.private_network())).ids()
    monitor = t.octavia("HealthMonitor", pool=ids["pool"], type="HTTP", delay=5, timeout=3, max_retries=3)
    member = t.octavia("PoolMember", pool=ids["pool"], address="198.18.0.50", protocol_port=80)
    policy = t.octavia("L7Policy", listener=ids["listener"], action="REJECT")
    stack = sandbox.create(t.hot(monitor=monitor, member=member, policy=policy))
    with faults.failing(cloud, "^octavia PUT", times=0, sandbox=sandbox) as writes:
        stack.update(converge=True)
        assert writes.calls == []
