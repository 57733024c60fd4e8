# SPDX-License-Identifier: Apache-2.0
"""ports_after_server."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

pytestmark = pytest.mark.backport


def template(*entries):
    return t.hot(
        server=s.server(networks=[{"subnet": t.ref("subnet"), **each} for each in entries]), **t.private_network()
    )


def test_an_entry_is_dropped_from_a_stopped_server_which_is_then_deleted(sandbox):
    stack = sandbox.create(template({"fixed_ip": "198.18.0.7"}, {"fixed_ip": "198.18.0.8"}))
    ids = stack.ids()
    s.server_action(sandbox, ids["server"], "os-stop", "SHUTOFF")
    stack.update(template({"fixed_ip": "198.18.0.8"}))
    (port,) = s.ports_on(sandbox, ids["net"])
    assert port["fixed_ips"][0]["ip_address"] == "198.18.0.8" and s.attached_ports(sandbox, ids["server"]) == {
        port["id"]
    }


def test_a_server_that_cannot_be_deleted_keeps_its_port(sandbox):
    stack = sandbox.create(template({}))
    server = stack.ids()["server"]
    ports = s.attached_ports(sandbox, server)
    with s.locked(sandbox, server):
        assert "locked" in s.fail_update(stack, t.hot(**t.private_network()))
        assert ports and s.attached_ports(sandbox, server) == ports


def only_port(stack):
    ports = s.ports_on(stack.sandbox, stack.ids()["net"])
    assert len(ports) == 1 and s.attached_ports(stack.sandbox, stack.ids()["server"]) == {ports[0]["id"]}
    return ports[0]


@pytest.mark.regression("1.1.0")
@pytest.mark.parametrize("way", ["back", "rollback"])
@pytest.mark.parametrize("extras", [{}, {"mac_address": "fa:16:3e:00:00:5b"}], ids=["ip", "mac"])
def test_the_new_port_for_a_pinned_address_is_refused(sandbox, extras, way):
    def pinned(**more):
        return template({"fixed_ip": "198.18.0.7", "port_extra_properties": {**extras, **more}})

    stack = sandbox.create(pinned())
    before = only_port(stack)
    refused = pinned(value_specs={"nonsense": 1})
    refused["resources"]["server"]["properties"]["networks"][0]["tag"] = "new"
    if way == "back":
        assert "nonsense" in s.fail_update(stack, refused)
        stack.update(pinned())
    else:
        s.roll_back(stack, refused)
    after = only_port(stack)
    assert after["fixed_ips"] == before["fixed_ips"] and (not extras or after["mac_address"] == before["mac_address"])


@pytest.mark.regression("1.1.0")
def test_going_back_repairs_the_networks_and_leaves_an_interface_that_was_attached_by_hand(cloud, sandbox):
    stack = sandbox.create(template({"fixed_ip": "198.18.0.7"}))
    ids = stack.ids()
    path = f"/servers/{ids['server']}/os-interface"
    by_hand = sandbox.nova("POST", path, {"interfaceAttachment": {"net_id": ids["net"]}})["interfaceAttachment"]
    with faults.failing(cloud, "nova POST .*/os-interface", times=1, after=True, sandbox=sandbox):
        s.fail_update(stack, template({"fixed_ip": "198.18.0.8"}))
    stack.update(template({"fixed_ip": "198.18.0.7"}))
    ports = {port["id"]: port for port in s.ports_on(sandbox, ids["net"])}
    assert s.attached_ports(sandbox, ids["server"]) == set(ports) and ports.pop(by_hand["port_id"])
    assert [port["fixed_ips"][0]["ip_address"] for port in ports.values()] == ["198.18.0.7"]


@pytest.mark.parametrize("failing_call", ["nova POST .*/metadata", "nova POST .*/os-interface"])
def test_a_repair_leaves_the_floating_ip_of_an_entry_that_stays(cloud, sandbox, networks, failing_call):
    def with_floating_ip(*entries, **more):
        entry = {"subnet": networks["subnet"], "floating_ip": t.ref("reserved")}
        reserved = t.neutron("FloatingIP", floating_network=networks["external"])
        return t.hot(reserved=reserved, server=s.server(networks=[entry, *entries], **more))

    stack = sandbox.create(with_floating_ip())
    ids = stack.ids()
    (port,) = s.attached_ports(sandbox, ids["server"])
    with faults.failing(cloud, failing_call, times=1, after=True, sandbox=sandbox):
        s.fail_update(stack, with_floating_ip({"network": networks["network"]}, metadata={"a": "b"}))
    stack.update(with_floating_ip())
    assert sandbox.neutron("GET", "/floatingips/" + ids["reserved"])["floatingip"]["port_id"] == port
