# SPDX-License-Identifier: Apache-2.0
"""Whether a port's floating IPs will follow it to its successor, and whether those of a kept port still lead there."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping, Sequence

from heat.engine import resource

from heat_fixes import FixLog, passive, stock
from heat_fixes.fixes.keep_group_ports import takeover
from heat_fixes.helpers import associations, failures, groups, lookups

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port, Properties, Resource, ResourceDefinition

LOG = FixLog("keep_group_ports")
REQUIRES = ["heat.engine.resource:Resource._stored_properties_data", associations, failures, takeover]


class FollowsKeptPort(resource.Resource):
    """A resource that puts a floating IP on a port. On stock Heat, the port's new ID would make it do so again."""

    _astray: Sequence[associations.Link] = ()  # from _needs_update, for handle_update

    @passive
    def _needs_update(
        self,
        after: ResourceDefinition,
        before: ResourceDefinition,
        after_props: Properties,
        before_props: Properties,
        *args: Any,
        **kwargs: Any,
    ) -> bool:
        differs = super()._needs_update(after, before, after_props, before_props, *args, **kwargs)
        if not failures.is_at_rest(self):
            return differs
        with failures.failing_the_update(LOG, self):
            links = _links_to_kept_ports(self, before_props, after_props)
            live = {link: lookups.floating_ips(self, id=link.floating_ip) for link in links}
        if any(link.floating_ip == self.resource_id and not live[link] for link in links):
            raise resource.UpdateReplace(self.name)
        self._astray = [link for link in links if link.target not in [each["port_id"] for each in live[link]]]
        return differs or bool(self._astray)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        for link in self._astray:
            associations.repair(self, link)
            LOG.changed(self, "put its floating IP on its kept port again")
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


def moved_by_heat(port: Port) -> list[str]:
    """Return the floating IPs of a port under a group, if Heat will move all of them."""
    if port.resource_id is None or not groups.under_group(port.context, port.stack):
        return []
    found = lookups.floating_ips(port, port_id=port.resource_id)
    return [each["id"] for each in found] if all(_follows(port, each) for each in found) else []


def _follows(port: Port, floating_ip: Mapping[str, Any]) -> bool:
    """Return whether a resource of the tree is what put a floating IP on a port."""
    spellings = [port.resource_id]
    if port._stored_properties_data.get(port.NAME):
        spellings.append(port._stored_properties_data[port.NAME])
    claimants = associations.claimants(port.root_stack_id, floating_ip, spellings)
    return bool(claimants) or associations.was_attempted(port, floating_ip["id"], port.resource_id)


def _links_to_kept_ports(owner: Resource, before: Properties, after: Properties) -> list[associations.Link]:
    """Return the floating IPs that are to stay on a port of the kind that this fix keeps."""
    own_id = owner.resource_id if stock.type_of(type(owner)) == "OS::Neutron::FloatingIP" else None
    # The stored values cost no lookup, and most resources have no link.
    if not (owner.resource_id and any(associations.links(owner._stored_properties_data or {}, own_id))):
        return []
    links = [link for link in associations.links(before, own_id) if takeover.is_keepable(owner, link.target)]
    return [link for link in links if link in associations.links(after, own_id)]
