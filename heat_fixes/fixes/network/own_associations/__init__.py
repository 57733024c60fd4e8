# SPDX-License-Identifier: Apache-2.0
"""Nothing clears a floating IP that is no longer its own.

Symptom: an update completes, and a floating IP leads nowhere.
Cause: the deletion of the old association clears the floating IP, wherever that leads by then.

After a failure, the next update compares an association with the cloud.
"""

from __future__ import annotations

from typing import Any, Mapping

from heat_fixes import Fix, Origin, stand_ins
from heat_fixes.fixes.network.own_associations import releasing
from heat_fixes.heatlib import failures
from heat_fixes.heatlib.classes import Resource, ResourceDefinition
from heat_fixes.heatlib.ports import associations, ownership
from heat_fixes.heatlib.ports.associations import ATTEMPTS, Link


class Association(failures.Repairable):
    """A floating IP's association, of Neutron, Nova or EC2."""

    properties: Any

    def needs_replace_failed(self) -> bool:
        """A successor could not have another floating IP on the same address, while this one has yet to be deleted."""
        return not self.resource_id

    def handle_create(self) -> Any:
        for link in associations.links(self.properties):
            if not releasing.was_made_by_hand(self, link):
                ATTEMPTS.add(self, link)
        result = super().handle_create()
        ATTEMPTS.clear(self)
        return result

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        after = json_snippet.properties(self.properties_schema, self.context)
        wanted = list(associations.links(after))
        unwanted = [link for link in _own_links(self) if link.floating_ip not in [each.floating_ip for each in wanted]]
        if prop_diff:
            for link in wanted:
                ATTEMPTS.add(self, link)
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


class OwnPort(failures.Repairable):
    """OS::Neutron::FloatingIP, which can name its port itself."""

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        after = json_snippet.properties(self.properties_schema, self.context)
        if ATTEMPTS.of(self) or (self._needs_repair and after[self.PORT_ID]):
            prop_diff.update({key: after[key] for key in (self.PORT_ID, self.FIXED_IP_ADDRESS)})
        if prop_diff:
            ATTEMPTS.add(self, Link(self.resource_id, after[self.PORT_ID]))
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


class Inline(Resource):
    """A server with `floating_ip` in its `networks`."""

    def _floating_ip_disassociate(self, floating_ip: str) -> None:
        entries = list(self.properties[self.NETWORKS] or ())
        for attempt in failures.SERVER_NETWORKS.of(self):
            entries += attempt["networks"] or ()
        targets = [self.resource_id, *ownership.internal_ports(self)]
        targets += [entry.get(self.NETWORK_PORT) for entry in entries]
        releasing.release(self, floating_ip, targets)


def _own_links(association: Resource) -> list[Link]:
    """Return what an association has made, or may have."""
    made = list(associations.links(association.properties)) if association.resource_id else []
    return list(dict.fromkeys([*made, *(Link(*each) for each in ATTEMPTS.of(association))]))


def _clears_without_looking() -> bool:
    association = stand_ins.resource("OS::Neutron::FloatingIPAssociation", floatingip_id="ip", port_id="port")
    association.resource_id = "1"
    association.handle_delete()
    return association.client().update_floatingip.called


FIX = Fix(
    __doc__,
    origin=Origin("An old association clears the floating IP that its successor has taken"),
    mixins={
        "OS::Neutron::FloatingIP": OwnPort,
        "OS::Neutron::FloatingIPAssociation": Association,
        "OS::Nova::FloatingIPAssociation": Association,
        "AWS::EC2::EIPAssociation": Association,
        "OS::Nova::Server": Inline,
    },
    needed=_clears_without_looking,
    # It notes an association before the floating IP is moved.
    runs_before=["pass_on_addresses"],
    changes=[
        "Deleting an association does not clear a floating IP that is no longer its own.",
    ],
)
