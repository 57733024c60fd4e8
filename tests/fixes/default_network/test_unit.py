# SPDX-License-Identifier: Apache-2.0
"""What a server without networks asks of Nova."""

import pytest

from heat_fixes.probes import templates as t


@pytest.mark.parametrize(
    "networks, exists, nics", [([{"id": "only"}], False, "auto"), ([], False, "none"), ([], True, None)]
)
def test_only_a_new_server_asks_and_never_for_a_new_network(bench, networks, exists, nics):
    bench.neutron.list_networks.return_value = {"networks": networks}
    server = bench.create(t.hot(server=t.resource("OS::Nova::Server", flavor="flavor")))["server"]
    server.action = server.UPDATE if exists else server.CREATE  # it has an ID in a second attempt too
    assert server._build_nics(None) == nics
    assert server._build_nics([{"port": "port"}])[0]["port-id"] == "port"
