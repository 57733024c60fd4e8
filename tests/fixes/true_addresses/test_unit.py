# SPDX-License-Identifier: Apache-2.0
"""Which servers get corrected attributes, and what is in them."""

import pytest

from heat_fixes.probes import templates as t

NETWORK = "0f0f0f0f-0f0f-4f0f-8f0f-0f0f0f0f0f0f"
PORT = {"id": "port", "network_id": NETWORK, "mac_address": "mac", "fixed_ips": [{"ip_address": "10.0.0.5"}]}
FLOATING_IPS = {
    "port": {"fixed_ip_address": "10.0.0.5", "floating_ip_address": "192.0.2.1"},
    "stranger": {"fixed_ip_address": "10.0.0.5", "floating_ip_address": "192.0.2.2"},
}


def server(bench, is_marked, is_read, field="addr"):
    from heat_fixes.fixes.servers import true_addresses

    def list_floatingips(port_id=None, **_):
        return {"floatingips": [each for port, each in FLOATING_IPS.items() if port_id in (None, port)]}

    bench.neutron.list_ports.return_value = {"ports": [PORT]}
    bench.neutron.list_networks.return_value = {"networks": [{"name": "net"}]}
    bench.neutron.show_network.return_value = {"network": {"name": "net"}}
    bench.neutron.list_floatingips.side_effect = list_floatingips
    bench.nova.servers.get.return_value.networks = {"net": ["10.0.0.5", "192.0.2.1"]}
    value = {"get_attr": ["server", "addresses", "net", 0, field]} if is_read else 1
    stack = bench.create(
        t.hot(server=t.resource("OS::Nova::Server", flavor="f"), user=t.resource("OS::Heat::Value", value=value))
    )
    if is_marked:
        stack["server"].data_set(true_addresses.MARK, "true")
    stack["server"].attributes.reset_resolved_values()
    return stack["server"]


@pytest.mark.parametrize("is_marked, is_read", [(True, True), (True, False), (False, False)])
def test_its_own_addresses_by_name_and_by_id(bench, is_marked, is_read):
    resource = server(bench, is_marked, is_read)
    addresses = resource.FnGetAtt("addresses")
    assert [(each["addr"], each["port"], each["version"]) for each in addresses["net"]] == [
        ("192.0.2.1", "port", 4),
        ("10.0.0.5", "port", 4),
    ]
    assert addresses[NETWORK] == addresses["net"]
    assert resource.FnGetAtt("networks", NETWORK) == ["10.0.0.5", "192.0.2.1"]
    assert bench.scan(resource.stack) == ({"server": ("true_addresses", "differs")} if is_read else {})


def test_an_older_server_that_is_read_gets_only_what_was_missing(bench):
    resource = server(bench, is_marked=False, is_read=True)
    assert resource.FnGetAtt("addresses", "net", 1, "addr") == "192.0.2.2"
    assert resource.FnGetAtt("addresses", "net", 0, "port") == "port"


@pytest.mark.parametrize("field, version", [("addr", 4), ("version", (4,))])
def test_a_new_server_keeps_stock_heats_version_where_a_resource_reads_that(bench, field, version):
    from heat_fixes.fixes.servers import true_addresses

    resource = server(bench, is_marked=False, is_read=True, field=field)
    resource.data_set(true_addresses.MARK, true_addresses.KEEPS_VERSION)
    assert resource.FnGetAtt("addresses", "net", 1, "version") == version


def test_a_neutron_without_routers_has_no_floating_ips(bench):
    from neutronclient.common import exceptions

    resource = server(bench, is_marked=True, is_read=False)
    bench.neutron.list_floatingips.side_effect = exceptions.NotFound()
    assert resource.FnGetAtt("networks", NETWORK) == ["10.0.0.5"]
