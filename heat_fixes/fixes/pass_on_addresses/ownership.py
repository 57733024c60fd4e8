# SPDX-License-Identifier: Apache-2.0
"""Find the resource that owns a port, and the one that holds it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping

from heat_fixes.helpers import database, port_addresses, references, saved_ports

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Row

REQUIRES = [database, saved_ports]


def owners(root_stack_id: str, port: Mapping[str, Any]) -> list[Row]:
    """Return the rows whose deletion takes a port along."""
    own = database.resource_with_id(root_stack_id, port["id"])
    if own:
        return [own]
    made_by_heat = database.servers_given(root_stack_id, port["id"], database.INTERNAL_PORTS)
    return made_by_heat or [row for row in holders(root_stack_id, port) if _had_nova_make(row, port)]


def holders(root_stack_id: str, port: Mapping[str, Any]) -> list[Row]:
    """Return the row of the server that has a port, if it is in the tree."""
    row = saved_ports.is_on_a_server(port) and database.resource_with_id(root_stack_id, port["device_id"])
    return [row] if row else []


def _had_nova_make(server: Row, port: Mapping[str, Any]) -> bool:
    """Only the address tells such a port from one that somebody attached by hand."""
    for address in references.values_at(database.properties_of(server), "networks", "*", "fixed_ip"):
        if address and port_addresses.has_requested(port["fixed_ips"], [{"ip_address": address}]):
            return True
    return False
