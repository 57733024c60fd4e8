# SPDX-License-Identifier: Apache-2.0
"""Whatever holds a port or a floating IP waits for the subnets, router interfaces and trunks that it needs.

Symptoms: "Network ... does not contain any IPv4 subnet", "External network ... is not reachable from subnet ...".
Cause: Heat makes a floating IP or a group depend on no subnet. It does look for the router interface,
but by asking Neutron about a network that does not exist yet.
"""

from __future__ import annotations

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import groups
from heat_fixes.heatlib.classes import Dependencies, Resource, Stack
from heat_fixes.heatlib.graph import ordering, prerequisites, traversal
from heat_fixes.heatlib.templates import references
from heat_fixes.heatlib.templates.index import TemplateIndex

LOG = FixLog("network_order")


class Waits(Resource):
    """Marks the resources that may get added edges."""


def _add_edges(stack: Stack, deps: Dependencies) -> None:
    index = TemplateIndex(stack.defn)
    members = [stack[name] for name in _members(index)]
    ordering.add_prerequisites(LOG, stack, deps, index, members)


def _wanted(index: TemplateIndex) -> set[prerequisites.Edge]:
    return prerequisites.Prerequisites(index).edges(_members(index))


def _members(index: TemplateIndex) -> list[str]:
    names = sorted(index.resources)
    return [name for name in names if index.is_nested(name) or issubclass(index.class_of(name), Waits)]


def _something_races_with_its_subnet() -> bool:
    on_net = {"network": {"get_resource": "net"}}
    stack = stand_ins.stack(
        net={"type": "OS::Neutron::Net"},
        subnet={"type": "OS::Neutron::Subnet", "properties": on_net},
        floating_ip={"type": prerequisites.FLOATING_IP, "properties": {"floating_network": {"get_resource": "net"}}},
        group={"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": {"properties": on_net}}},
    )
    waiting = {each.name for each in stack.dependencies.required_by(stack["subnet"])}
    return not {"floating_ip", "group"} <= waiting


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("Floating IPs and groups race with subnets and router interfaces"),
    mixins=dict.fromkeys([*prerequisites.FLOATING_TYPES, prerequisites.SERVER, *groups.GENERATORS], Waits),
    optional_types=references.OPTIONAL_TYPES,
    wrappers={
        traversal.ALL_EDGES_KNOWN: traversal.adding(traversal.Rule(LOG, _add_edges, _wanted)),
        **traversal.WRAPPERS,
    },
    needed=_something_races_with_its_subnet,
    # Its edges are added last, so they give way to those of names.
    runs_before=["same_stack_names"],
    changes=[
        "A port, a server or a floating IP waits for the subnets, router interfaces and trunks of its network. So a"
        " port gets an address in each subnet that its template creates.",
    ],
)
