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


@pytest.mark.parametrize("server_is_dropped", [False, True])
def test_on_the_legacy_engine_the_new_template_says_whether_the_server_stays(bench, monkeypatch, server_is_dropped):
    """Which of the two deletions comes first is a race, and until then the stack's own template has the server."""
    from heat.engine.clients.os import nova
    from neutronclient.common import exceptions

    server = t.resource("OS::Nova::Server", flavor="flavor", networks=[{"network": "network"}])
    stack = bench.create(t.hot(port=t.neutron("Port", network="network"), server=server), convergence=False)
    new = bench.template(t.hot() if server_is_dropped else t.hot(server=server))
    stack.action, stack.status, stack.prev_raw_template_id = stack.UPDATE, stack.IN_PROGRESS, new.store(bench.context)
    stack.store()
    live = {"id": stack["port"].resource_id, "network_id": "network", "device_id": stack["server"].resource_id}
    bench.neutron.show_port.return_value = {"port": {**live, "device_owner": "compute:nova"}}
    bench.neutron.list_ports.return_value = {"ports": [live]}
    bench.neutron.delete_port.side_effect = [exceptions.Forbidden(), None]
    bench.nova.servers.get().to_dict.return_value = {"locked": False}
    monkeypatch.setattr(nova.NovaClientPlugin, "check_interface_detach", lambda *_: True)
    with contextlib.nullcontext() if server_is_dropped else pytest.raises(exceptions.Forbidden):
        stack["port"].handle_delete()
    assert bench.nova.servers.interface_detach.called is server_is_dropped
