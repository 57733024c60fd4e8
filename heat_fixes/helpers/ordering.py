"""The edges that Heat's dependency graph lacks, and how to add them without closing a cycle."""

from __future__ import annotations

import collections
import functools
from typing import Any, Iterable, Iterator

from heat.engine import resource

from heat_fixes.fix_log import FixLog
from heat_fixes.helpers import groups, references
from heat_fixes.helpers.references import NETWORK, PORT, ROUTER, SUBNET
from heat_fixes.helpers.template_index import Target, TemplateIndex, reachable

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


class StoresEdges(resource.Resource):
    """Store a resource's edges on every update.

    Convergence does so only when the resource changes. An edge that the template does not spell
    out can vanish without that, and if a later template turns it round, both directions are stored.
    """

    def update_convergence(self, template_id: int, new_requires: set[int], *args: Any, **kwargs: Any) -> None:
        super().update_convergence(template_id, new_requires, *args, **kwargs)
        with FixLog("stored edges").guard(self):
            if self.requires != new_requires:  # type: ignore[has-type]
                self.requires = new_requires
                self.store(lock=self.LOCK_RESPECT)


class Prerequisites:
    """What a resource needs in order to work, beyond what it refers to."""

    def __init__(self, index: TemplateIndex) -> None:
        self.index = index

    def of(self, name: str) -> set[str]:
        index, type_name = self.index, self.index.type_of(name)
        needed: set[str] = set()
        if type_name in groups.GENERATORS:
            needed |= self._users("OS::Neutron::Subnet", self._networks_of_members(name))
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

    def _users(self, type_name: str, targets: Iterable[Target]) -> set[str]:
        return {user for target in targets for user in self._pointing_at.get((type_name, target), ())}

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
            for network in self.index.targets(name, NETWORK) if self.index.kind_of(name) == SUBNET else ():
                subnets[network].add(Target(name))
        return subnets

    def _subnets_behind(self, floating_ip: str) -> set[Target]:
        """Return the subnets of a floating IP's port, which may be given as an attribute of its server."""
        properties = self.index.properties(floating_ip)
        given = references.values_at(properties, "port_id") + references.values_at(properties, "internal_port")
        holders = {each for each in references.depends_on(given) if self.index.type_of(each) == SERVER}
        holders |= {port.resource for port in self.index.targets(floating_ip, PORT) if port.resource}
        return {subnet for holder in holders for subnet in self._subnets_of(holder)}

    def _subnets_of(self, name: str) -> set[Target]:
        """Return the subnets where a port, a server or a router interface may have an address."""
        subnets = self.index.targets(name, SUBNET)
        if not (subnets and self.index.kind_of(name) == PORT):
            for network in self.index.targets(name, NETWORK):
                subnets |= self._subnets_by_network.get(network, set())
        for port in self.index.targets(name, PORT):
            subnets |= self._subnets_of(port.resource) if port.resource else set()
        return subnets

    def _networks_of_members(self, group: str) -> set[Target]:
        definition = self.index.definition.resource_definition(group)
        texts = set(references.strings_in(self.index.properties(group)))
        own = (definition.required_resource_names() & self.index.resources) | {
            self.index.named(NETWORK, text) for text in texts
        }
        networks = {Target(each) for each in own if each and self.index.kind_of(each) == NETWORK}
        return networks | {Target(None, text) for text in texts}


def add_prerequisites(log: FixLog, stack: Any, graph: Any, index: TemplateIndex, members: Iterable[Any]) -> None:
    """Make each of the members wait for its prerequisites, where that can do no harm."""
    prerequisites = Prerequisites(index)
    by_id = {each.id: each for each in stack.resources.values()}

    def successors(node: Any) -> Iterator[Any]:
        yield from graph.requires(node)
        # Stored edges order the deletion, and Heat may keep one that the template no longer has.
        yield from (by_id[required] for required in node.requires if required in by_id)
        yield from (stack[target] for target in index.own_names(node.name).values())

    edges = [(member, stack[name]) for member in members for name in sorted(prerequisites.of(member.name))]
    added = collections.defaultdict(list)
    for member, needed in edges:
        if needed.name in {each.name for each in graph.requires(member)}:
            continue
        behind = {each.name for each in reachable(needed, successors)}
        if member.name in behind or any(index.type_of(each) in SIGNALLED_TYPES for each in behind):
            if is_acting(stack):
                log.declined(member, f"waiting for {needed.name} could block the stack")
        else:
            graph += (member, needed)
            added[member].append(needed.name)
    for member, names in added.items() if is_acting(stack) else ():
        log.changed(member, "waits for " + ", ".join(names))


def is_acting(stack: Any) -> bool:
    """Tell the stack that carries out an operation from the copies that are validated or shown."""
    runs = stack.thread_group_mgr is not None or not stack.convergence
    return stack.id is not None and stack.status == stack.IN_PROGRESS and runs
