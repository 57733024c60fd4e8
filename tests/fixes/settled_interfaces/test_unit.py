# SPDX-License-Identifier: Apache-2.0
"""How long an attach or a detach is waited for."""

from unittest import mock

import pytest

PORTS = [{"mac_address": "a", "fixed_ips": [{}]}, {"mac_address": "without an address", "fixed_ips": []}]


@pytest.mark.parametrize("shown, looks", [(["a"], 1), (["", "ab", "a"], 3), (["ab"] * 99, 30)])
def test_until_nova_shows_neutrons_ports_but_not_for_ever(registry, monkeypatch, shown, looks):
    from heat_fixes.fixes.servers import settled_interfaces

    monkeypatch.setattr(settled_interfaces, "PAUSE_SECONDS", 0)
    plugin = mock.MagicMock()
    plugin.clients.client_plugin("neutron").client().list_ports.return_value = {"ports": PORTS}
    get = plugin.client().servers.get
    get.side_effect = [mock.Mock(addresses={"net": [{"OS-EXT-IPS-MAC:mac_addr": m} for m in each]}) for each in shown]
    for wrapper in set(settled_interfaces.FIX.wrappers.values()):
        assert wrapper(lambda *_: True, plugin, "server", "port")
    assert get.call_count == looks
