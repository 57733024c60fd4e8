# SPDX-License-Identifier: Apache-2.0
"""The edges that Heat's dependency graph lacks, and how to add them without closing a cycle."""

from __future__ import annotations

import collections
import functools
from typing import TYPE_CHECKING, Iterable, Iterator, Tuple

from heat.engine import resource
from heat.engine.resources import stack_resource

from heat_fixes import runs, stock
from heat_fixes.fix_log import FixLog
from heat_fixes.helpers import groups, nesting, references
from heat_fixes.helpers.references import NETWORK, PORT, ROUTER, SUBNET
from heat_fixes.helpers.template_index import Target, TemplateIndex, reachable

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Dependencies, Resource, Stack

REQUIRES = [runs]
Edge = Tuple[str, str]  # a resource, and the one that it waits for

# Heat adds its implicit edges one resource at a time, so only after this are they all known.
GRAPH_COMPLETE = "heat.engine.stack:Stack._add_implicit_dependencies"

SERVER, INTERFACE, GATEWAY = "OS::Nova::Server", "OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway"
FLOATING_IP = "OS::Neutron::FloatingIP"
FLOATING_TYPES = (FLOATING_IP, "OS::Neutron::FloatingIPAssociation", "OS::Neutron::FloatingIPPortForward")
ADDRESSED_TYPES = (FLOATING_IP, SERVER, GATEWAY, "OS::Neutron::Port", "OS::Neutron::Router")
ROUTED_TYPES = (GATEWAY, "OS::Neutron::ExtraRoute", "OS::Neutron::ExtraRouteSet")
# These wait for a guest, which may be the very one that an added edge would hold back.
SIGNALLED_TYPES = {
    "AWS::CloudFormation::WaitCondition",
    "OS::Heat::WaitCondition",
    "OS::Heat::SwiftSignal",
    "OS::Heat::SoftwareDeployment",
    "OS::Heat::StructuredDeployment",
    *groups.DEPLOYMENT_GROUPS,
}
# These hand the work to something that cannot be read here, so they might.
REMOTE_TYPES = {"OS::Heat::Stack", "OS::Mistral::ExternalResource"}


class StoresEdges(resource.Resource):
    """The base of the mixins whose resources get edges. The name is from release 1.0.0: `traversal` stores none."""


class Prerequisites:
    """What a resource needs in order to work, beyond what it refers to."""

    def __init__(self, index: TemplateIndex) -> None:
        self.index = index

    def of(self, name: str) -> set[str]:
        index, type_name = self.index, self.index.type_of(name)
        needed: set[str] = set()
        if type_name in groups.GENERATORS:
            needed |= self._users("OS::Neutron::Subnet", self._networks_of_members(name))
        if index.is_nested(name):
            named = {Target(each) for each in index.own_names(name).values() if index.kind_of(each) == NETWORK}
            needed |= self._users("OS::Neutron::Subnet", named)
        if type_name in ADDRESSED_TYPES:
            needed |= self._users("OS::Neutron::Subnet", index.targets(name, NETWORK))
        if type_name in ROUTED_TYPES:
            needed |= self._users(INTERFACE, index.targets(name, ROUTER))
        if type_name == FLOATING_IP:
            networks = index.targets(name, NETWORK)
            needed |= self._users("OS::Neutron::Router", networks) | self._users(GATEWAY, networks)
        if type_name in FLOATING_TYPES:
            needed |= self._users(INTERFACE, self._subnets_behind(name))
        if type_name == SERVER and references.values_at(index.properties(name), "networks", "*", "floating_ip"):
            needed |= self._users(INTERFACE, self._subnets_of(name))
        return needed - {name}

    def edges(self, members: Iterable[str]) -> set[Edge]:
        found = set()
        for member in members:
            for needed in self.of(member):
                found.add((member, needed))
        return found

    def _users(self, type_name: str, targets: Iterable[Target]) -> set[str]:
        users: set[str] = set()
        for target in targets:
            users.update(self._pointing_at.get((type_name, target), ()))
        return users

    @functools.cached_property
    def _pointing_at(self) -> dict[tuple[str, Target], list[str]]:
        """Return the subnets, routers and interfaces, by what they are attached to."""
        users = collections.defaultdict(list)
        for name in self.index.resources:
            type_name = self.index.type_of(name) or ""
            if type_name == INTERFACE:
                targets = self.index.targets(name, ROUTER) | self._subnets_of(name)
            elif type_name in ("OS::Neutron::Subnet", "OS::Neutron::Router", GATEWAY):
                targets = self.index.targets(name, NETWORK)
            else:
                continue
            for target in targets:
                users[type_name, target].append(name)
        return users

    @functools.cached_property
    def _subnets_by_network(self) -> dict[Target, set[Target]]:
        subnets = collections.defaultdict(set)
        for name in self.index.resources:
            if self.index.kind_of(name) != SUBNET:
                continue
            for network in self.index.targets(name, NETWORK):
                subnets[network].add(Target(name))
        return subnets

    def _subnets_behind(self, floating_ip: str) -> set[Target]:
        """Return the subnets of a floating IP's port, which may be given as an attribute of its server."""
        properties = self.index.properties(floating_ip)
        given = references.values_at(properties, "port_id") + references.values_at(properties, "internal_port")
        holders = {each for each in references.depends_on(given) if self.index.type_of(each) == SERVER}
        holders |= {port.resource for port in self.index.targets(floating_ip, PORT) if port.resource}
        subnets: set[Target] = set()
        for holder in holders:
            subnets |= self._subnets_of(holder)
        return subnets

    def _subnets_of(self, name: str) -> set[Target]:
        """Return the subnets where a port, a server or a router interface may have an address."""
        subnets = self.index.targets(name, SUBNET)
        if not (subnets and self.index.kind_of(name) == PORT):
            for network in self.index.targets(name, NETWORK):
                subnets |= self._subnets_by_network.get(network, set())
        for port in self.index.targets(name, PORT):
            if port.resource:
                subnets |= self._subnets_of(port.resource)
        return subnets

    def _networks_of_members(self, group: str) -> set[Target]:
        definition = self.index.definition.resource_definition(group)
        networks = set()
        for name in definition.required_resource_names() & self.index.resources:
            if self.index.kind_of(name) == NETWORK:
                networks.add(Target(name))
        for text in references.strings_in(self.index.properties(group)):
            networks.add(Target(None, text))
            named = self.index.named(NETWORK, text)
            if named:
                networks.add(Target(named))
        return networks


