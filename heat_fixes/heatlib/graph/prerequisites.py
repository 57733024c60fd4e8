# SPDX-License-Identifier: Apache-2.0
"""Find the subnets, router interfaces and trunks that a resource needs, although it does not refer to them.

A nested stack or a group needs, and provides, whatever its resources do with the values that it is given.
"""

from __future__ import annotations

import collections
import copy
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Tuple

from heat_fixes.heatlib import groups
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.templates import nesting, references
from heat_fixes.heatlib.templates.index import Target, TemplateIndex
from heat_fixes.heatlib.templates.references import NETWORK, PORT, ROUTER, SUBNET

Edge = Tuple[str, str]  # a resource, and the one that it waits for

SERVER, INTERFACE, GATEWAY = "OS::Nova::Server", "OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway"
FLOATING_IP, TRUNK = "OS::Neutron::FloatingIP", "OS::Neutron::Trunk"
FLOATING_TYPES = (FLOATING_IP, "OS::Neutron::FloatingIPAssociation", "OS::Neutron::FloatingIPPortForward")
ADDRESSED_TYPES = (FLOATING_IP, SERVER, GATEWAY, "OS::Neutron::Port", "OS::Neutron::Router")
# These have a port, whose ID is their own or one of their attributes.
PORT_HOLDERS = (SERVER, TRUNK, "AWS::EC2::NetworkInterface", "OS::Octavia::LoadBalancer")
ROUTED_TYPES = (GATEWAY, "OS::Neutron::ExtraRoute", "OS::Neutron::ExtraRouteSet")
# The fourth role is the INTERFACE on a subnet or of a router, and the fifth the TRUNK on a port.
SUBNETS, GATEWAYS, ADDRESS = "the subnets of a network", "the gateways to a network", "an address"


class Link(NamedTuple):
    """Something that one resource needs and another provides, such as the interface on a subnet."""

    role: str
    kind: str
    target: Target


