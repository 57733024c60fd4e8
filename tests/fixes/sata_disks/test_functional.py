# SPDX-License-Identifier: Apache-2.0
"""sata_disks, on Nova."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.heat import with_package
from tests.functional import support as s

pytestmark = [pytest.mark.backport, pytest.mark.admin]


def test_nova_takes_the_bus(own_heat):
    _, sandbox = own_heat(with_package(sata_disks=True))
    flavor = {"name": sandbox.unique("flavor"), "ram": 64, "vcpus": 1, "disk": 1, "OS-FLV-EXT-DATA:ephemeral": 1}
    flavor_id = sandbox.nova("POST", "/flavors", {"flavor": flavor})["flavor"]["id"]
    disks = [{"ephemeral_size": 1, "disk_bus": "sata", "boot_index": -1}]
    server = s.server(flavor=flavor_id, networks=[{"allocate_network": "none"}], block_device_mapping_v2=disks)
    server_id = sandbox.create(t.hot(server=server)).ids()["server"]
    assert sandbox.nova("GET", f"/servers/{server_id}")["server"]["status"] == "ACTIVE"
