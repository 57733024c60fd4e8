# SPDX-License-Identifier: Apache-2.0
"""Keep floating IPs on a kept port, and let them move when a port is replaced."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from heat_fixes import FixLog, passive
from heat_fixes.fixes.groups.keep_group_ports import servers
from heat_fixes.heatlib import failures, groups, stock
from heat_fixes.heatlib.classes import Port, Properties, Resource, ResourceDefinition, UpdateReplace
from heat_fixes.heatlib.ports import associations, lookups

LOG = FixLog("keep_group_ports")
REQUIRES = ["heat.engine.resource:Resource._stored_properties_data"]


class FollowsKeptPort(Resource):
    """A resource that puts a floating IP on a port. On stock Heat, the port's new ID would make it do so again."""

    _broken_links: Sequence[associations.Link] = ()  # from _needs_update, for handle_update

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
        if not failures.is_idle(self):
            return differs
        with failures.failing_the_update(LOG, self):
            links = _links_to_kept_ports(self, before_props, after_props)
            live = {link: lookups.floating_ips(self, id=link.floating_ip) for link in links}
        if any(link.floating_ip == self.resource_id and not live[link] for link in links):
            raise UpdateReplace(self.name)
        self._broken_links = [link for link in links if link.target not in [each["port_id"] for each in live[link]]]
        return differs or bool(self._broken_links)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        for link in self._broken_links:
            associations.repair(self, link)
            LOG.changed(self, "put its floating IP on its kept port again")
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


def are_moved_by_heat(port: Port) -> bool:
    """Return whether a port under a group has floating IPs, and Heat will move all of them to its successor."""
    if port.resource_id is None or not groups.under_group(port.context, port.stack):
        return False
    found = lookups.floating_ips(port, port_id=port.resource_id)
    return bool(found) and all(_is_managed(port, each) for each in found)


def _is_managed(port: Port, floating_ip: Mapping[str, Any]) -> bool:
    """Return whether a resource of the same top stack has put a floating IP on a port."""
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
    links = [link for link in associations.links(before, own_id) if servers.is_keepable(owner, link.target)]
    return [link for link in links if link in associations.links(after, own_id)]
