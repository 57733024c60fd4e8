# SPDX-License-Identifier: Apache-2.0
"""The ports that Heat makes for a server are deleted once the server has let go of them, and none is left behind.

Symptoms: a member cannot delete a server that has `subnet`, or drop such an entry. On Heat 27, a server that is already
gone leaves its ports, and an entry with `fixed_ip` cannot change.
Causes: Heat 18 to 26 delete the port first. Heat 27 skips it for a missing server, and makes the new port first.
"""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import netaddr
from heat.engine import resource

from heat_fixes import Fix, FixLog, Origin, stand_ins
from heat_fixes.helpers import attachments, database, patience

LOG = FixLog("ports_after_server")


class LetsGoFirst(resource.Resource):
    """A server that is deleted, or detached, before each port of its own."""

    # Set during `_delete` alone. Heat also deletes the ports of a broken server that it replaces, and that cannot wait.
    _ports_must_wait = False

    def _delete(self) -> Any:
        self._ports_must_wait = self.resource_id is not None
        try:
            return super()._delete()
        finally:
            self._ports_must_wait = False

    def _delete_internal_ports(self) -> None:
        if not self._ports_must_wait:
            super()._delete_internal_ports()

    def check_delete_complete(self, *args: Any) -> bool:
        """Heat calls this even if there was no server to delete."""
        is_gone = super().check_delete_complete(*args)
        if is_gone and self._data_get_ports():
            self._delete_internal_ports()
        return is_gone

    def _delete_internal_port(self, port_id: str) -> None:
        with LOG.guard(self):
            _detach(self, port_id)
        super()._delete_internal_port(port_id)

    def _calculate_remove_ports(self, old_nets: Any, new_nets: Any, ifaces: Any) -> Any:
        result = super()._calculate_remove_ports(old_nets, new_nets, ifaces)
        # Heat has cut both lists down to the entries that change, and has noted each old one's port.
        in_the_way = []
        with LOG.guard(self):
            own = database.port_ids(self.data().get(database.INTERNAL_PORTS.key))
            wanted = _pinned(new_nets or ())
            in_the_way = [net["port"] for net in old_nets or () if net.get("port") in own and _pinned([net]) & wanted]
        for port_id in in_the_way:
            LOG.changed(self, "deletes a port first, since the one that replaces it has the same address")
            self._delete_internal_port(port_id)
        return result


def _pinned(networks: Sequence[Mapping[str, Any]]) -> set[Any]:
    addresses: set[Any] = set()
    for network in networks:
        mac_address = (network.get("port_extra_properties") or {}).get("mac_address")
        if mac_address:
            addresses.add(netaddr.EUI(mac_address))
        if network.get("fixed_ip"):
            addresses.add(netaddr.IPAddress(network["fixed_ip"]))
    return addresses


def _detach(server: resource.Resource, port_id: str) -> None:
    try:
        reply = patience.ask_neutron(server, "show_port", port_id)
    except patience.NoAnswer:
        LOG.unsure(server, "deletes a port that it may still hold")
        return
    if reply and server.resource_id and reply["port"].get("device_id") == server.resource_id:
        attachments.detach(server, server.resource_id, port_id)
        LOG.changed(server, "detached a port of its own before deleting it")


def _deletes_too_soon_or_never() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    server.resource_id = "server"
    server.data_set(database.INTERNAL_PORTS.key, '[{"id": "port"}]')
    server.handle_delete()
    if server.client("neutron").delete_port.called:
        return True
    server.client().servers.delete.side_effect = LookupError  # the mock of the client plugin takes it for a 404
    server.check_delete_complete(server.handle_delete())
    return not server.client("neutron").delete_port.called


FIX = Fix(
    "The ports that Heat makes for a server are deleted after the server has let go of them, and none is left behind.",
    origin=Origin("A server's own ports are deleted while attached", "two changes, in part", first_release="27.0.0"),
    mixins={"OS::Nova::Server": LetsGoFirst},
    requires=[attachments, database],
    needed=_deletes_too_soon_or_never,
    probes="heat_fixes.probes.ports_after_server:PROBES",
)
