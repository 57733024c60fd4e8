# SPDX-License-Identifier: Apache-2.0
"""Which microversion Heat speaks."""

from unittest import mock

import novaclient
import pytest

NEWEST = novaclient.API_MAX_VERSION.get_string()


@pytest.mark.parametrize(
    "novas, set_to, spoken", [("2.999", None, NEWEST), ("2.9", None, "2.9"), ("2.9", 2.999, 2.999)]
)
def test_the_lower_one_unless_the_operator_has_chosen(carry, request, novas, set_to, spoken):
    from heat.engine.clients.os import nova
    from oslo_config import cfg

    carry("capped_microversion")
    cfg.CONF.set_override("max_nova_api_microversion", set_to)
    request.addfinalizer(lambda: cfg.CONF.clear_override("max_nova_api_microversion"))
    plugin = mock.Mock(max_microversion=set_to)
    plugin._create().versions.get_current().version = novas
    assert nova.NovaClientPlugin.get_max_microversion(plugin) == spoken
