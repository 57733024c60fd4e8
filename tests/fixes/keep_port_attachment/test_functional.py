# SPDX-License-Identifier: Apache-2.0
"""keep_port_attachment: observing a port repairs its drift, and leaves it on its server."""

import uuid

import pytest

from heat_fixes.probes import templates as t
from heat_fixes.probes.wiring import addresses
from tests.cloud import faults
from tests.cloud.heat import with_package
from tests.functional import support as s

WANTED = {"name": "right", "security_groups": ["default"]}


def check_only_drift_is_repaired(stack, prefix, **request):
    sandbox, before = stack.sandbox, addresses(stack)
    port_id = before[f"{prefix}port"]["id"]
    groups = s.show_port(sandbox, port_id)["security_groups"]
    sandbox.neutron("PUT", f"/ports/{port_id}", {"port": {"security_groups": [], "name": "drifted"}})

    assert addresses(stack.update(**request)) == before

    port = s.show_port(sandbox, port_id)
    assert groups and (port["name"], port["security_groups"]) == ("right", groups)
    s.assert_wired(stack, prefix)


@pytest.mark.fixes("Input value None must be string type")
def test_converge_outside_a_group(sandbox, networks):
    filled_in = {"propagate_uplink_status": True}  # unset, it would stop stock Heat with another bug
    stack = sandbox.create(t.hot(**s.member(networks, replacement_policy="AUTO", **WANTED, **filled_in)))
    check_only_drift_is_repaired(stack, "", converge=True)


@pytest.mark.quick
@pytest.mark.needs("keep_group_ports")
def test_converge_in_a_group(sandbox, networks):
    check_only_drift_is_repaired(s.create_group(sandbox, 1, s.member(networks, **WANTED)), "group/0/", converge=True)


@pytest.mark.needs("keep_group_ports")
def test_observe_on_update(own_heat, networks):
    _, sandbox = own_heat(with_package({"observe_on_update": True}))
    check_only_drift_is_repaired(s.create_group(sandbox, 1, s.member(networks, **WANTED)), "group/0/")


@pytest.mark.fixes("ports().keys() == {lost, kept}")
def test_a_server_keeps_its_own_port_and_loses_or_regains_only_what_drifted(sandbox, networks):
    other = sandbox.create(t.hot(stray=t.neutron("Port", network=networks["network"]), **t.private_network())).ids()
    stack = sandbox.create(
        t.hot(server=s.server(networks=[{"network": other["net"]}, {"network": networks["network"]}]))
    )
    server_id = stack.ids()["server"]

    def ports():
        return {p["id"]: p["network_id"] for p in sandbox.neutron("GET", "/ports", device_id=server_id)["ports"]}

    lost, kept = sorted(ports(), key=lambda port_id: ports()[port_id] != other["net"])
    sandbox.create(t.hot(floating_ip=t.neutron("FloatingIP", floating_network=networks["external"], port_id=kept)))
    sandbox.nova("POST", f"/servers/{server_id}/action", {"reboot": {"type": "HARD"}})  # Nova reads its addresses anew
    s.eventually(lambda: sandbox.nova("GET", f"/servers/{server_id}")["server"]["status"] == "ACTIVE")
    assert "floating" in str(sandbox.nova("GET", f"/servers/{server_id}")["server"]["addresses"])
    stack.update(converge=True)
    assert ports().keys() == {lost, kept}

    sandbox.nova("DELETE", f"/servers/{server_id}/os-interface/{lost}")
    s.eventually(lambda: lost not in ports())
    sandbox.nova("POST", f"/servers/{server_id}/os-interface", {"interfaceAttachment": {"port_id": other["stray"]}})
    stack.update(converge=True)
    assert kept in ports() and sorted(ports().values()) == sorted([other["net"], networks["network"]])


@pytest.mark.admin
def test_a_device_that_the_template_sets_is_repaired(sandbox, networks):
    device = {"device_id": str(uuid.uuid4()), "device_owner": "compute:nova"}
    stack = sandbox.create(t.hot(port=t.neutron("Port", network=networks["network"], **device)))
    port_id = stack.ids()["port"]
    sandbox.neutron("PUT", f"/ports/{port_id}", {"port": {"device_id": str(uuid.uuid4())}})
    stack.update(converge=True)
    assert s.show_port(sandbox, port_id)["device_id"] == device["device_id"]


@pytest.mark.fixes("is already in use")
def test_an_ipv6_address_in_another_spelling_is_no_drift(sandbox):
    subnet = t.neutron("Subnet", network=t.ref("net"), cidr="fd00:5::/64", ip_version=6)
    network = sandbox.create(t.hot(net=t.neutron("Net"), subnet=subnet)).ids()["net"]
    stack = sandbox.create(t.hot(server=s.server(networks=[{"network": network, "fixed_ip": "FD00:5::AB"}])))
    before = s.attached_ports(sandbox, stack.ids()["server"])
    assert before and s.attached_ports(sandbox, stack.update(converge=True).ids()["server"]) == before


def test_a_server_keeps_its_interface_while_neutron_will_not_list_it(cloud, sandbox, networks):
    stack = sandbox.create(t.hot(server=s.server(networks=[{"network": networks["network"]}])))
    server_id = stack.ids()["server"]
    before = s.attached_ports(sandbox, server_id)
    # Heat's own look at the server comes first.
    with faults.failing(cloud, rf"neutron GET .*/ports\?device_id={server_id}$", nth=2, times=3):
        assert "503" in s.fail_update(stack, converge=True)
    assert s.attached_ports(sandbox, server_id) == before
    assert s.attached_ports(sandbox, stack.update(converge=True).ids()["server"]) == before


def test_switched_off_a_kept_port_is_not_blanked(own_heat, networks):
    _, sandbox = own_heat(with_package(keep_port_attachment=False))
    stack = s.create_group(sandbox, 1, s.member(networks))
    s.assert_wired(stack.update(converge=True), "group/0/")