class Prerequisites:
    """The needs of one template's resources, and their providers."""

    def __init__(self, index: TemplateIndex) -> None:
        self.index = index
        self._below: dict[str, Prerequisites | None] = {}

    def of(self, name: str) -> set[str]:
        needed: set[str] = set()
        if self._providers:  # most stacks have none, which spares reading their nested templates
            for link in self._needs(name):
                needed.update(self._providers.get(link, ()))
        return needed - {name}

    def edges(self, members: Iterable[str]) -> set[Edge]:
        return {(member, needed) for member in members for needed in self.of(member)}

    @cached_property
    def _providers(self) -> dict[Link, list[str]]:
        providers = collections.defaultdict(list)
        for name in self.index.resources:
            if self.index.is_nested(name) and not self._refers_to_its_parent(name):
                continue
            for link in self._provisions(name):
                # An interface on one subnet of a network is of no use to a port on another.
                if link.role != INTERFACE or link.kind in (SUBNET, ROUTER):
                    providers[link].append(name)
        return providers

    def _needs(self, name: str) -> set[Link]:
        type_name = self.index.type_of(name)
        needs = self._from_below(name, Prerequisites._needs)
        if type_name in groups.GENERATORS:  # its members may be of a type that cannot be read
            needs |= {Link(SUBNETS, NETWORK, each) for each in self._networks_mentioned(name)}
        if type_name in ADDRESSED_TYPES:
            needs |= self._links(SUBNETS, name, NETWORK)
        if type_name in ROUTED_TYPES:
            needs |= self._links(INTERFACE, name, ROUTER)
        if type_name == FLOATING_IP:
            needs |= self._links(GATEWAYS, name, NETWORK)
        if type_name in FLOATING_TYPES:
            needs |= self._links(INTERFACE, name, PORT)
        if type_name == SERVER:
            needs |= self._links(TRUNK, name, PORT)
            if references.values_at(self.index.properties(name), "networks", "*", "floating_ip"):
                needs |= _as(INTERFACE, self._addresses(name))
        return self._expanded(needs)

    def _provisions(self, name: str) -> set[Link]:
        type_name = self.index.type_of(name)
        if type_name == "OS::Neutron::Subnet":
            return self._links(SUBNETS, name, NETWORK)
        if type_name in ("OS::Neutron::Router", GATEWAY):
            return self._links(GATEWAYS, name, NETWORK)
        if type_name == TRUNK:
            return self._links(TRUNK, name, PORT)
        if type_name == INTERFACE:
            places = self._links(INTERFACE, name, SUBNET) | self._links(INTERFACE, name, PORT)
            return self._expanded(places) | self._links(INTERFACE, name, ROUTER)
        return self._expanded(self._from_below(name, Prerequisites._provisions))

    def _addresses(self, name: str) -> set[Link]:
        """Return where a port, what holds one, or those in a nested stack, may have an address."""
        if self.index.is_nested(name):
            return self._from_below(name, Prerequisites._addresses)
        if self.index.type_of(name) not in (*PORT_HOLDERS, "OS::Neutron::Port"):
            return set()
        places = self._links(ADDRESS, name, SUBNET)
        if not (places and self.index.kind_of(name) == PORT):
            places |= self._links(ADDRESS, name, NETWORK)
        return places | self._links(ADDRESS, name, PORT)

    def _expanded(self, links: set[Link]) -> set[Link]:
        """An interface for a port, or for a network, is one on any of its subnets."""
        found, waiting = set(links), [link for link in links if link.role == INTERFACE]
        while waiting:
            link = waiting.pop()
            more = set()
            if link.kind == PORT and link.target.resource:
                more = _as(INTERFACE, self._addresses(link.target.resource))
            elif link.kind == NETWORK:
                more = {Link(INTERFACE, SUBNET, each) for each in self._subnets_by_network.get(link.target, ())}
            waiting.extend(more - found)
            found |= more
        return found

    @cached_property
    def _subnets_by_network(self) -> dict[Target, set[Target]]:
        subnets = collections.defaultdict(set)
        for name in self.index.resources:
            if self.index.is_nested(name):
                subnets[Target(name)].add(Target(name))  # it may hand out a network and a subnet of that
            elif self.index.kind_of(name) == SUBNET:
                for network in self.index.targets(name, NETWORK):
                    subnets[network].add(Target(name))
        return subnets

    def _links(self, role: str, name: str, kind: str) -> set[Link]:
        """Return a role on each thing of one kind that a resource's properties point at."""
        targets = self.index.targets(name, kind)
        for reference in references.REFERENCES.get(self.index.type_of(name) or "", ()):
            if reference.kind == kind:
                values = [value for _, value in reference.find(self.index.properties(name))]
                targets |= self._sources(values, kind)
        return {Link(role, kind, each) for each in targets}

    def _sources(self, value: Any, kind: str) -> set[Target]:
        """Return the resources behind a value: those of the kind, and those that hand one out as an attribute."""
        found = set()
        for name in references.depends_on(value):
            is_holder = kind == PORT and self.index.type_of(name) in PORT_HOLDERS
            if is_holder or self.index.kind_of(name) == kind or self.index.is_nested(name):
                found.add(Target(name))
        return found

    def _from_below(self, name: str, question: Callable[[Prerequisites, str], set[Link]]) -> set[Link]:
        """Ask each resource of a nested stack, and return the links to what it is given, in this template's terms."""
        if name not in self._below:
            index = self.index.below(name)
            self._below[name] = Prerequisites(index) if index else None
        below = self._below[name]
        if below is None:
            return set()
        links: set[Link] = set()
        for inner in below.index.resources:
            links |= question(below, inner)
        given = {}
        for call in references.calls_in(self.index.properties(name)):
            given[nesting.placeholder(copy.deepcopy(call), self.index.scope)] = call
        in_parent = set()
        for link in links:
            if link.target.value:
                for target in self._in_parents_terms(link.target.value, link.kind, given):
                    in_parent.add(Link(link.role, link.kind, target))
        return in_parent

    def _in_parents_terms(self, text: str, kind: str, given: Mapping[str, Any]) -> set[Target]:
        if text in given:
            return self._sources(given[text], kind)
        named = self.index.named(kind, text)
        return {Target(named) if named else Target(None, text)}

    def _refers_to_its_parent(self, nested: str) -> bool:
        return bool(references.depends_on(self.index.properties(nested)) or self.index.own_names(nested))

    def _networks_mentioned(self, group: str) -> set[Target]:
        definition = self.index.definition.resource_definition(group)
        networks = set()
        for name in definition.required_resource_names() & self.index.resources:
            if self.index.kind_of(name) == NETWORK:
                networks.add(Target(name))
        for text in references.strings_in(self.index.properties(group)):
            networks |= self._in_parents_terms(text, NETWORK, {}) | {Target(None, text)}
        return networks


def _as(role: str, links: Iterable[Link]) -> set[Link]:
    return {Link(role, link.kind, link.target) for link in links}
