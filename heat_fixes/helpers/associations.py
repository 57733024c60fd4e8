# SPDX-License-Identifier: Apache-2.0
"""Which resources of a tree of stacks put a floating IP on a port, and whether it leads there."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Collection, Iterator, Mapping, NamedTuple

from heat.common import exception

from heat_fixes.helpers import database, failures, lookups, references, succession

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Row

REQUIRES = ["heat.engine.clients.os.neutron:nc.Client.update_floatingip", failures, lookups, succession]
# For each type of association, the property with the floating IP, and one that says where it leads.
LINKS = [
    ("floatingip_id", "port_id"),
    ("floating_ip", "server_id"),
    ("AllocationId", "NetworkInterfaceId"),
    ("AllocationId", "InstanceId"),
    ("EIP", "InstanceId"),
]
ATTEMPTS = failures.Attempts("links")  # each is a Link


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


def was_attempted(asker: Resource, floating_ip: str, port_id: str) -> bool:
    """Return whether a resource of the tree set out to put a floating IP on a port, and has not finished."""
    for row in database.rows_with_data(asker.root_stack_id, ATTEMPTS.key):
        with contextlib.suppress(exception.NotFound), succession.loaded(asker.context, row) as association:
            if any(each[:2] == [floating_ip, port_id] for each in ATTEMPTS.of(association)):
                return True
    return False


def repair(asker: Resource, link: Link) -> None:
    """Have a floating IP lead to a port. If it is gone, Neutron's error says so."""
    if not lookups.floating_ips(asker, id=link.floating_ip, port_id=link.target):
        association = {"port_id": link.target}
        if link.fixed_address:
            association["fixed_ip_address"] = link.fixed_address
        asker.client("neutron").update_floatingip(link.floating_ip, {"floatingip": association})
