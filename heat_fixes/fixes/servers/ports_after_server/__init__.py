# SPDX-License-Identifier: Apache-2.0
"""The ports that Heat makes for a server are deleted after the server has let go of them, and none is left behind.

Symptoms: a member cannot delete a server that has `subnet`, or drop such an entry. On Heat 27, a server that is already
gone leaves its ports, and an entry with `fixed_ip` cannot change.
Causes: Heat 18 to 26 delete the port first. Heat 27 skips it for a missing server, and makes the new port first.

After a failed update, the next one compares the server's `networks` with its ports.
"""

from __future__ import annotations

import contextlib
import copy
from typing import Any

from heat.common import exception

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.fixes.servers.ports_after_server import comparison, pinned
from heat_fixes.heatlib import database, failures, gate, journal, upkeep, verdicts
from heat_fixes.heatlib.classes import ResourceDefinition
from heat_fixes.heatlib.ports import lookups

LOG = FixLog("ports_after_server")


@failures.repairs(journal.NETWORKS, journal.FREED_PORTS)
class DeletesPortsLast(failures.Repairable):
    """A server that is deleted, or detached, before each port of its own."""

    # Set during `_delete` alone. Heat also deletes the ports of a broken server that it replaces, and that cannot wait.
    _ports_must_wait = False
    _wanted: Any = None  # the new `networks` of a repair, from calculate_networks, for check_update_complete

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
        for port in self._data_get_ports() if is_gone else ():
            gate.delete_internal_port(verdicts.on_its_own(self), port["id"])
        return is_gone

    def _delete_internal_port(self, port_id: str) -> None:
        port = lookups.port(self, port_id)
        if port and self.resource_id and port.get("device_id") == self.resource_id:
            with contextlib.suppress(exception.InterfaceDetachFailed):  # Neutron decides, as on stock Heat
                if gate.detach_port(verdicts.on_its_own(self), self.resource_id, port_id):
                    LOG.changed(self, "detached a port of its own before deleting it")
        super()._delete_internal_port(port_id)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        if journal.NETWORKS.of(self) or self._failed_action == self.UPDATE:
            prop_diff[self.NETWORKS] = json_snippet.properties(self.properties_schema, self.context)[self.NETWORKS]
        with pinned.given_back_on_failure(self):
            return super().handle_update(json_snippet, tmpl_diff, prop_diff)

    def calculate_networks(self, old_nets: Any, new_nets: Any, ifaces: Any, *args: Any, **kwargs: Any) -> Any:
        had = [each.port_id for each in ifaces or ()]
        if self._needs_repair:
            self._wanted = copy.deepcopy(new_nets or [])
            old_nets, ifaces = comparison.as_in_the_cloud(self, old_nets, ifaces)
        # Heat changes both lists as it goes.
        is_unchanged = old_nets == new_nets
        journal.NETWORKS.record(self, new_nets, had)
        if self._needs_repair and is_unchanged:
            return [], []
        return super().calculate_networks(old_nets, new_nets, ifaces, *args, **kwargs)

    def _calculate_remove_ports(self, old_nets: Any, new_nets: Any, ifaces: Any) -> Any:
        result = super()._calculate_remove_ports(old_nets, new_nets, ifaces)
        # Heat has cut both lists down to the entries that change, and has noted each old one's port.
        pinned.free(self, old_nets or (), new_nets or ())
        return result

    def check_update_complete(self, *args: Any) -> bool:
        with pinned.given_back_on_failure(self):
            is_complete = super().check_update_complete(*args)
        if is_complete and self._wanted is not None:
            comparison.repair_floating_ips(self, self._wanted)
        return is_complete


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
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A server's own ports are deleted while attached", "two changes, in part", first_release="27.0.0"),
    mixins={"OS::Nova::Server": DeletesPortsLast},
    wrappers=upkeep.WRAPPERS,
    needed=_deletes_too_soon_or_never,
    changes=[
        "A port that Heat made for a server is deleted only once it is detached.",
    ],
)
