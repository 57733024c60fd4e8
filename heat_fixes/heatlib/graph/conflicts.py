# SPDX-License-Identifier: Apache-2.0
"""Find the added edges that could keep an update from deleting a resource before it creates a conflicting one.

Stock Heat deletes a dropped resource at once, which frees its CIDR, its port or its name for the new one. If a
resource that stays waits for the new one, and the old one's deletion waits for that resource, neither ever happens.
"""

from __future__ import annotations

import itertools
from typing import Any, Collection, NamedTuple

import netaddr

from heat_fixes.heatlib.templates import references
from heat_fixes.heatlib.templates.index import TemplateIndex
from heat_fixes.heatlib.templates.references import NETWORK, ROUTER, SECURITY_GROUP, SUBNET

SUBNET_TYPE = "OS::Neutron::Subnet"
# The types for which an added edge can wait.
AWAITED_TYPES = {*references.KINDS, "OS::Neutron::RouterGateway", "OS::Neutron::RouterInterface", "OS::Neutron::Trunk"}
# Neutron deletes none of these while a resource that names it is using it, so to wait for that resource costs nothing.
HELD_BY_USERS = (NETWORK, ROUTER, SECURITY_GROUP, SUBNET)


class Part(NamedTuple):
    """A resource, or one below it."""

    type_name: str
    properties: Any


class Conflicts:
    """The resources that an update drops, and the new ones that the cloud may refuse until those are gone."""

    def __init__(self, old: TemplateIndex, new: TemplateIndex, unfinished: Collection[str] = ()) -> None:
        """`unfinished` names resources that count as new, although the old template has them too."""
        self.old, self.new = old, new
        self.in_the_way: set[str] = set()
        self.blocked_subnets: set[str] = set()  # those that are certain to be refused until then
        dropped = {name: _parts(old, name) for name in old.resources - new.resources}
        arriving = _arriving(old, new, unfinished) if any(dropped.values()) else {}
        for (old_name, old_parts), (new_name, new_parts) in itertools.product(dropped.items(), arriving.items()):
            clashes = {one.type_name for one in old_parts for other in new_parts if _may_clash(one, other)}
            if clashes:
                self.in_the_way.add(old_name)
            if SUBNET_TYPE in clashes:
                self.blocked_subnets.add(new_name)
        # A subnet is deleted only after its router interface, for instance.
        first = set(self.in_the_way)
        self.in_the_way.update(name for name in dropped if first and first & old.requirements(name))

    def blocks_a_deletion(self, member: str, needed: str) -> bool:
        """Return whether `needed` must be deleted without waiting for `member`, as on stock Heat."""
        if needed not in self.in_the_way:
            return False
        if member not in self.old.resources:
            return True
        # A dropped member is deleted at once, unless a resource that stays depends on it.
        staying = self.old.resources & self.new.resources
        if not any(member in self.old.requirements(name) for name in staying):
            return False
        names = self.old.own_names(member)
        return not any(target == needed and name.reference.kind in HELD_BY_USERS for name, target in names.items())

    def blocks_an_update(self, member: str, needed: str) -> bool:
        """Return whether `member` must be updated without waiting for `needed`: it may be what frees the old subnet."""
        is_named = needed in self.blocked_subnets and needed in self.new.own_names(member).values()
        return needed in self.blocked_subnets and member in self.old.resources and not is_named


def _arriving(old: TemplateIndex, new: TemplateIndex, unfinished: Collection[str]) -> dict[str, list[Part]]:
    found = {}
    for name in new.resources:
        before = _parts(old, name) if name in old.resources and name not in unfinished else []
        found[name] = [part for part in _parts(new, name) if part not in before]
    return {name: parts for name, parts in found.items() if parts}


def _parts(index: TemplateIndex, name: str) -> list[Part]:
    type_name, nested = index.type_of(name), index.below(name)
    if nested:
        return [part for inner in nested.resources for part in _parts(nested, inner)]
    return [Part(type_name, index.known_properties(name))] if type_name in AWAITED_TYPES else []


def _may_clash(old: Part, new: Part) -> bool:
    if old.type_name != new.type_name:
        return False
    if old.type_name != SUBNET_TYPE:
        return True
    networks = {each.properties.get("network") or each.properties.get("network_id") for each in (old, new)}
    if len(networks) > 1 and not new.properties.get("subnetpool"):
        return False
    try:
        cidrs = [netaddr.IPSet([each.properties.get("cidr") or "unknown"]) for each in (old, new)]
    except netaddr.AddrFormatError:  # it comes from a pool, or from another resource
        return True
    return not cidrs[0].isdisjoint(cidrs[1])
