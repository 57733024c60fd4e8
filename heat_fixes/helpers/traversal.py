# SPDX-License-Identifier: Apache-2.0
"""Give added edges to each of convergence's traversals, and keep them out of the resources' rows.

Convergence stores in a row's `requires` each edge that it followed, and orders deletions by that. An edge of ours
would outlive its template and the package there, and could later close a cycle that no request gets out of.
So the order of deletions is worked out anew for each traversal, from the templates that the rows still have.
"""

from __future__ import annotations

import collections
import functools
import itertools
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Mapping, Optional, Tuple

from heat.engine import stack as stacks

from heat_fixes.fix_log import FixLog
from heat_fixes.helpers import ordering
from heat_fixes.helpers.handovers import Handovers
from heat_fixes.helpers.prerequisites import Edge
from heat_fixes.helpers.template_index import TemplateIndex, reachable

if TYPE_CHECKING:
    from heat.engine.check_resource import CheckResource
    from heat.engine.update import StackUpdate

    from heat_fixes.heat_classes import Dependencies, RequestContext, Resource, ResourceRow, Stack, Template

Rows = Mapping[int, "ResourceRow"]
RowEdge = Tuple["ResourceRow", "ResourceRow"]  # a row, and the one that it requires
OldIndex = Callable[[int], Optional[TemplateIndex]]  # by the ID of a stored template

REQUIRES = [
    "heat.engine.stack:ConvergenceNode",
    "heat.engine.stack:Stack._dependencies",
    "heat.engine.stack:Stack.convergence_dependencies",
    "heat.engine.stack:Stack.current_deps",
    "heat.engine.update:StackUpdate.existing_stack",
    "heat.engine.update:StackUpdate.new_stack",
    "heat.objects.resource:Resource.select_and_update",
    ordering,
]
# Heat hands a traversal's graph to its workers in `current_deps`, and the next traversal overwrites that.
KEY = "heat_fixes"