def added_edges(graph: Dependencies) -> set[Edge]:
    """Return the edges, by name, that a stack's graph has only with the package."""
    return vars(graph).setdefault("heat_fixes_edges", set())


def stock_requirements(graph: Dependencies, member: Resource) -> list[Resource]:
    return [each for each in graph.requires(member) if (member.name, each.name) not in added_edges(graph)]


def add_edge(graph: Dependencies, member: Resource, needed: Resource) -> None:
    if needed.name not in {each.name for each in graph.requires(member)}:
        graph += (member, needed)
        added_edges(graph).add((member.name, needed.name))


def add_prerequisites(
    log: FixLog, stack: Stack, graph: Dependencies, index: TemplateIndex, members: Iterable[Resource]
) -> None:
    """Make each of the members wait for its prerequisites, where that can do no harm."""
    prerequisites = Prerequisites(index)

    def successors(node: Resource) -> Iterator[Resource]:
        yield from graph.requires(node)
        yield from (stack[target] for target in index.own_names(node.name).values())

    for member in members:
        added = []
        for name in sorted(prerequisites.of(member.name) - {each.name for each in graph.requires(member)}):
            behind = reachable(stack[name], successors)
            if member in behind or waits_for_a_guest(index, behind - reachable(member, successors)):
                if runs.is_real(stack):
                    log.declined(member, f"waiting for {name} could block the stack")
            else:
                add_edge(graph, member, stack[name])
                added.append(name)
        if added and runs.is_real(stack):
            log.changed(member, "waits for " + ", ".join(added))


def waits_for_a_guest(index: TemplateIndex, resources: Iterable[Resource]) -> bool:
    return any(_may_wait_for_a_guest(index, each.name) for each in resources)


def _may_wait_for_a_guest(index: TemplateIndex, name: str) -> bool:
    """Look to any depth. What cannot be read, or is another plugin's, may."""
    if not index.is_nested(name):
        cls = index.class_of(name)
        type_name = stock.type_of(cls)
        is_unreadable = type_name is None or type_name in REMOTE_TYPES or issubclass(cls, stack_resource.StackResource)
        return is_unreadable or type_name in SIGNALLED_TYPES
    nested = index.below(name)
    if nested is None or any(_may_wait_for_a_guest(nested, each) for each in nested.resources):
        return True
    # A condition may have been read with a stand-in for a parameter.
    has_disabled = nested.definition.all_rsrc_names() != nested.resources
    return has_disabled and any(map(nesting.is_stand_in, references.strings_in(index.known_properties(name))))


is_acting = runs.is_real  # its name in release 1.0.0
