# SPDX-License-Identifier: Apache-2.0
"""Find implicit edges without looking up every resource's type each time."""

from __future__ import annotations

import copy
from typing import Iterator
from unittest import mock

from heat_fixes import FixLog, stand_ins
from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import Dependencies, Resource, Stack

LOG = FixLog("fast_templates")
REQUIRES = ["heat.engine.environment:ResourceRegistry._registry", "heat.engine.resource:Resource.has_interface"]
# The types that go through their stack, each with the properties that make it do so.
TYPES = {
    "OS::Neutron::ExtraRoute": {},
    "OS::Neutron::ExtraRouteSet": {},
    "OS::Neutron::FloatingIP": {},
    "OS::Neutron::FloatingIPAssociation": {},
    "OS::Neutron::FloatingIPPortForward": {},
    "OS::Neutron::Port": {},
    "OS::Neutron::Router": {"external_gateway_info": {"network": "public"}},
    "OS::Neutron::RouterGateway": {},
    "OS::Nova::Server": {"networks": [{"network": "private"}]},
}
SOUGHT = ("OS::Neutron::Router", "OS::Neutron::RouterGateway", "OS::Neutron::RouterInterface", "OS::Neutron::Subnet")


class SearchesFewerResources(Resource):
    """Shows Heat's search for implicit edges only the resources that it can find."""

    def add_dependencies(self, deps: Dependencies) -> None:
        if not isinstance(deps, Dependencies):  # anything will do that takes +=
            return super().add_dependencies(deps)
        stack: Stack = self.stack
        graph = deps
        with LOG.guard(self):
            candidates = vars(deps).setdefault("heat_fixes_candidates", _Candidates())
            graph = _without_copying(deps, self)
            stack.values = lambda: candidates.among(stack)
        try:
            super().add_dependencies(graph)
        finally:
            stack.__dict__.pop("values", None)


class _Candidates:
    """The resources of a sought type. They are remembered for one graph, and for as long as the registry stays."""

    def __init__(self) -> None:
        self.found: list[Resource] = []
        self.registered: dict[str, object] | None = None

    def among(self, stack: Stack) -> Iterator[Resource]:
        registered = stack.env.registry._registry
        if registered == self.registered:
            yield from self.found
            return
        # Looking up an alias registers it, which can change what the next lookup finds. So Heat gets to ask all
        # resources, in its own order, until a whole round has registered nothing.
        before, found, is_settled = dict(registered), [], True
        for each in stack.resources.values():
            yield each
            if any(map(each.has_interface, SOUGHT)):
                found.append(each)
            is_settled = is_settled and registered == before
        if is_settled:
            self.found, self.registered = found, before


def _without_copying(graph: Dependencies, member: Resource) -> Dependencies:
    """For each router interface, a floating IP copies the whole graph, to read its own edges."""
    view = copy.copy(graph)  # it shares the edges
    view.graph = lambda: {member: set(graph.requires(member))}
    return view


def each_resource_is_asked() -> bool:
    """Raise if this Heat seeks more than is known here, since it would then miss an edge."""
    present = [name for name in TYPES if name in stock.classes()]
    stack = stand_ins.stack(**{name: {"type": name, "properties": TYPES[name]} for name in present})
    unrelated = mock.Mock(spec=["has_interface"])
    unrelated.has_interface.return_value = False
    stack.values = lambda: [unrelated]
    for each in stack.resources.values():
        each.add_dependencies(Dependencies())
    sought = {call.args[0] for call in unrelated.has_interface.call_args_list}
    if not sought <= set(SOUGHT):
        raise LookupError("this Heat has implicit edges to " + ", ".join(sorted(sought - set(SOUGHT))))
    return bool(sought)
