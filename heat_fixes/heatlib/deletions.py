# SPDX-License-Identifier: Apache-2.0
"""Find out whether the running operation deletes a resource, and whether that has to wait for another one."""

from __future__ import annotations

import collections
from typing import Tuple

from heat_fixes.heatlib import database, replacements
from heat_fixes.heatlib.classes import RequestContext, Resource, Row, Stack
from heat_fixes.heatlib.templates.index import reachable

Node = Tuple[int, bool]  # of convergence's graph: a row's ID, and whether it stands for the update or the deletion

REQUIRES = ["heat.engine.stack:Stack.current_deps"]


def own_row(resource: Resource, physical_id: str) -> Row | None:
    """Return the row of something that the resource's top stack has made, and that would be deleted with it."""
    row = database.resource_with_id(resource.root_stack_id, physical_id)
    if row and all(replacements.is_deleted_with_its_stack(resource.context, each) for each in _at_and_above(row)):
        return row
    return None


def is_leaving(context: RequestContext, row: Row) -> bool:
    """Return whether the running operation deletes or replaces a resource, or a stack above it."""
    for each in _at_and_above(row):
        stack_row = database.stack_row(each.stack_id)
        if stack_row is None or stack_row.backup:  # the legacy engine moves what it replaces into a backup stack
            return True
        if not replacements.stays(Stack.load(context, stack_id=each.stack_id, force_reload=True), each):
            return True
    return False


def is_in_a_deleted_stack(row: Row) -> bool:
    """Return whether Heat is deleting a resource's stack, or one above it. Nothing can go back to it then."""
    stacks = [database.stack_row(each.stack_id) for each in _at_and_above(row)]
    return any(stack and stack.action == "DELETE" for stack in stacks)


def is_running(resource: Resource) -> bool:
    """Once another resource has failed the stack, Heat starts nothing that this one could wait for."""
    stacks = [database.stack_row(place.stack_id) for place in replacements.places(resource.stack.id, resource.name)]
    return all(stack and stack.status != "FAILED" for stack in stacks)


def waits_for(resource: Resource, row: Row) -> bool:
    """Return whether Heat gets to a row only once a resource has finished, which therefore must not wait for it."""
    stack, ours, theirs = _in_common_stack(resource, row)
    if not (ours and theirs):
        return True
    if not stack.convergence:
        if stack.action != stack.DELETE:
            return False
        return stack[theirs.name] in reachable(stack[ours.name], stack.dependencies.requires)

    requires: dict[Node, set[Node]] = collections.defaultdict(set)
    for node, needed in stack.current_deps["edges"]:
        requires[node[0], node[1]].update([(needed[0], needed[1])] if needed else [])
    is_updated = (theirs.id, True) in requires and not theirs.replaced_by
    earlier = reachable((theirs.id, is_updated), requires.__getitem__)
    if ours.action == "DELETE":
        return (ours.id, False) in earlier
    return (ours.id, True) in earlier or (ours.replaces, True) in earlier  # a replacement has its predecessor's node


def is_finished_with(resource: Resource, row: Row) -> bool:
    """Return whether the running operation has got past a row that stays, as far as a resource can tell."""
    stack, _, theirs = _in_common_stack(resource, row)
    if theirs is None or stack.action == stack.CREATE:
        return True
    return bool(theirs.current_template_id == stack.t.id and theirs.status == "COMPLETE" and not theirs.replaced_by)


def _in_common_stack(resource: Resource, row: Row) -> tuple[Stack, Row | None, Row | None]:
    """Return the nearest stack that has both, and the row there that is, or holds, each of them."""
    stack_ids = {place.stack_id for place in replacements.places(row.stack_id, row.name)}
    places = replacements.places(resource.stack.id, resource.name)
    stack_id = [place.stack_id for place in places if place.stack_id in stack_ids][-1]

    def holder(row_id: int) -> Row | None:
        fresh = database.resource_row(row_id)
        return next((each for each in _at_and_above(fresh) if each.stack_id == stack_id), None) if fresh else None

    return Stack.load(resource.context, stack_id=stack_id, force_reload=True), holder(resource.id), holder(row.id)


def _at_and_above(row: Row) -> list[Row]:
    return replacements.rows_up_to(row, row.root_stack_id)
