# SPDX-License-Identifier: Apache-2.0
"""Answer, for every fix, whether the running operation removes a resource."""

from __future__ import annotations

import contextlib
import enum
from typing import Iterable

from heat.common import exception

from heat_fixes import runs
from heat_fixes.heatlib import database, groups, marks, rows
from heat_fixes.heatlib.classes import Resource, Row, Stack, Template
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.templates import ancestors
from heat_fixes.heatlib.templates.index import TemplateIndex


class Fate(enum.Enum):
    STAYS = "stays"  # as far as is known: Heat may yet replace it for a property that has changed
    REPLACED = "replaced"  # by a resource of the same name and type, in the same stack
    DROPPED = "dropped"  # or renamed, or given another type, or in a stack that goes


def is_removed(viewer: Resource, row: Row) -> bool:
    return Plan(viewer, row).fate is not Fate.STAYS


def dropped_among(stack: Stack, names: Iterable[str]) -> set[str]:
    """Return the names that a stack's new template lacks. For many rows, that is quicker than a plan for each."""
    return set(names) - TemplateIndex.of(stack).resources


class Plan:
    """What the running operation does to a row, as seen by a resource that Heat is working on.

    Heat updates from the top down. So the nearest stack above both has its new template already, and the templates
    below it follow from that. A resource asks about its own row only when Heat is about to replace it.
    """

    def __init__(self, viewer: Resource, row: Row) -> None:
        self.viewer, self.row = viewer, row
        upwards = [row] if row.stack_id == viewer.stack.id else rows.at_and_above(row)
        stack_ids = [each.stack_id for each in upwards]
        stack = viewer.stack if row.stack_id == viewer.stack.id else ancestors.main_stack(viewer.stack)
        name = viewer.name
        above = ancestors.above(stack)
        while stack.id not in stack_ids and stack.owner_id:
            stack, name = next(above)
        self.common = stack
        self.place = rows.Place(stack.id, name)  # the viewer's, or that of the nested stack which it is in
        # No resource owns the stack into which the legacy engine moves what it replaces.
        self._is_in_a_backup = stack.id not in stack_ids
        self.rows = [row] if self._is_in_a_backup else upwards[stack_ids.index(stack.id) :: -1]

    @cached_property
    def steps(self) -> list[tuple[TemplateIndex, str]]:
        """The new template and the name of each of `rows`, down to the first that is dropped or cannot be read."""
        found = []
        index: TemplateIndex | None = TemplateIndex.of(self._newest_common)
        for row, inner in zip(self.rows, [*self.rows[1:], None]):
            if index is None:
                break
            found.append((index, row.name))
            index = index.below(row.name, inner.name) if inner and row.name in index.resources else None
        return found

    @cached_property
    def fate(self) -> Fate:
        if self.row.id == self.viewer.id:
            return Fate.REPLACED
        if self._is_in_a_backup or self.is_in_a_deleted_stack:
            return Fate.DROPPED
        if runs.is_real(self.viewer.stack) and self.common.status == self.common.COMPLETE:
            return Fate.STAYS  # a scaling signal updates nothing above its group
        for (index, name), row in zip(self.steps, self.rows):
            if name not in index.resources or self._changes_its_type(row, index):
                return Fate.DROPPED
        for row in self.rows:
            if self._is_superseded(row) or self._is_replaced_for_its_check(row):
                return Fate.REPLACED if row is self.row else Fate.DROPPED
        return Fate.DROPPED if rows.is_going(self.row.id) else Fate.STAYS

    def is_past_repair(self) -> bool:
        """Return whether Heat will replace a resource because it has failed. Unlike `fate`, this asks the cloud."""
        resource = rows.load(self.viewer.context, self.row) if self.row.status == "FAILED" else None
        return bool(resource and resource.needs_replace_failed())

    @cached_property
    def is_in_a_deleted_stack(self) -> bool:
        """Whether Heat is deleting the row's stack, or one above it. Nothing can go back to it then."""
        return any(stack is None or stack.action == "DELETE" for stack in self._stack_rows.values())

    @cached_property
    def _stack_rows(self) -> dict[str, Row | None]:
        return {row.stack_id: database.stack_row(row.stack_id) for row in self.rows}

    @cached_property
    def _newest_common(self) -> Stack:
        """A rollback may have overtaken the viewer."""
        stored = self._stack_rows.get(self.common.id)
        is_a_worker = self.common.convergence and runs.is_real(self.viewer.stack)
        if is_a_worker and stored and stored.current_traversal != self.common.current_traversal:
            return Stack.load(self.viewer.context, stack_id=self.common.id, force_reload=True)
        return self.common

    def _changes_its_type(self, row: Row, index: TemplateIndex) -> bool:
        stack = self._stack_rows[row.stack_id]
        template_id = row.current_template_id or (stack and stack.raw_template_id)  # the legacy engine notes none
        with contextlib.suppress(exception.NotFound, KeyError):  # a check on Heat 27 can delete the template
            old = Template.load(self.viewer.context, template_id)
            return groups.class_in(old, row.name) is not index.class_of(row.name)
        return False

    def _is_superseded(self, row: Row) -> bool:
        """Of several rows with one name, a traversal's graph has the one that Heat has chosen to update."""
        if not (row.replaced_by or row.replaces):
            return False
        stack = self._stack_rows[row.stack_id]
        has_begun = row.stack_id == self.common.id or (stack is not None and stack.status == "IN_PROGRESS")
        if not (has_begun and runs.is_real(self.viewer.stack)):
            return False
        graph = database.graph_of(row.stack_id)
        is_passed_over = (row.id, False) in graph and (row.id, True) not in graph
        has_a_new_successor = bool(row.replaced_by) and (row.replaced_by, False) not in graph
        return is_passed_over or (has_a_new_successor and not rows.is_going(row.replaced_by))

    def _is_replaced_for_its_check(self, row: Row) -> bool:
        if (row.action, row.status) != marks.UNHEALTHY:
            return False
        nested = database.stack_row(row.physical_id)
        if nested:  # if the check has found a fault inside it, Heat replaces only what is faulty
            return (nested.action, nested.status) != marks.UNHEALTHY
        resource = rows.load(self.viewer.context, row)
        return marks.is_unhealthy(row) or bool(resource and resource.always_replace_on_check_failed)
