# SPDX-License-Identifier: Apache-2.0
"""Let a server give up a group's REPLACE_ALWAYS port for one of its own."""

from typing import Any

from heat_fixes.heatlib import database, groups
from heat_fixes.heatlib.classes import Resource, StackRow
from heat_fixes.heatlib.ports import port_addresses


class GivesUpPorts(Resource):
    """A Nova server that detaches such a port once its `networks` no longer gives it that port."""

    def _calculate_remove_ports(self, old_nets: Any, new_nets: Any, ifaces: Any) -> Any:
        """Heat would let the old port stand for a new entry on its network, and then delete that port."""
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


def is_keepable(resource: Resource, port_id: str) -> bool:
    """Return whether a port is a REPLACE_ALWAYS port under a group."""
    row = database.resource_with_id(resource.root_stack_id, port_id)
    if not (row and groups.always_replaced(database.properties_of(row))):
        return False
    stack_row = StackRow.get_by_id(resource.context, row.stack_id)
    return groups.under_group(resource.context, stack_row)
