"""A floating IP, a server or a group waits for the subnet and the router interface that it needs.

Symptoms: "Network ... does not contain any IPv4 subnet", "External network ... is not reachable from subnet ...".
Cause: Heat makes a floating IP or a group depend on no subnet. It does look for the router interface,
but by asking Neutron about a network that does not exist yet.
"""

from __future__ import annotations

from typing import Any, Callable

from heat_fixes import Fix, FixLog
from heat_fixes.helpers import groups, ordering, traversal
from heat_fixes.helpers.template_index import TemplateIndex

LOG = FixLog("network_order")


class Waits(ordering.StoresEdges):
    """Marks the resources whose edges this fix may touch."""


def add_edges(original: Callable[..., None], stack: Any, deps: Any, *args: Any, **kwargs: Any) -> None:
    original(stack, deps, *args, **kwargs)
    with LOG.guard(stack):
        members = [stack[name] for name in sorted(stack) if isinstance(stack[name], Waits)]
        if members:
            ordering.add_prerequisites(LOG, stack, deps, TemplateIndex(stack.defn), members)


def _edges(index: TemplateIndex) -> set[ordering.Edge]:
    members = [name for name in index.resources if issubclass(index.class_of(name), Waits)]
    return ordering.Prerequisites(index).edges(members)


FIX = Fix(
    "A floating IP, a server or a group waits for the subnet and the router interface that it needs.",
    mixins=dict.fromkeys([*ordering.FLOATING_TYPES, ordering.SERVER, *groups.GENERATORS], Waits),
    wrappers={ordering.GRAPH_COMPLETE: add_edges, **traversal.UnstoredEdges(LOG, _edges).wrappers()},
    requires=traversal.REQUIRES,
    probes="heat_fixes.probes.network_order:PROBES",
)
