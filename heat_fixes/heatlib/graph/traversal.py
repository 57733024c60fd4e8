# SPDX-License-Identifier: Apache-2.0
"""Give added edges to each of convergence's traversals, and keep them out of the resources' rows.

Convergence stores in a row's `requires` each edge that it followed, and orders deletions by that. An edge of ours
would outlive its template and the package there, and could later close a cycle that no request gets out of.
So the order of deletions is worked out anew for each traversal, from the templates that the rows still have.
"""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple

from heat.engine.update import StackUpdate

from heat_fixes import FixLog
from heat_fixes.heatlib.classes import Dependencies, RequestContext, Resource, ResourceRow, Stack, Template
from heat_fixes.heatlib.graph import ordering, stored_edges
from heat_fixes.heatlib.graph.conflicts import Conflicts
from heat_fixes.heatlib.graph.prerequisites import Edge
from heat_fixes.heatlib.templates.index import TemplateIndex

LOG = FixLog("added_edges")

REQUIRES = [
    "heat.engine.stack:Stack._dependencies",
    "heat.engine.stack:Stack.convergence_dependencies",
    "heat.engine.stack:Stack.current_deps",
    "heat.engine.update:StackUpdate.existing_stack",
    "heat.engine.update:StackUpdate.new_stack",
]
# Heat hands a traversal's graph to its workers in `current_deps`, and the next traversal overwrites that.
KEY = "heat_fixes"
# Heat adds its implicit edges one resource at a time, so only after this method are they all known.
ALL_EDGES_KNOWN = "heat.engine.stack:Stack._add_implicit_dependencies"


class Rule(NamedTuple):
    """The edges of one fix."""

    log: FixLog
    add: Callable[[Stack, Dependencies], None]  # adds them to a stack's graph
    wanted: Callable[[TemplateIndex], set[Edge]]  # returns them for a template that the stack had before


def adding(rule: Rule) -> Callable[..., None]:
    """Return the wrapper for ALL_EDGES_KNOWN that adds a fix's edges. The fix also declares WRAPPERS."""

    def add_edges(original: Callable[..., None], stack: Stack, deps: Dependencies, *args: Any, **kwargs: Any) -> None:
        original(stack, deps, *args, **kwargs)
        _rules(stack)[rule.log.fix] = rule
        with rule.log.guard(stack):
            rule.add(stack, deps)

    return add_edges


def _rules(stack: Stack) -> dict[str, Rule]:
    return vars(stack).setdefault("heat_fixes_edge_rules", {})


def _order_deletions(
    original: Callable[..., None], stack: Stack, rows: Any, graph: Dependencies, current: Mapping[str, ResourceRow]
) -> None:
    stored = stored_edges.StoredEdges(stack, rows or {})
    with LOG.guard(stack):
        stored.break_cycles(LOG)
    wanted = []
    for rule in _rules(stack).values():
        with rule.log.guard(stack):
            edges = stored.pairs_of_rows(rule.wanted)
            if stack.action == stack.UPDATE:
                stored.forget_added(rule.log, graph, edges)
            wanted += [edge for edge in edges if not stored.blocks_a_deletion(*edge)]
            for conflicts in stored.conflicts.values():
                graph = ordering.without(graph, conflicts.blocks_an_update)

    original(stack, rows, graph, current)
    with LOG.guard(stack):
        stored_edges.delete_in_order(stack.convergence_dependencies, wanted)


def _order_a_legacy_update(original: Callable[..., Dependencies], update: StackUpdate) -> Dependencies:
    """The legacy engine deletes in the order of the old stack's graph, and creates in that of the new one's."""
    old, new = update.existing_stack, update.new_stack
    with LOG.guard(old):
        if ordering.added_edges(old.dependencies) or ordering.added_edges(new.dependencies):
            # After a failure, the old template has the resources of both.
            unfinished = [name for name, each in old.items() if each.status != each.COMPLETE]
            conflicts = Conflicts(TemplateIndex(old.defn), TemplateIndex(new.defn), unfinished)
            old._dependencies = ordering.without(old.dependencies, conflicts.blocks_a_deletion)
            new._dependencies = ordering.without(new.dependencies, conflicts.blocks_an_update)
    return original(update)


def _tell_the_workers(
    original: Callable[..., None], stack: Stack, pre_converge: Any = None, *args: Any, **kwargs: Any
) -> None:
    def before_any_worker_starts() -> None:
        with LOG.guard(stack):
            added = ordering.added_edges(stack.dependencies)
            if added and KEY not in stack.current_deps:
                stack.current_deps[KEY] = {"edges": sorted(added), "converge": bool(stack.converge)}
                stack.store()
        if callable(pre_converge):
            pre_converge()

    original(stack, before_any_worker_starts, *args, **kwargs)


def _store_only_heats_edges(
    original: Callable[..., Any],
    checker: Any,
    context: RequestContext,
    traversal: str,
    tmpl: Template,
    resource_data: Mapping[str, Any],
    is_update: bool,
    resource: Resource,
    stack: Stack,
    adopt_data: Any,
) -> Any:
    """The worker makes `requires` of the data that it is given here. Functions read that data from the stack."""
    with LOG.guard(stack):
        note = (stack.current_deps or {}).get(KEY)
        if note and resource_data:
            added = {needed for member, needed in note["edges"] if member == resource.name}
            resource_data = {name: data for name, data in resource_data.items() if name not in added}
            # Heat passes --converge only to the resources that wait for no other.
            if note["converge"] and not resource_data:
                resource.converge = True
    return original(checker, context, traversal, tmpl, resource_data, is_update, resource, stack, adopt_data)


def _migrate_only_heats_edges(original: Callable[..., None], stack: Stack) -> None:
    with LOG.guard(stack):
        stack._dependencies = ordering.without(stack.dependencies, lambda member, needed: True)
    original(stack)


WRAPPERS: dict[str, Callable[..., Any]] = {
    "heat.engine.stack:Stack._compute_convg_dependencies": _order_deletions,
    "heat.engine.stack:Stack._converge_create_or_update": _tell_the_workers,
    "heat.engine.check_resource:CheckResource._do_check_resource": _store_only_heats_edges,
    "heat.engine.stack:Stack.migrate_to_convergence": _migrate_only_heats_edges,
    "heat.engine.update:StackUpdate.dependencies": _order_a_legacy_update,
}
