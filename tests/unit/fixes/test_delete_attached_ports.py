# SPDX-License-Identifier: Apache-2.0
"""What follows Neutron's refusal to delete a port."""

import contextlib

import pytest

from heat_fixes.probes import templates as t


@pytest.mark.parametrize(
    "owner, nova_detaches, outcome",
    [("compute:nova", True, "detached"), ("compute:nova", False, "cleared"), ("baremetal:none", True, "refused")],
)
def test_a_port_is_taken_only_from_a_server(bench, monkeypatch, owner, nova_detaches, outcome):
    from heat.engine.clients.os import nova
    from neutronclient.common import exceptions

    live = {"device_id": "server", "device_owner": owner}
    bench.neutron.show_port.return_value = {"port": live}
    bench.neutron.delete_port.side_effect = [exceptions.Forbidden(), None]
    bench.nova.servers.interface_detach.side_effect = lambda *_: nova_detaches and live.update(device_owner="")
    monkeypatch.setattr(nova.NovaClientPlugin, "check_interface_detach", lambda *_: True)
    port = bench.create(t.hot(port=t.neutron("Port", network="network")))["port"]
    with pytest.raises(exceptions.Forbidden) if outcome == "refused" else contextlib.nullcontext():
        port.handle_delete()
    assert bench.nova.servers.interface_detach.called is (outcome != "refused")
    assert bench.neutron.update_port.called is (outcome == "cleared")
    assert bench.neutron.delete_port.call_count == (1 if outcome == "refused" else 2)
