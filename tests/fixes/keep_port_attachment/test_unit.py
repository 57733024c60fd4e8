# SPDX-License-Identifier: Apache-2.0
"""What counts as drift in a port and in a server's networks."""

import pytest

from heat_fixes.probes import templates as t

ATTACHED = {"device_id": "server", "device_owner": "compute:nova", "dns_name": "server", "name": "wrong"}


def observed(resource, live):
    properties = resource.frozen_definition().properties(resource.properties_schema, resource.context)
    resource._update_properties_with_live_state(properties, live)
    return properties


@pytest.mark.parametrize(
    "written, live, device",
    [
        ({}, ATTACHED, ""),
        ({"device_id": "mine"}, ATTACHED, "server"),
        ({}, {**ATTACHED, "device_owner": "x"}, "server"),
    ],
)
def test_only_what_nova_has_set_is_no_drift(bench, written, live, device):
    port = bench.create(t.hot(port=t.neutron("Port", network="network", name="right", **written)))["port"]
    drift = port.parse_live_resource_data(port.properties, dict(live))
    assert (drift.get("device_id", ""), drift["name"]) == (device, "wrong")
    assert observed(port, drift)["dns_name"] is None


def live_port(port_id, network="network"):
    return {"id": port_id, "network_id": network, "fixed_ips": [{"subnet_id": "subnet", "ip_address": "fd00::a"}]}


@pytest.mark.parametrize(
    "ports, seen",
    [
        ([live_port("one")], [None]),
        ([live_port("stray", "other"), live_port("one")], ["one", "stray"]),
        ([], []),
    ],
)
def test_a_servers_networks_are_compared_with_its_ports(bench, ports, seen):
    networks = [{"network": "network", "fixed_ip": "FD00:0::A"}]
    server = bench.create(t.hot(server=t.resource("OS::Nova::Server", image="i", flavor="f", networks=networks)))[
        "server"
    ]
    bench.neutron.list_ports.return_value = {"ports": ports}
    misread = {"networks": [{"port": "one"}, {"port": "one"}]}
    assert [each["port"] for each in observed(server, misread)["networks"]] == seen


def test_scan_lists_an_attached_port_only_with_observe_on_update(bench, monkeypatch):
    from oslo_config import cfg

    port = t.neutron("Port", network="network")
    stack = bench.create(t.hot(held=port, free=port, server=t.resource("OS::Nova::Server", image="i", flavor="f")))
    stack["server"]._data_update_ports(stack["held"].resource_id, "add", "external_ports")
    assert bench.scan(stack) == {}
    monkeypatch.setattr(cfg.CONF, "observe_on_update", True, raising=False)
    assert bench.scan(stack) == {"held": ("keep_port_attachment", "differs")}
