# SPDX-License-Identifier: Apache-2.0
"""What Heat takes for a server's flavor and image."""

from unittest import mock

import pytest


@pytest.fixture
def observe(carry):
    from heat_fixes import stand_ins

    carry("observed_servers")
    server = stand_ins.resource("OS::Nova::Server", flavor="small")
    server.client().flavors.find = lambda name: mock.Mock(id=name)
    server._get_live_networks = mock.Mock()
    return lambda **details: server.parse_live_resource_data(server.properties, (None, details))


@pytest.mark.parametrize("flavor, seen", [({"original_name": "small"}, "small"), ({"id": "7"}, "7")])
def test_the_flavor(observe, flavor, seen):
    assert observe(flavor=flavor, image={"id": "image"}).items() >= {"flavor": seen, "image": "image"}.items()


def test_a_server_without_an_image_has_none_to_be_rebuilt_from(observe):
    assert "image" not in observe(flavor={"original_name": "small"}, image="")
