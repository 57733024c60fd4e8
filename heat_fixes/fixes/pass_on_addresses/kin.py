# SPDX-License-Identifier: Apache-2.0
"""Whose place a resource is taking, and which resource a port is of."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Iterator, Mapping, NamedTuple

from heat.engine import resource as resources
from heat.engine import stack as stacks

from heat_fixes.helpers import database, port_addresses, references

if TYPE_CHECKING:
    from heat_fixes.heat_classes import RequestContext, Resource, Row

REQUIRES = ["heat.engine.resource:Resource.load", database]


class Place(NamedTuple):
    """A name in a stack. A resource and its replacement have the same."""

    stack_id: str
    name: str


@contextlib.contextmanager
def loaded(context: RequestContext, row: Row) -> Iterator[Resource]:
    resource, _definition, _stack = resources.Resource.load(context, row.id, None, False, {})
    yield resource  # it refers to its stack only weakly


def places(stack_id: str, name: str) -> list[Place]:
    """Return the places from the top stack down to a resource."""
    stack = database.stack_row(stack_id)
    above = places(stack.owner_id, stack.parent_resource_name) if stack and stack.owner_id else []
    return [*above, Place(stack_id, name)]


def successor(heir: Resource, row: Row) -> Place | None:
    """Return the place of `heir`, or the one above it, that succeeds a row, if the running update is to delete that."""
    found = None
    for ours, theirs in zip(places(heir.stack.id, heir.name), places(row.stack_id, row.name)):
        if ours.stack_id != theirs.stack_id:
            break  # the old and the new nested stack of one resource
        found = ours
        if ours.name != theirs.name:
            if _is_in_template(heir.context, theirs):
                return None
            break
    if found is None or row.id == heir.id or _is_retained(heir.context, row, found.stack_id):
        return None
    return found


def is_at_or_below(row: Row, top: Row) -> bool:
    return row.id == top.id or any(each.stack_id == top.physical_id for each in places(row.stack_id, row.name))


def is_going(resource: Resource) -> bool:
    """Return whether Heat is deleting it, or has done so. Another worker does that, so only its row can tell."""
    row = database.resource_row(resource.id)
    return row is None or (row.action == "DELETE" and row.status != "FAILED")


def owners(root_stack_id: str, port: Mapping[str, Any]) -> list[Row]:
    """Return the rows whose deletion takes a port along."""
    own = database.resource_with_id(root_stack_id, port["id"])
    if own:
        return [own]
    made_by_heat = database.servers_given(root_stack_id, port["id"], database.INTERNAL_PORTS)
    return made_by_heat or [row for row in holders(root_stack_id, port) if _had_nova_make(row, port)]


def holders(root_stack_id: str, port: Mapping[str, Any]) -> list[Row]:
    row = port["device_id"] and database.resource_with_id(root_stack_id, port["device_id"])
    return [row] if row and port["device_owner"].startswith("compute:") else []


def _had_nova_make(server: Row, port: Mapping[str, Any]) -> bool:
    """Only the address tells such a port from one that somebody attached by hand."""
    for address in references.values_at(database.properties_of(server), "networks", "*", "fixed_ip"):
        if address and port_addresses.has_requested(port["fixed_ips"], [{"ip_address": address}]):
            return True
    return False


def _is_in_template(context: RequestContext, place: Place) -> bool:
    return place.name in stacks.Stack.load(context, stack_id=place.stack_id).defn.enabled_rsrc_names()


def _is_retained(context: RequestContext, row: Row, top_stack_id: str) -> bool:
    with loaded(context, row) as resource:
        if resource.external_id or resource.t.deletion_policy() == resource.t.RETAIN:
            return True
    if row.stack_id == top_stack_id:
        return False
    owner = database.resource_with_id(row.root_stack_id, row.stack_id)
    return owner is None or _is_retained(context, owner, top_stack_id)