class UnstoredEdges:
    """The wrappers of a fix that adds edges. `rule` returns the edges that it wants in a template."""

    def __init__(self, log: FixLog, rule: Callable[[TemplateIndex], set[Edge]]) -> None:
        self.log, self.rule = log, rule

    def wrappers(self) -> dict[str, Callable[..., Any]]:
        return {
            "heat.engine.stack:Stack._compute_convg_dependencies": self.order_deletions,
            "heat.engine.stack:Stack._converge_create_or_update": self.tell_the_workers,
            "heat.engine.check_resource:CheckResource._do_check_resource": self.store_only_heats_edges,
            "heat.engine.stack:Stack.migrate_to_convergence": self.migrate_only_heats_edges,
            "heat.engine.update:StackUpdate.dependencies": self.order_a_legacy_update,
        }

    def order_deletions(
        self, original: Callable[..., None], stack: Stack, rows: Rows | None, graph: Dependencies, current: Rows
    ) -> None:
        existing = rows or {}
        old_index = functools.lru_cache(maxsize=None)(functools.partial(TemplateIndex.stored, stack))
        wanted: list[RowEdge] = []
        with self.log.guard(stack):
            self._forget(stack, _closing_a_cycle(existing, old_index), "closes a cycle")
        with self.log.guard(stack):
            handovers = _handovers(stack, existing.values(), old_index)
            wanted = self._wanted(existing.values(), handovers)
            if stack.action == stack.UPDATE:
                self._forget(stack, _stored_by_us(stack, graph, wanted, old_index), "is not Heat's own")
            wanted = [edge for edge in wanted if not _holds_back_a_deletion(handovers, *edge)]
            for each in handovers.values():
                graph = ordering.without(graph, each.holds_back_an_update)
        original(stack, rows, graph, current)
        with self.log.guard(stack):
            _delete_in_order(stack.convergence_dependencies, wanted)

    def order_a_legacy_update(self, original: Callable[..., Dependencies], update: StackUpdate) -> Dependencies:
        """The legacy engine deletes in the order of the old stack's graph, and creates in that of the new one's."""
        old, new = update.existing_stack, update.new_stack
        with self.log.guard(old):
            if ordering.added_edges(old.dependencies) or ordering.added_edges(new.dependencies):
                # After a failure, the old template has the resources of both.
                unfinished = [name for name, each in old.items() if each.status != each.COMPLETE]
                handovers = Handovers(TemplateIndex(old.defn), TemplateIndex(new.defn), unfinished)
                old._dependencies = ordering.without(old.dependencies, handovers.holds_back_a_deletion)
                new._dependencies = ordering.without(new.dependencies, handovers.holds_back_an_update)
        return original(update)

    def _wanted(self, rows: Iterable[ResourceRow], handovers: Mapping[int, Handovers]) -> list[RowEdge]:
        """Return pairs of rows. A failed update leaves rows of several templates, and several rows of one name."""
        by_name = collections.defaultdict(list)
        for row in rows:
            by_name[row.name].append(row)
        pairs = []
        for template_id in sorted(handovers, reverse=True):
            for member, needed in sorted(self.rule(handovers[template_id].old)):
                for row, required in itertools.product(by_name[member], by_name[needed]):
                    if template_id in (row.current_template_id, required.current_template_id):
                        pairs.append((row, required))
        return pairs

    def _forget(self, stack: Stack, edges: Iterable[RowEdge], why: str) -> None:
        for row, required in edges:
            row.requires = [each for each in row.requires if each != required.id]
            # If a worker has the row, this is left to the next traversal.
            if row.select_and_update({"requires": list(row.requires)}, atomic_key=row.atomic_key):
                row.atomic_key = (row.atomic_key or 0) + 1
            self.log.changed(stack, f"forgot the stored edge from {row.name} to {required.name}, which {why}")

    def tell_the_workers(
        self,
        original: Callable[..., None],
        stack: Stack,
        pre_converge: Callable[[], None] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        def before_any_worker_starts() -> None:
            with self.log.guard(stack):
                added = ordering.added_edges(stack.dependencies)
                if added and KEY not in stack.current_deps:
                    stack.current_deps[KEY] = {"edges": sorted(added), "converge": bool(stack.converge)}
                    stack.store()
            if callable(pre_converge):
                pre_converge()

        original(stack, before_any_worker_starts, *args, **kwargs)

    def store_only_heats_edges(
        self,
        original: Callable[..., Any],
        checker: CheckResource,
        context: RequestContext,
        traversal: str,
        tmpl: Template,
        resource_data: Mapping[str, Any],
        is_update: bool,
        resource: Resource,
        stack: Stack,
        adopt_data: Any,
    ) -> Any:
        """The worker makes `requires` of the data that it is given here. Functions read it from the stack."""
        with self.log.guard(stack):
            note = (stack.current_deps or {}).get(KEY)
            if note and resource_data:
                ours = {needed for member, needed in note["edges"] if member == resource.name}
                resource_data = {name: data for name, data in resource_data.items() if name not in ours}
                # Heat passes --converge only to the resources that wait for no other.
                if note["converge"] and not resource_data:
                    resource.converge = True
        return original(checker, context, traversal, tmpl, resource_data, is_update, resource, stack, adopt_data)

    def migrate_only_heats_edges(self, original: Callable[..., None], stack: Stack) -> None:
        with self.log.guard(stack):
            stack._dependencies = ordering.without(stack.dependencies, lambda member, needed: True)
        original(stack)


def _handovers(stack: Stack, rows: Iterable[ResourceRow], old_index: OldIndex) -> dict[int, Handovers]:
    """Return the way to the stack's template from each that a row still has, by the ID of that."""
    found = {}
    for template_id in {row.current_template_id for row in rows}:
        index = old_index(template_id)
        if index is not None:
            found[template_id] = Handovers(index, TemplateIndex.of(stack))
    return found


def _holds_back_a_deletion(handovers: Mapping[int, Handovers], row: ResourceRow, required: ResourceRow) -> bool:
    # The member's own row may have moved on to a later template.
    handover = handovers.get(required.current_template_id)
    return handover is not None and handover.holds_back_a_deletion(row.name, required.name)


def _closing_a_cycle(rows: Rows, old_index: OldIndex) -> list[RowEdge]:
    """Return stored edges without which the rows can be ordered, sparing those that a template spells out."""
    stored = []
    for row in rows.values():
        stored += [(row, rows[each]) for each in row.requires if each in rows]
    if not _rejected(rows, stored):
        return []
    stored.sort(key=lambda edge: not _is_spelt_out(edge[0], edge[1], old_index))
    return _rejected(rows, stored)


def _rejected(rows: Rows, edges: Iterable[RowEdge]) -> list[RowEdge]:
    # Heat also orders a row before the one that it replaces.
    accepted = {key: {row.replaces} & rows.keys() for key, row in rows.items()}
    rejected = []
    for row, required in edges:
        if row.id in reachable(required.id, accepted.__getitem__):
            rejected.append((row, required))
        else:
            accepted[row.id].add(required.id)
    return rejected


def _is_spelt_out(row: ResourceRow, required: ResourceRow, old_index: OldIndex) -> bool:
    index = old_index(row.current_template_id)
    if index is None or row.name not in index.resources:
        return False
    return required.name in index.definition.resource_definition(row.name).required_resource_names()


def _stored_by_us(
    stack: Stack, graph: Dependencies, wanted: Iterable[RowEdge], old_index: OldIndex
) -> Iterator[RowEdge]:
    """Yield the edges that release 1.0.0 stored, or an engine without the package in a mixed fleet."""
    for row, required in wanted:
        if required.id in row.requires and row.name in stack and required.name in stack:
            is_heats = stack[required.name] in ordering.stock_requirements(graph, stack[row.name])
            if not is_heats and not _is_spelt_out(row, required, old_index):
                yield row, required


def _delete_in_order(graph: Dependencies, wanted: Iterable[RowEdge]) -> None:
    nodes = set(graph.graph())
    for row, required in wanted:
        first, second = stacks.ConvergenceNode(row.id, False), stacks.ConvergenceNode(required.id, False)
        if {first, second} <= nodes and second not in reachable(first, graph.requires):
            graph += (second, first)
