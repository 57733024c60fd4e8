# SPDX-License-Identifier: Apache-2.0
"""Move a kept port between the servers of one top stack. On stock Heat, each would get a new port."""

from typing import Any, Mapping

from heat_fixes import FixLog
from heat_fixes.fixes.groups.keep_group_ports import planned_change
from heat_fixes.heatlib import database, groups, stock
from heat_fixes.heatlib.classes import Resource, ResourceDefinition, Row, StackRow
from heat_fixes.heatlib.ports import attachments, given_ports, lookups, port_addresses

LOG = FixLog("keep_group_ports")


class TakesOverPorts(Resource):
    """A server may be given a kept port while another, which is to go or to give it up, still holds it."""

    def handle_create(self) -> Any:
        _take_over(self, self.properties)
        return super().handle_create()

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        _take_over(self, prop_diff)
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


class GivesUpPorts(TakesOverPorts):
    """A Nova server that detaches a kept port once its `networks` no longer gives it that port."""

    def _calculate_remove_ports(self, old_nets: Any, new_nets: Any, ifaces: Any) -> Any:
        """Heat would let the old port stand for a new entry on its network, and another server may then take it."""
        for entry in old_nets or ():
            attached = [each for each in ifaces if each.port_id == entry.get("port")]
            if attached and _is_given_up(self, attached[0], new_nets):
                entry.update(network=None, subnet=None)
                ifaces = [each for each in ifaces if each not in attached]
        return super()._calculate_remove_ports(old_nets, new_nets, ifaces)


def _is_given_up(server: Resource, interface: Any, new_nets: Any) -> bool:
    for entry in new_nets:
        pinned = [{"ip_address": entry.get("fixed_ip")}]
        has_its_address = entry.get("fixed_ip") and port_addresses.has_requested(interface.fixed_ips, pinned)
        if entry.get("port") == interface.port_id or has_its_address:
            return False
    return any(not entry.get("port") for entry in new_nets) and is_keepable(server, interface.port_id)


def _take_over(server: Resource, properties: Mapping[str, Any]) -> None:
    for port_id in sorted(given_ports.ports_in(properties, stock.type_of(type(server)))):
        if not is_keepable(server, port_id):
            continue
        device_id = lookups.device_of(server, port_id)
        if not device_id:
            continue
        holder = database.resource_with_id(server.root_stack_id, device_id)
        if holder is None or holder.id == server.id or _still_wants_it(holder, server):
            continue
        if attachments.detach(server, device_id, port_id, may_be_under_way=True):
            LOG.changed(server, f"takes over the port of {holder.name}")
        else:
            LOG.declined(server, f"Nova does not detach the port of {holder.name}")


def _still_wants_it(holder: Row, server: Resource) -> bool:
    change = planned_change.PlannedChange(server, holder)
    return not change.leaves and bool(change.new_ports & change.ports_of(server.name))


def is_keepable(resource: Resource, port_id: str) -> bool:
    """Return whether a port is a REPLACE_ALWAYS port under a group."""
    row = database.resource_with_id(resource.root_stack_id, port_id)
    if not (row and groups.always_replaced(database.properties_of(row))):
        return False
    stack_row = StackRow.get_by_id(resource.context, row.stack_id)
    return groups.under_group(resource.context, stack_row)
