# SPDX-License-Identifier: Apache-2.0
"""observed_servers does no harm to a server that has not drifted. Its probe shows the bug."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.backport


@pytest.mark.needs("keep_port_attachment")
def test_a_server_with_a_floating_ip_is_left_as_it_is(cloud, alone, networks):
    router = t.router()
    router["router"]["properties"]["external_gateway_info"]["network"] = networks["external"]
    address = t.neutron("FloatingIP", "interface", floating_network=networks["external"], port_id=t.ref("port"))
    port = t.neutron("Port", network=t.ref("net"))
    wiring = alone.create(t.hot(port=port, floating_ip=address, **t.private_network(), **router)).ids()
    stack = alone.create(t.hot(server=s.server(networks=[{"port": wiring["port"]}])))
    before = s.writes(cloud, alone)
    stack.update(converge=True)
    assert s.writes(cloud, alone) == before
