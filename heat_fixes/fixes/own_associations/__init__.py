# SPDX-License-Identifier: Apache-2.0
"""Nothing clears a floating IP that is no longer its own.

Symptom: an update completes, and a floating IP leads nowhere.
Cause: the deletion of the old association clears the floating IP, wherever that leads by then.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable, Mapping

from heat.engine import resource
from neutronclient.common import exceptions as neutron_exceptions

from heat_fixes import Fix, FixLog, Origin, stand_ins
from heat_fixes.helpers import associations, database

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, ResourceDefinition

LOG = FixLog("own_associations")
PRECONDITION_FAILED = 412


class OnAPort(resource.Resource):
    """OS::Neutron::FloatingIPAssociation."""

    properties: Any

    def needs_replace_failed(self) -> bool:
        """Heat would ask Neutron to show an association, and fail each later update with a TypeError."""
        return True

    def handle_delete(self) -> None:
        if self.resource_id:
            _release(self, self.properties[self.FLOATINGIP_ID], [self.properties[self.PORT_ID]], super().handle_delete)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        if self.FLOATINGIP_ID not in prop_diff:
            return super().handle_update(json_snippet, tmpl_diff, prop_diff)
        self.handle_delete()
        # Heat would clear the old floating IP again, so it is shown one that stays the same.
        before, self.properties = self.properties, json_snippet.properties(self.properties_schema, self.context)
        try:
            return super().handle_update(json_snippet, tmpl_diff, {self.PORT_ID: self.properties[self.PORT_ID]})
        finally:
            self.properties = before


class OnAServer(resource.Resource):
    """OS::Nova::FloatingIPAssociation, whose update calls this too."""

    def handle_delete(self) -> None:
        if self.resource_id:
            _release(self, self.properties[self.FLOATING_IP], [self.properties[self.SERVER]], super().handle_delete)


class OnAnInstance(resource.Resource):
    """AWS::EC2::EIPAssociation."""

    def handle_delete(self) -> None:
        if self.resource_id:
            _release_elastic(self, super().handle_delete)

    def _floatingIp_detach(self) -> None:
        _release_elastic(self, super()._floatingIp_detach)


class Inline(resource.Resource):
    """A server with `floating_ip` in its `networks`."""

    def _floating_ip_disassociate(self, floating_ip: str) -> None:
        targets = [self.resource_id, *database.port_ids(self.data().get(database.INTERNAL_PORTS.key))]
        for network in self.properties[self.NETWORKS] or ():
            targets.append(network.get(self.NETWORK_PORT))
        _release(self, floating_ip, targets, functools.partial(super()._floating_ip_disassociate, floating_ip))


def _release_elastic(association: Resource, as_stock: Callable[[], None]) -> None:
    properties = association.properties
    targets = [properties[association.NETWORK_INTERFACE_ID] or properties[association.INSTANCE_ID]]
    _release(association, properties[association.ALLOCATION_ID] or properties[association.EIP], targets, as_stock)


def _release(owner: Resource, floating_ip: str, targets: list[str], as_stock: Callable[[], None]) -> None:
    """Clear a floating IP, given by its ID or address, if it leads to one of some ports or servers."""
    if not floating_ip:  # an empty filter would list them all
        return as_stock()
    neutron = owner.client("neutron")
    key = "floating_ip_address" if "." in floating_ip else "id"
    for live in neutron.list_floatingips(**{key: floating_ip})["floatingips"]:
        if not live["port_id"]:
            continue
        spellings = [live["port_id"]]
        for port in neutron.list_ports(id=live["port_id"])["ports"]:
            spellings += filter(None, [port["device_id"], port["name"]])
        if set(spellings).isdisjoint(targets) or _has_other_claimant(owner, live["id"], spellings):
            LOG.changed(owner, "leaves a floating IP that is no longer its own")
        elif not _clear_unless_changed(owner, live):
            _release(owner, floating_ip, targets, as_stock)
        elif _has_other_claimant(owner, live["id"], spellings):  # it came meanwhile, and may have found nothing to do
            as_before = {key: live[key] for key in ("port_id", "fixed_ip_address")}
            neutron.update_floatingip(live["id"], {"floatingip": as_before})


def _has_other_claimant(owner: Resource, floating_ip: str, spellings: list[str]) -> bool:
    """One example is the same association under a new name."""
    with LOG.guard(owner):
        rows = associations.claimants(owner.root_stack_id, floating_ip, spellings)
        return any(row.id != owner.id and row.action != "DELETE" for row in rows)
    return False


def _clear_unless_changed(owner: Resource, live: Mapping[str, Any]) -> bool:
    """Two associations that swap their floating IPs run at the same moment."""
    cleared = {"floatingip": {"port_id": None}}
    try:
        with owner.client_plugin("neutron").ignore_not_found:
            owner.client("neutron").update_floatingip(live["id"], cleared, revision_number=live.get("revision_number"))
    except neutron_exceptions.NeutronClientException as refusal:
        if refusal.status_code != PRECONDITION_FAILED:
            raise
        return False
    return True


def _clears_without_looking() -> bool:
    association = stand_ins.resource("OS::Neutron::FloatingIPAssociation", floatingip_id="ip", port_id="port")
    association.resource_id = "1"
    association.handle_delete()
    return association.client().update_floatingip.called


FIX = Fix(
    "Nothing clears a floating IP that is no longer its own.",
    origin=Origin("An old association clears the floating IP that its successor has taken"),
    mixins={
        "OS::Neutron::FloatingIPAssociation": OnAPort,
        "OS::Nova::FloatingIPAssociation": OnAServer,
        "AWS::EC2::EIPAssociation": OnAnInstance,
        "OS::Nova::Server": Inline,
    },
    requires=[
        "heat.engine.clients.os.neutron:nc.Client.list_floatingips",
        "heat.engine.clients.os.neutron:nc.Client.list_ports",
        "heat.engine.clients.os.neutron:nc.Client.update_floatingip",
        associations,
    ],
    needed=_clears_without_looking,
    probes="heat_fixes.probes.own_associations:PROBES",
)
