"""Whether a port's floating IPs will follow it to its successor."""

from __future__ import annotations

from typing import Any

from heat_fixes.helpers import database, groups, patience, references


def moved_by_heat(port: Any) -> list[str]:
    """Return the floating IPs of a port under a group, if Heat will move all of them."""
    if port.resource_id is None or not groups.under_group(port.context, port.stack):
        return []
    reply = patience.ask_neutron(port, "list_floatingips", port_id=port.resource_id)
    found = [each["id"] for each in reply["floatingips"]]
    return found if all(_follows(port, each) for each in found) else []


def _follows(port: Any, floating_ip: str) -> bool:
    """Return whether a resource of the tree is what put a floating IP on a port."""
    spellings = {port.resource_id, port._stored_properties_data.get(port.NAME)} - {None}
    own = database.resource_with_id(port.root_stack_id, floating_ip)
    if own and database.properties_of(own).get("port_id") in spellings:
        return True
    for row in database.possible_users(port.root_stack_id, floating_ip):
        stored = database.properties_of(row)
        links = [(stored.get("floatingip_id"), stored.get("port_id"))]
        links += [(each.get("floating_ip"), each.get("port")) for each in references.values_at(stored, "networks", "*")]
        if any(link == (floating_ip, spelling) for link in links for spelling in spellings):
            return True
    return False
