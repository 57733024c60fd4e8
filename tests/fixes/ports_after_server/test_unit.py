# SPDX-License-Identifier: Apache-2.0
"""When a server's own port is deleted."""

from unittest import mock

import pytest


@pytest.fixture
def server(carry):
    from heat_fixes import stand_ins

    carry("ports_after_server")
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    server.resource_id = "server"
    server.data_set("internal_ports", '[{"id": "port"}]')
    server.client().show_port.return_value = {"port": {"device_id": "server"}}
    return server


def steps(server):
    names = [call[0].rpartition(".")[2] for call in server.client().mock_calls]  # the clients share one mock
    return [name for name in names if name in ("delete", "interface_detach", "delete_port")]


def test_it_stays_until_the_server_has_gone(server):
    progress = server.handle_delete()
    server.client_plugin().check_delete_server_complete.side_effect = [False, True]
    assert not server.check_delete_complete(progress) and steps(server) == ["delete"]
    server.client().show_port.return_value = {"port": {"device_id": ""}}
    assert server.check_delete_complete(progress) and steps(server) == ["delete", "delete_port"]


def test_it_goes_if_the_server_had_gone_before(carry):
    assert not carry("ports_after_server").needed()


def test_it_goes_at_once_if_a_broken_server_is_to_be_replaced(server):
    server.client().servers.get().status = "ERROR"
    server.prepare_for_replace()
    assert steps(server)[-1:] == ["delete_port"]


def test_it_is_stripped_before_another_takes_its_address(server):
    live = {"id": "port", "device_id": "server", "fixed_ips": [{"ip_address": "2001:db8::a"}]}
    server.client().show_port.return_value = {"port": live}
    old = [{"port": None, "network": "net", "subnet": "subnet", "fixed_ip": "2001:db8::a"}]
    new = [{"network": "net", "subnet": "subnet", "fixed_ip": "2001:DB8:0::A", "tag": "new"}]
    interface = mock.Mock(
        port_id="port", net_id="net", fixed_ips=[{"ip_address": "2001:db8::a", "subnet_id": "subnet"}]
    )
    server._calculate_remove_ports(old, new, [interface])
    # Before Heat 27, Heat itself has deleted it by then.
    if steps(server) != ["interface_detach", "delete_port"]:
        server.client().update_port.assert_called_once_with("port", {"port": {"fixed_ips": []}})


def test_after_a_failure_each_port_stands_for_the_entry_that_it_came_with(registry):
    from heat_fixes.fixes.servers.ports_after_server import comparison
    from heat_fixes.heatlib import journal

    stored = [{"network": "a", "tag": "old"}, {"network": "b"}]
    attempts = [journal.Entry([{"network": "a", "tag": "new"}, {"network": "c"}], had=["gone", "kept", "by hand"])]
    networks = {"added": "a", "kept": "b", "by hand": "c"}
    ports = [{"id": port_id, "network_id": network} for port_id, network in networks.items()]
    assert comparison.entries_with_ports(stored, attempts, ports) == {
        "kept": {"network": "b", "port": "kept"},
        "added": {"network": "a", "tag": "new", "port": "added"},
    }


OLD = {"network": "a", "fixed_ip": "2001:db8::a", "port_extra_properties": {"mac_address": "fa:16:3e:00:00:0a"}}


@pytest.mark.parametrize(
    "new, reused",
    [
        (OLD, "mac_address"),
        ({"network": "a", "port_extra_properties": {"mac_address": "FA-16-3E-00-00-0A"}}, "mac_address"),
        ({"subnet": "only", "fixed_ip": "2001:DB8:0::A"}, "fixed_ip"),
        ({"network": "a", "fixed_ip": "2001:db8::b"}, None),
        ({"network": "a"}, None),
        ({**OLD, "network": "b"}, None),
    ],
)
def test_which_address_must_be_freed(registry, new, reused):
    from heat_fixes.fixes.servers.ports_after_server import pinned

    assert pinned.reused_address(OLD, [new]) == reused
