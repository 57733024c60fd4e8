# SPDX-License-Identifier: Apache-2.0
"""Which resources of a tree of stacks put a floating IP on a port."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Collection, Iterator, Mapping

from heat_fixes.helpers import database, references

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Row

REQUIRES = [database]
# For each type of association, the property with the floating IP's ID, and one that says where it leads.
LINKS = [
    ("floatingip_id", "port_id"),
    ("floating_ip", "server_id"),
    ("AllocationId", "NetworkInterfaceId"),
    ("AllocationId", "InstanceId"),
]


def claimants(root_stack_id: str, floating_ip: str, spellings: Collection[str]) -> list[Row]:
    """`spellings` are what a template may call the port."""
    found = []
    own = database.resource_with_id(root_stack_id, floating_ip)
    if own and database.properties_of(own).get("port_id") in spellings:
        found.append(own)
    for row in database.possible_users(root_stack_id, floating_ip):
        for linked_ip, target in _links(database.properties_of(row)):
            if linked_ip == floating_ip and target in spellings:
                found.append(row)
    return found


def _links(stored: Mapping[str, Any]) -> Iterator[tuple[Any, Any]]:
    """Yield each floating IP with its target, from the properties of an association or a server."""
    for ip_key, target_key in LINKS:
        yield stored.get(ip_key), stored.get(target_key)
    for network in references.values_at(stored, "networks", "*"):
        yield network.get("floating_ip"), network.get("port")
