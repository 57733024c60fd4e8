# SPDX-License-Identifier: Apache-2.0
"""Find the resource that owns a port, and the one that holds it."""

from __future__ import annotations

from typing import Any, Mapping

from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.ports import port_addresses
from heat_fixes.heatlib.templates import references


def owners(root_stack_id: str, port: Mapping[str, Any]) -> list[Row]:
    """Return the rows whose deletion takes a port along."""
    own = database.resource_with_id(root_stack_id, port["id"])
    if own:
        return [own]
    made_by_heat = database.servers_given(root_stack_id, port["id"], database.INTERNAL_PORTS)
    return made_by_heat or [row for row in holders(root_stack_id, port) if _had_nova_make(row, port)]


def holders(root_stack_id: str, port: Mapping[str, Any]) -> list[Row]:
    """Return the row of the server that has a port, if it is of the same top stack."""
    row = is_on_a_server(port) and database.resource_with_id(root_stack_id, port["device_id"])
    return [row] if row else []


def _had_nova_make(server: Row, port: Mapping[str, Any]) -> bool:
    """Return whether Nova made a port for a `fixed_ip`. Only the address tells it from one attached by hand."""
    for address in references.values_at(database.properties_of(server), "networks", "*", "fixed_ip"):
        if address and port_addresses.has_requested(port["fixed_ips"], [{"ip_address": address}]):
            return True
    return False


def internal_ports(server: Resource) -> set[str]:
    """Return the IDs of the ports that Heat has made for a server."""
    return database.port_ids(server.data().get(database.INTERNAL_PORTS.key))


def is_on_a_server(port: Mapping[str, Any]) -> bool:
    return bool(port["device_id"] and port["device_owner"].startswith("compute:"))
