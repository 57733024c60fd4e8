# SPDX-License-Identifier: Apache-2.0
"""A plain member can delete a port of their stack that a server holds.

Symptom: "rule:delete_port is disallowed by policy", when a stack drops a port before its server has let go of it.
Cause: Neutron 29 lets only Nova and admins delete a port that a server holds, and Heat does not detach it first.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable

from heat.engine import resource
from neutronclient.common import exceptions as neutron_exceptions

from heat_fixes import DataKey, Fix, FixLog, Origin
from heat_fixes.helpers import attachments, patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

LOG = FixLog("delete_attached_ports")
INSTANCE_PORT = DataKey("port_id", "heat.engine.resources.aws.ec2.instance:Instance._port_data_delete")


class DetachesItself(resource.Resource):
    """A resource that is a port."""

    def handle_delete(self) -> Any:
        return _delete(self, self.resource_id, super().handle_delete)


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
        is_free = False
        with LOG.guard(owner):
            is_free = _free(owner, port_id)
        if not is_free:
            raise
    return delete()


def _free(owner: Resource, port_id: str) -> bool:
    """Return whether a server was what stood in the way, and no longer does."""
    reply = patience.ask_neutron(owner, "show_port", port_id)
    if reply is None or not reply["port"]["device_owner"]:
        return True  # the server has let go since
    if not reply["port"]["device_owner"].startswith("compute:"):
        return False
    attachments.free_for_deletion(owner, reply["port"]["device_id"], port_id)
    LOG.changed(owner, "took a port from its server in order to delete it")
    return True


# Whether it is needed depends on Neutron's policy, so it acts only on a refusal.
FIX = Fix(
    "A plain member can delete a port of their stack that a server holds.",
    origin=Origin("Neutron 29 lets no member delete an attached port"),
    mixins={
        "OS::Neutron::Port": DetachesItself,
        "AWS::EC2::NetworkInterface": DetachesItself,
        "OS::Nova::Server": DetachesInternalPorts,
        "AWS::EC2::Instance": DetachesSubnetPort,
    },
    requires=[attachments, INSTANCE_PORT],
    probes="heat_fixes.probes.delete_attached_ports:PROBES",
)
