# SPDX-License-Identifier: Apache-2.0
"""Nothing clears a floating IP that is no longer its own.

Symptom: an update completes, and a floating IP leads nowhere.
Cause: the deletion of the old association clears the floating IP, wherever that leads by then.

After a failure, the next update compares an association with the cloud.
"""

from __future__ import annotations

from typing import Any, Mapping

from oslo_utils import netutils

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.fixes.network.own_associations import releasing
from heat_fixes.heatlib import failures, journal, stock, upkeep
from heat_fixes.heatlib.classes import Resource, ResourceDefinition
from heat_fixes.heatlib.ports import associations, lookups, ownership
from heat_fixes.heatlib.ports.associations import Link


@failures.repairs(journal.LINKS)
class Association(failures.Repairable):
    """A floating IP's association, of Neutron, Nova or EC2."""

    properties: Any

    def needs_replace_failed(self) -> bool:
        """A successor could not have another floating IP on the same address, while this one has yet to be deleted."""
        return not self.resource_id

    def handle_create(self) -> None:
        for link in associations.links(self.properties):
            if not releasing.was_made_by_hand(self, link):
                journal.LINKS.record(self, link)
        if stock.type_of(type(self)) == "OS::Neutron::FloatingIPAssociation" and _is_in_place(self):
            self.resource_id_set(self.id)
        else:
            super().handle_create()
        journal.LINKS.clear(self)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        after = json_snippet.properties(self.properties_schema, self.context)
        wanted = list(associations.links(after))
        unwanted = [link for link in _own_links(self) if link.floating_ip not in [each.floating_ip for each in wanted]]
        if prop_diff:
            for link in wanted:
                journal.LINKS.record(self, link)
        if not (unwanted or self._needs_repair):
            return super().handle_update(json_snippet, tmpl_diff, prop_diff)
        for link in unwanted:
            releasing.release(self, link.floating_ip, [link.target])
        # Heat's update would clear the old floating IP without looking, and sends only what differs.
        before, self.properties = self.properties, after
        try:
            return super().handle_create()
        finally:
            self.properties = before

    def handle_delete(self) -> None:
        for link in _own_links(self):
            releasing.release(self, link.floating_ip, [link.target])


@failures.repairs(journal.LINKS, journal.PROPERTIES)
class OwnPort(failures.Repairable):
    """OS::Neutron::FloatingIP, which can name its port itself."""

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        after = json_snippet.properties(self.properties_schema, self.context)
        changes = failures.with_unfinished_changes(self, json_snippet, prop_diff, lambda: _live(self))
        if self._needs_repair and after[self.PORT_ID]:
            changes.update({key: after[key] for key in (self.PORT_ID, self.FIXED_IP_ADDRESS)})
        elif self.PORT_ID not in changes and not journal.PROPERTIES.of(self):  # release 1.2.0 noted only the port
            for link in map(Link._make, journal.LINKS.items(self)):
                releasing.release(self, link.floating_ip, [link.target])
        if prop_diff:
            journal.LINKS.record(self, Link(self.resource_id, after[self.PORT_ID]))
        return super().handle_update(json_snippet, tmpl_diff, changes)


@failures.repairs(journal.LINKS)
class Inline(failures.Repairable):
    """A server with `floating_ip` in its `networks`."""

    def _floating_ip_neutron_associate(self, floating_ip: str, floating_ip_data: Mapping[str, Any]) -> None:
        if self.action == self.UPDATE:
            journal.LINKS.record(self, Link(floating_ip, floating_ip_data["port_id"]))
        super()._floating_ip_neutron_associate(floating_ip, floating_ip_data)

    def _floating_ip_disassociate(self, floating_ip: str) -> None:
        targets = [self.resource_id, *ownership.internal_ports(self)]
        targets += [entry.get(self.NETWORK_PORT) for entry in self.properties[self.NETWORKS] or ()]
        targets += [Link(*each).target for each in journal.LINKS.items(self)]
        releasing.release(self, floating_ip, targets)


def _live(floating_ip: Resource) -> Mapping[str, Any]:
    return next(iter(lookups.floating_ips(floating_ip, id=floating_ip.resource_id)), {})


def _is_in_place(association: Resource) -> bool:
    """On OVN, each update of a floating IP interrupts its traffic, even one that changes nothing."""
    for link in associations.links(association.properties):
        for live in lookups.floating_ips(association, id=link.floating_ip, port_id=link.target):
            return bool(live["fixed_ip_address"] == (link.fixed_address or _only_address(association, link.target)))
    return False


def _only_address(association: Resource, port_id: str) -> str | None:
    """Of several addresses, Neutron chooses."""
    addresses = [each["ip_address"] for port in lookups.ports(association, id=port_id) for each in port["fixed_ips"]]
    ipv4 = list(filter(netutils.is_valid_ipv4, addresses))
    return ipv4[0] if len(ipv4) == 1 else None


def _own_links(association: Resource) -> list[Link]:
    """Return what an association has made, or may have."""
    made = list(associations.links(association.properties)) if association.resource_id else []
    return list(dict.fromkeys([*made, *(Link(*each) for each in journal.LINKS.items(association))]))


def _clears_without_looking() -> bool:
    association = stand_ins.resource("OS::Neutron::FloatingIPAssociation", floatingip_id="ip", port_id="port")
    association.resource_id = "1"
    association.handle_delete()
    return association.client().update_floatingip.called


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("An old association clears the floating IP that its successor has taken"),
    mixins={
        "OS::Neutron::FloatingIP": OwnPort,
        "OS::Neutron::FloatingIPAssociation": Association,
        "OS::Nova::FloatingIPAssociation": Association,
        "AWS::EC2::EIPAssociation": Association,
        "OS::Nova::Server": Inline,
    },
    wrappers=upkeep.WRAPPERS,
    needed=_clears_without_looking,
    # It notes an association before the floating IP is moved.
    runs_before=["pass_on_addresses"],
    changes=[
        "Deleting an association does not clear a floating IP that is no longer its own.",
    ],
)
