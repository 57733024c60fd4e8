# SPDX-License-Identifier: Apache-2.0
"""A plain member can delete a port that a server of the same top stack holds.

Symptom: "rule:delete_port is disallowed by policy", when a stack drops a port before its server has let go of it.
Cause: Neutron 29 lets only Nova and admins delete a port that a server holds, and Heat does not detach it first.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable

from heat.engine import resource
from neutronclient.common import exceptions as neutron_exceptions

from heat_fixes import DataKey, Fix, FixLog, Origin
from heat_fixes.helpers import attachments, database, lookups, saved_ports, succession

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

LOG = FixLog("delete_attached_ports")
INSTANCE_PORT = DataKey("port_id", "heat.engine.resources.aws.ec2.instance:Instance._port_data_delete")
DETACHED = "heat_fixes_detached_for_deletion"  # in the data of the resource that is deleted next


class DetachesItself(resource.Resource):
    """A resource that is a port."""

    def handle_delete(self) -> Any:
        return _delete(self, self.resource_id, super().handle_delete)

    def needs_replace_failed(self) -> bool:
        """If the deletion failed and the port is wanted back, only a new ID makes its server attach it again."""
        return DETACHED in self.data() or super().needs_replace_failed()


class DetachesInternalPorts(resource.Resource):
    """A server, for which Heat makes a port when its network has a subnet or extra properties."""

    def _delete_internal_port(self, port_id: str) -> None:
        _delete(self, port_id, functools.partial(super()._delete_internal_port, port_id))


class DetachesSubnetPort(resource.Resource):
    """An EC2 instance, for which Heat makes a port when it has a SubnetId."""

    def _port_data_delete(self) -> None:
        _delete(self, self.data().get(INSTANCE_PORT.key), super()._port_data_delete)


def _delete(owner: Resource, port_id: str, delete: Callable[[], Any]) -> Any:
    """Neutron's refusal comes first, so a cloud that allows the deletion sees no other call."""
    try:
        return delete()
    except neutron_exceptions.Forbidden:
        if not _free(owner, port_id):
            raise
    return delete()


def _free(owner: Resource, port_id: str) -> bool:
    """Return whether a server was what stood in the way, and no longer does."""
    port = lookups.port(owner, port_id)
    if port is None or not port["device_owner"]:
        return True  # the server has let go since
    if not saved_ports.is_on_a_server(port):
        return False
    if not _is_the_stacks_own(owner, port["device_id"]):
        LOG.declined(owner, "the server that has its port is not this stack's own")
        return False
    if attachments.is_locked(owner, port["device_id"]):
        LOG.declined(owner, "the server that has its port is locked")
        return False
    owner.data_set(DETACHED, "true")
    attachments.free_for_deletion(owner, port["device_id"], port_id)
    LOG.changed(owner, "took a port from its server in order to delete it")
    return True


def _is_the_stacks_own(owner: Resource, server_id: str) -> bool:
    if server_id == owner.resource_id:
        return True
    row = database.resource_with_id(owner.root_stack_id, server_id)
    return row is not None and succession.is_deleted_with_its_stack(owner.context, row)


# Whether it is needed depends on Neutron's policy, so it acts only on a refusal.
FIX = Fix(
    "A plain member can delete a port that a server of the same top stack holds.",
    origin=Origin("Neutron 29 lets no member delete an attached port"),
    mixins={
        "OS::Neutron::Port": DetachesItself,
        "AWS::EC2::NetworkInterface": DetachesItself,
        "OS::Nova::Server": DetachesInternalPorts,
        "AWS::EC2::Instance": DetachesSubnetPort,
    },
    requires=[saved_ports, INSTANCE_PORT],
    probes="heat_fixes.probes.delete_attached_ports:PROBES",
)
