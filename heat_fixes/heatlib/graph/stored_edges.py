# SPDX-License-Identifier: Apache-2.0
"""Order the deletion of a stack's rows, and remove from their `requires` the edges that must not be there."""

from __future__ import annotations

import collections
import functools
import itertools
from typing import Callable, Iterable, Mapping, Tuple

from heat.engine import stack as stacks

from heat_fixes import FixLog
from heat_fixes.heatlib.classes import Dependencies, ResourceRow, Stack
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.graph import ordering
from heat_fixes.heatlib.graph.conflicts import Conflicts
from heat_fixes.heatlib.graph.prerequisites import Edge
from heat_fixes.heatlib.templates.index import TemplateIndex, reachable

RowEdge = Tuple[ResourceRow, ResourceRow]  # a row, and the one that it requires

REQUIRES = ["heat.engine.stack:ConvergenceNode", "heat.objects.resource:Resource.select_and_update"]


class StoredEdges:
    """A stack's rows, by their IDs. A failed update leaves rows of several templates, and several of one name."""

    def __init__(self, stack: Stack, rows: Mapping[int, ResourceRow]) -> None:
        self.stack, self.rows = stack, rows
        self._old_index = functools.lru_cache(maxsize=None)(functools.partial(TemplateIndex.stored, stack))

    @cached_property
    def conflicts(self) -> dict[int, Conflicts]:
        """Compare each template that a row still has, by its ID, with the stack's new one."""
        found = {}
        for template_id in {row.current_template_id for row in self.rows.values()}:
            index = self._old_index(template_id)
            if index is not None:
                found[template_id] = Conflicts(index, TemplateIndex.of(self.stack))
        return found

    def pairs_of_rows(self, edges_in: Callable[[TemplateIndex], set[Edge]]) -> list[RowEdge]:
        """Return the rows at the ends of the edges of each old template."""
        by_name = collections.defaultdict(list)
        for row in self.rows.values():
            by_name[row.name].append(row)
        pairs = []
        for template_id in sorted(self.conflicts, reverse=True):
            for member, needed in sorted(edges_in(self.conflicts[template_id].old)):
                for row, required in itertools.product(by_name[member], by_name[needed]):
                    if template_id in (row.current_template_id, required.current_template_id):
                        pairs.append((row, required))
        return pairs

    def blocks_a_deletion(self, row: ResourceRow, required: ResourceRow) -> bool:
        conflicts = self.conflicts.get(required.current_template_id)  # `row` may be of a later template by now
        return conflicts is not None and conflicts.blocks_a_deletion(row.name, required.name)

    def forget_added(self, log: FixLog, graph: Dependencies, added: Iterable[RowEdge]) -> None:
        """Remove the edges that release 1.0.0 has stored, or an engine without the package in a mixed fleet."""
        stack = self.stack
        for row, required in added:
            if required.id in row.requires and row.name in stack and required.name in stack:
                is_heats = stack[required.name] in ordering.stock_requirements(graph, stack[row.name])
                if not is_heats and not self._is_explicit(row, required):
                    self._forget(log, row, required, "is not Heat's own")

    def break_cycles(self, log: FixLog) -> None:
        """Remove edges until the rows can be ordered. Those that a template has explicitly go last."""
        stored = []
        for row in self.rows.values():
            stored += [(row, self.rows[each]) for each in row.requires if each in self.rows]
        if self._circular(stored):
            stored.sort(key=lambda edge: not self._is_explicit(*edge))
            for row, required in self._circular(stored):
                self._forget(log, row, required, "closes a cycle")

    def _circular(self, edges: Iterable[RowEdge]) -> list[RowEdge]:
        # Heat also orders a row before the one that it replaces.
        accepted = {key: {row.replaces} & self.rows.keys() for key, row in self.rows.items()}
        rejected = []
        for row, required in edges:
            if row.id in reachable(required.id, accepted.__getitem__):
                rejected.append((row, required))
            else:
                accepted[row.id].add(required.id)
        return rejected

    def _is_explicit(self, row: ResourceRow, required: ResourceRow) -> bool:
        index = self._old_index(row.current_template_id)
        if index is None or row.name not in index.resources:
            return False
        return required.name in index.definition.resource_definition(row.name).required_resource_names()

    def _forget(self, log: FixLog, row: ResourceRow, required: ResourceRow, why: str) -> None:
        row.requires = [each for each in row.requires if each != required.id]
        # If a worker has the row, this is left to the next traversal.
        if row.select_and_update({"requires": list(row.requires)}, atomic_key=row.atomic_key):
            row.atomic_key = (row.atomic_key or 0) + 1
        log.changed(self.stack, f"forgot the stored edge from {row.name} to {required.name}, which {why}")


def delete_in_order(graph: Dependencies, edges: Iterable[RowEdge]) -> None:
    """Have each row deleted before the one that it requires, unless that would be circular."""
    nodes = set(graph.graph())
    for row, required in edges:
        first, second = stacks.ConvergenceNode(row.id, False), stacks.ConvergenceNode(required.id, False)
        if {first, second} <= nodes and second not in reachable(first, graph.requires):
            graph += (second, first)
