# SPDX-License-Identifier: Apache-2.0
"""Whether a port's floating IPs will follow it to its successor."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heat_fixes.helpers import associations, groups, patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port

REQUIRES = [
    "heat.engine.clients.os.neutron:nc.Client.list_floatingips",
    "heat.engine.resource:Resource._stored_properties_data",
    associations,
]


def moved_by_heat(port: Port) -> list[str]:
    """Return the floating IPs of a port under a group, if Heat will move all of them."""
    if port.resource_id is None or not groups.under_group(port.context, port.stack):
        return []
    reply = patience.ask_neutron(port, "list_floatingips", port_id=port.resource_id)
    found = [each["id"] for each in reply["floatingips"]]
    return found if all(_follows(port, each) for each in found) else []


def _follows(port: Port, floating_ip: str) -> bool:
    """Return whether a resource of the tree is what put a floating IP on a port."""
    spellings = [port.resource_id]
    if port._stored_properties_data.get(port.NAME):
        spellings.append(port._stored_properties_data[port.NAME])
    return bool(associations.claimants(port.root_stack_id, floating_ip, spellings))
