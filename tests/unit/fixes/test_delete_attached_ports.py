# SPDX-License-Identifier: Apache-2.0
"""What follows Neutron's refusal to delete a port."""

import contextlib

import pytest

from heat_fixes.probes import templates as t

SERVER = t.resource("OS::Nova::Server", flavor="flavor")


@pytest.mark.parametrize(
    "owner, server, nova_detaches, outcome",
    [
        ("compute:nova", SERVER, True, "detached"),
        ("compute:nova", SERVER, False, "cleared"),
        ("baremetal:none", SERVER, True, "refused"),
        ("compute:nova", None, True, "refused"),
        ("compute:nova", {**SERVER, "deletion_policy": "Retain"}, True, "refused"),
    ],
)
def test_a_port_is_taken_only_from_a_server_of_its_stack(bench, monkeypatch, owner, server, nova_detaches, outcome):
    from heat.engine.clients.os import nova
    from neutronclient.common import exceptions

    stack = bench.create(t.hot(port=t.neutron("Port", network="network"), **({"server": server} if server else {})))
    bench.nova.servers.get().to_dict.return_value = {"locked": False}
    live = {"device_id": stack["server"].resource_id if server else "stranger", "device_owner": owner}
    bench.neutron.show_port.return_value = {"port": live}
    bench.neutron.delete_port.side_effect = [exceptions.Forbidden(), None]
    bench.nova.servers.interface_detach.side_effect = lambda *_: nova_detaches and live.update(device_owner="")
    monkeypatch.setattr(nova.NovaClientPlugin, "check_interface_detach", lambda *_: True)
    port = stack["port"]
    with pytest.raises(exceptions.Forbidden) if outcome == "refused" else contextlib.nullcontext():
        port.handle_delete()
    assert bench.nova.servers.interface_detach.called is (outcome != "refused")
    assert bench.neutron.update_port.called is (outcome == "cleared")
    assert bench.neutron.delete_port.call_count == (1 if outcome == "refused" else 2)
