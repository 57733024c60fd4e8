# SPDX-License-Identifier: Apache-2.0
"""Find the resources that associate a floating IP with a port, and repair such an association."""

from __future__ import annotations

from typing import Any, Collection, Iterator, Mapping, NamedTuple

from heat_fixes.heatlib import database, journal, retry
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.ports import lookups
from heat_fixes.heatlib.templates import references

REQUIRES = [*retry.neutron_methods("update_floatingip")]
# For each type of association, the property with the floating IP, and one that says where it leads.
LINKS = [
    ("floatingip_id", "port_id"),
    ("floating_ip", "server_id"),
    ("AllocationId", "NetworkInterfaceId"),
    ("AllocationId", "InstanceId"),
    ("EIP", "InstanceId"),
]


class Link(NamedTuple):
    floating_ip: str  # its ID, or for an EIPAssociation perhaps its address
    target: str  # a port or a server
    fixed_address: str | None = None


def links(properties: Any, own_id: str | None = None) -> Iterator[Link]:
    """Yield what the properties of an association or a server ask for. A floating IP gives its `own_id`."""
    address = properties.get("fixed_ip_address")
    found = [Link(properties.get(ip_key), properties.get(target_key), address) for ip_key, target_key in LINKS]
    if own_id:
        found.append(Link(own_id, properties.get("port_id"), address))
    for network in references.values_at(properties, "networks", "*"):
        if hasattr(network, "get"):  # another type may have a `networks` of another shape
            found.append(Link(network.get("floating_ip"), network.get("port"), network.get("fixed_ip")))
    return (link for link in found if link.floating_ip and link.target)


def claims(root_stack_id: str, floating_ip: Mapping[str, Any]) -> Iterator[tuple[Row, Link]]:
    """Yield each resource that asks for one of Neutron's floating IPs, with where it wants that."""
    own = database.resource_with_id(root_stack_id, floating_ip["id"])
    if own:
        yield from ((own, link) for link in links(database.properties_of(own), floating_ip["id"]))
    for spelling in filter(None, (floating_ip["id"], floating_ip.get("floating_ip_address"))):
        for row in database.possible_users(root_stack_id, spelling):
            yield from ((row, link) for link in links(database.properties_of(row)) if link.floating_ip == spelling)


def claimants(root_stack_id: str, floating_ip: Mapping[str, Any], spellings: Collection[str]) -> list[Row]:
    """Return the resources that want a floating IP on one port. `spellings` are what a template may call that."""
    return [row for row, link in claims(root_stack_id, floating_ip) if link.target in spellings]


def was_attempted(resource: Resource, floating_ip: str, port_id: str) -> bool:
    """Return whether a resource of the same top stack has begun to associate a floating IP, and has not finished."""
    owners = journal.LINKS.owners(resource.context, resource.root_stack_id)
    return any(link[:2] == [floating_ip, port_id] for owner in owners for link in journal.LINKS.items(owner))


def repair(resource: Resource, link: Link) -> None:
    """Associate a floating IP with its port, unless it is already. Raise Neutron's error if either is gone."""
    if not lookups.floating_ips(resource, id=link.floating_ip, port_id=link.target):
        association = {"port_id": link.target}
        if link.fixed_address:
            association["fixed_ip_address"] = link.fixed_address
        resource.client("neutron").update_floatingip(link.floating_ip, {"floatingip": association})
