# SPDX-License-Identifier: Apache-2.0
"""Decide whether a resource can wait for Heat to delete another one, and whether it is its group member's turn."""

from __future__ import annotations

from typing import Any

from heat.common import exception

from heat_fixes.heatlib import database, groups, journal, removal, rows
from heat_fixes.heatlib.classes import Resource, Row, Stack
from heat_fixes.heatlib.templates import ancestors, references
from heat_fixes.heatlib.templates.index import reachable

REQUIRES = ["heat.engine.rsrc_defn:ResourceDefinition._update_policy"]
MOST_MEMBERS_WAITING = 16  # each takes two of an engine's 64 threads


def may_yet_go(viewer: Resource, row: Row) -> bool:
    """Return whether Heat is going to delete a row, or has yet to get to it, and can do so while the viewer waits."""
    if rows.is_going(row.id):
        return True
    if not _is_running(viewer):
        return False
    journal.AWAITED.record(viewer, row.id)
    if _is_held_up_by(viewer, row, {viewer.id}):
        return False
    return removal.is_removed(viewer, row) or not is_finished_with(viewer, row)


def is_finished_with(viewer: Resource, row: Row) -> bool:
    """Return whether the running operation has got past a row, as far as the viewer can tell."""
    stack, _, theirs = _in_common_stack(viewer, row)
    return theirs is None or stack.action == stack.CREATE or _is_up_to_date(theirs, stack.t.id)


def is_its_turn(resource: Resource) -> bool:
    """Return whether the earlier members of each group above a resource have completed, apart from those of its batch.

    Raise once the update has failed, so that the first failure spares the other members.
    """
    if not _is_running(resource):
        raise exception.Error("Another resource has failed, so this one takes nothing out of service.")
    stack, member = resource.stack, resource.name
    for parent, name in ancestors.above(stack):
        if groups.is_group(parent.t, name) and not _is_members_turn(stack, member, _batch_size(parent, name)):
            return False
        stack, member = parent, name
    return True


def _is_members_turn(group: Stack, member: str, batch_size: int) -> bool:
    members = [row for row in database.resources_of(group.id) if not row.replaced_by and row.action != "DELETE"]
    unfinished = {row.name for row in members if not _is_up_to_date(row, group.t.id)} & set(
        group.defn.enabled_rsrc_names()
    )
    if sum(name < member for name in unfinished) < batch_size:
        return True
    if sum(row.status == "IN_PROGRESS" for row in members) > MOST_MEMBERS_WAITING + batch_size:
        raise exception.Error(
            f"More than {MOST_MEMBERS_WAITING} members would have to wait for their turn. Give the group a rolling"
            " update, and change the members through its properties."
        )
    return False


def _batch_size(stack: Stack, group: str) -> int:
    definition = stack.defn.resource_definition(group)
    settings: Any = {**references.raw_properties(definition), "policy": definition._update_policy}
    sizes = [
        references.constant_at(settings, "policy", "rolling_update", "max_batch_size"),
        references.constant_at(settings, "rolling_updates", "max_batch_size"),
    ]
    return max(int(size or 1) for size in sizes)


def _is_up_to_date(row: Row, template_id: int) -> bool:
    return bool(row.current_template_id == template_id and row.status == "COMPLETE" and not row.replaced_by)


def _is_running(resource: Resource) -> bool:
    """Once another resource has failed the stack, Heat starts nothing that this one could wait for."""
    stacks = [database.stack_row(place.stack_id) for place in rows.places(resource.stack.id, resource.name)]
    return all(stack and stack.status != "FAILED" for stack in stacks)


def _is_held_up_by(viewer: Resource, row: Row, seen: set[int]) -> bool:
    """Follow the other resources that wait: two that swap their ports each wait for the other's predecessor."""
    if _comes_after(viewer, row):
        return True
    for other in journal.AWAITED.owners(viewer.context, viewer.root_stack_id):
        if other.id not in seen and other.status == other.IN_PROGRESS and _comes_after(other, row):
            awaited = filter(None, map(database.resource_row, journal.AWAITED.items(other)))
            if any(_is_held_up_by(viewer, each, {*seen, other.id}) for each in awaited):
                return True
    return False


def _comes_after(resource: Resource, row: Row) -> bool:
    """Return whether Heat gets to a row only once a resource has finished."""
    stack, ours, theirs = _in_common_stack(resource, row)
    if not (ours and theirs):
        return True
    if not stack.convergence:
        if stack.action != stack.DELETE:
            return False
        return stack[theirs.name] in reachable(stack[ours.name], stack.dependencies.requires)
    graph = database.graph_of(stack.id)
    is_updated = (theirs.id, True) in graph and not theirs.replaced_by
    earlier = reachable((theirs.id, is_updated), lambda node: graph.get(node, ()))
    if ours.action == "DELETE":
        return (ours.id, False) in earlier
    return (ours.id, True) in earlier or (ours.replaces, True) in earlier  # a replacement has its predecessor's node


def _in_common_stack(resource: Resource, row: Row) -> tuple[Stack, Row | None, Row | None]:
    """Return the nearest stack that has both, and the row there that is, or holds, each of them."""
    stack_id = removal.Plan(resource, row).common.id

    def holder(row_id: int) -> Row | None:
        fresh = database.resource_row(row_id)
        return next((each for each in rows.at_and_above(fresh) if each.stack_id == stack_id), None) if fresh else None

    return Stack.load(resource.context, stack_id=stack_id, force_reload=True), holder(resource.id), holder(row.id)
