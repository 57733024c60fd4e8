# SPDX-License-Identifier: Apache-2.0
"""observed_servers."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE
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


@pytest.mark.cinder
@pytest.mark.fixes('"web"')
def test_a_server_that_boots_from_a_volume_gets_its_name_back_and_is_not_rebuilt(sandbox, networks):
    mappings = [{"image": IMAGE, "volume_size": 1, "delete_on_termination": True}]
    server = t.server(
        {"flavor": FLAVOR}, {"network": networks["network"]}, name="web", block_device_mapping_v2=mappings
    )
    stack = sandbox.create(t.hot(server=server))
    path = "/servers/" + stack.ids()["server"]
    sandbox.nova("PUT", path, {"server": {"name": "other"}})
    stack.update(converge=True)
    assert sandbox.nova("GET", path)["server"]["name"] == "web"
    assert [each["action"] for each in sandbox.nova("GET", path + "/os-instance-actions")["instanceActions"]] == [
        "create"
    ]


def test_a_server_with_an_image_is_observed_on_each_release(sandbox):
    stack = sandbox.create(t.hot(server=s.bare_server(name="web")))
    path = "/servers/" + stack.ids()["server"]
    sandbox.nova("PUT", path, {"server": {"name": "other"}})
    stack.update(converge=True)
    assert sandbox.nova("GET", path)["server"]["name"] == "web"
