# SPDX-License-Identifier: Apache-2.0
"""What a port forward asks Neutron. Heat 18 has no such type, so the mixin gets a stand-in for it."""

from unittest import mock

import pytest


@pytest.fixture
def forward(registry):
    from heat.engine import resource

    from heat_fixes.fixes.network import working_port_forwards

    class Stock(resource.Resource):
        required_service_extension = "forwarding"
        prepare_properties = staticmethod(lambda properties, name: properties)
        handle_update = mock.Mock()

    return object.__new__(type("Forward", (working_port_forwards.UsesNeutronsNames, Stock), {})), Stock


def test_neutrons_names_are_sent(forward):
    forward, stock = forward
    written = {"internal_port": "id", "internal_port_number": 22, "protocol": "tcp"}
    sent = {"internal_port_id": "id", "internal_port": 22, "protocol": "tcp"}
    assert forward.prepare_properties(written, "name") == sent
    forward.handle_update(None, None, written)
    stock.handle_update.assert_called_once_with(sent)


@pytest.mark.parametrize("endpoint, extension", [(True, True), (True, False), (False, True)])
def test_it_is_available_with_its_extension(forward, endpoint, extension):
    context = mock.Mock()
    context.clients.client_plugin("neutron").does_endpoint_exist.return_value = endpoint
    context.clients.client_plugin("neutron").has_extension.return_value = extension
    assert forward[0].is_service_available(context)[0] is (endpoint and extension)
