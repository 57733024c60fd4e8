# SPDX-License-Identifier: Apache-2.0
"""A plain member can delete a port that a server of the same top stack holds.

Symptom: "rule:delete_port is disallowed by policy", when a stack drops a port before its server has let go of it.
Cause: Neutron 29 lets only Nova and admins delete a port that a server holds, and Heat does not detach it first.
"""

import functools
from typing import Any, Callable, Mapping

from neutronclient.common import exceptions as neutron_errors

from heat_fixes import DataKey, Effect, Fix, FixLog, Origin
from heat_fixes.heatlib import database, failures, gate, journal, removal, rows, upkeep, verdicts
from heat_fixes.heatlib.classes import Resource, ResourceDefinition, Row
from heat_fixes.heatlib.ports import attachments, lookups, ownership, port_addresses

LOG = FixLog("delete_attached_ports")
INSTANCE_PORT = DataKey("port_id", "heat.engine.resources.aws.ec2.instance:Instance._port_data_delete")


@failures.repairs(journal.DETACHED_PORT)
class DetachesItself(failures.Repairable):
    """A resource that is a port."""

    def handle_delete(self) -> Any:
        return _delete(self, self.resource_id, super().handle_delete)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        """If the deletion failed and the port is wanted back, its server sees no change, and would not attach it."""
        for server_id in journal.DETACHED_PORT.items(self):
            attachments.wait_to_give_back(LOG, self, server_id)
            row, port = database.resource_with_id(self.root_stack_id, server_id), lookups.port(self, self.resource_id)
            if row and not rows.is_going(row.id) and port and not port["device_id"]:
                attachments.attach(self, server_id, self.resource_id)
                LOG.changed(self, f"is attached to {row.name} again")
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


class DetachesInternalPorts(Resource):
    """A server, for which Heat makes a port when its network has a subnet or extra properties."""

    def _delete_internal_port(self, port_id: str) -> None:
        _delete(self, port_id, functools.partial(super()._delete_internal_port, port_id))


class DetachesSubnetPort(Resource):
    """An EC2 instance, for which Heat makes a port when it has a SubnetId."""

    def _port_data_delete(self) -> None:
        _delete(self, self.data().get(INSTANCE_PORT.key), super()._port_data_delete)


def _delete(owner: Resource, port_id: str, delete: Callable[[], Any]) -> Any:
    """Neutron's refusal comes first, so a cloud that allows the deletion sees no other call."""
    try:
        return delete()
    except neutron_errors.Forbidden:
        if not _free(owner, port_id):
            raise
    return delete()


def _free(owner: Resource, port_id: str) -> bool:
    """Detach a port from its server, if that is allowed. Return whether to try the deletion again."""
    port = lookups.port(owner, port_id)
    if port is None or not port["device_owner"]:
        return True  # the server has detached it since
    if not ownership.is_on_a_server(port):
        return False
    verdict = verdicts.on_its_own(owner)
    if port["device_id"] != owner.resource_id:
        server = database.resource_with_id(owner.root_stack_id, port["device_id"])
        if server is None:
            LOG.declined(owner, "the server that has its port is not this stack's own")
            return False
        verdict = verdicts.on_leaving(owner, server)
        if not verdict.is_allowed:
            LOG.declined(owner, verdict.reason)
            return False
        if _stands_for_a_network(owner, server, port):
            LOG.declined(owner, "its server has no other port for an entry of its networks")
            return False
    if attachments.is_locked(owner, port["device_id"]):
        LOG.declined(owner, "the server that has its port is locked")
        return False
    if port_id == owner.resource_id:
        journal.DETACHED_PORT.record(owner, port["device_id"])
    gate.free_for_deletion(verdict, port["device_id"], port_id)
    LOG.changed(owner, "took a port from its server in order to delete it")
    return True


def _stands_for_a_network(owner: Resource, server: Row, port: Mapping[str, Any]) -> bool:
    """Heat keeps a server's port for an entry that now gives only the network, and would attach no other."""
    entries = database.properties_of(server).get("networks") or []
    if all(entry.get("port") for entry in entries):
        return False
    if removal.is_removed(owner, server):
        return False
    # The port comes last, so it is matched only if no other will do.
    others = [each for each in lookups.ports(owner, device_id=port["device_id"]) if each["id"] != port["id"]]
    matches = port_addresses.match_networks(entries, [*others, port])
    return any(port_id == port["id"] and not entries[place].get("port") for place, port_id in matches.items())


# There is no `needed`: it acts only if Neutron refuses.
FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("Neutron 29 lets no member delete an attached port"),
    mixins={
        "OS::Neutron::Port": DetachesItself,
        "AWS::EC2::NetworkInterface": DetachesItself,
        "OS::Nova::Server": DetachesInternalPorts,
        "AWS::EC2::Instance": DetachesSubnetPort,
    },
    wrappers=upkeep.WRAPPERS,
    requires=[INSTANCE_PORT],
    # It handles Neutron's refusal of their deletions too.
    runs_before=["keep_group_ports", "pass_on_addresses", "ports_after_server"],
)
