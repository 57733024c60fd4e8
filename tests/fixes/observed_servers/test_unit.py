# SPDX-License-Identifier: Apache-2.0
"""What Heat takes for a server's flavor."""

from unittest import mock

import pytest


@pytest.mark.parametrize("flavor, seen", [({"original_name": "small"}, "id of small"), ({"id": "7"}, "7")])
def test_its_id_as_in_the_stored_property(carry, flavor, seen):
    from heat_fixes import stand_ins

    carry("observed_servers")
    server = stand_ins.resource("OS::Nova::Server", flavor="small")
    server.client().flavors.find = lambda name: mock.Mock(id=f"id of {name}")
    server._get_live_networks = mock.Mock()
    details = {"flavor": flavor, "image": {"id": "image"}}
    assert server.parse_live_resource_data(server.properties, (None, details))["flavor"] == seen
