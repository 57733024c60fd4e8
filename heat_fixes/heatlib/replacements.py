# SPDX-License-Identifier: Apache-2.0
"""Find out whether the running update replaces one resource with another, under any name."""

from __future__ import annotations

import contextlib
from typing import Iterator, NamedTuple

from heat.common import exception

from heat_fixes import runs
from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import RequestContext, Resource, Row, Stack
from heat_fixes.heatlib.templates.index import TemplateIndex

REQUIRES = ["heat.engine.resource:Resource.load"]


class Place(NamedTuple):
    """A name in a stack. A resource and its replacement have the same."""

    stack_id: str
    name: str


@contextlib.contextmanager
def loaded(context: RequestContext, row: Row) -> Iterator[Resource]:
    """Yield the resource of a row, with the definition that it was last given. Raise NotFound if it has gone."""
    resource, _definition, _stack = Resource.load(context, row.id, None, False, {})
    yield resource  # it refers to its stack only weakly


def may_have_a_predecessor(new: Resource) -> bool:
    """Return False while the top stack is being created, and in a dry run."""
    if not (new.root_stack_id and runs.is_real(new.stack)):
        return False
    top = database.stack_row(new.root_stack_id)
    return top is not None and (top.action, top.status) != ("CREATE", "IN_PROGRESS")


def places(stack_id: str, name: str) -> list[Place]:
    """Return the places from the top stack down to a resource."""
    stack = database.stack_row(stack_id)
    above = places(stack.owner_id, stack.parent_resource_name) if stack and stack.owner_id else []
    return [*above, Place(stack_id, name)]


def rows_up_to(row: Row, stack_id: str) -> list[Row]:
    """Return a row and those above it, as far as the one in a given stack."""
    owner = None if row.stack_id == stack_id else database.resource_with_id(row.root_stack_id, row.stack_id)
    return [row, *rows_up_to(owner, stack_id)] if owner else [row]


def successor(new: Resource, row: Row) -> Place | None:
    """Return the place of `new`, or of a stack above it, if a convergence update deletes the row in its favour."""
    found = None
    for ours, theirs in zip(places(new.stack.id, new.name), places(row.stack_id, row.name)):
        if ours.stack_id != theirs.stack_id:
            break  # the old and the new nested stack of one resource
        found = ours
        if ours.name != theirs.name:
            break
    if found is None or row.id == new.id:
        return None
    rows = rows_up_to(row, found.stack_id)
    if _survives_the_update(new.context, rows[-1], found) or not all(
        is_deleted_with_its_stack(new.context, each) for each in rows
    ):
        return None
    return found


def is_at_or_below(row: Row, top: Row) -> bool:
    return row.id == top.id or any(each.stack_id == top.physical_id for each in places(row.stack_id, row.name))


def is_going(row_id: int) -> bool:
    """Return whether Heat is deleting a resource, or has done so. Only its row knows what other workers do."""
    row = database.resource_row(row_id)
    return row is None or (row.action == "DELETE" and row.status != "FAILED")


def stays(stack: Stack, row: Row) -> bool:
    """Return whether a resource's stack has it in its newest template, and Heat is deleting neither."""
    is_leaving = stack.action == stack.DELETE or row.action == "DELETE" or row.replaced_by
    return not is_leaving and row.name in TemplateIndex.of(stack).resources


def is_up_to_date(context: RequestContext, row: Row) -> bool:
    """Return whether Heat has finished with a resource for the template that each stack above it now has."""
    top = database.stack_row(row.root_stack_id)
    for each in rows_up_to(row, top.id) if top else ():
        stack = Stack.load(context, stack_id=each.stack_id)
        if each.current_template_id != stack.t.id or each.status != "COMPLETE" or not stays(stack, each):
            return False
    return top is not None


def is_deleted_with_its_stack(context: RequestContext, row: Row) -> bool:
    """Return False for a resource with `external_id` or `deletion_policy: Retain`."""
    with contextlib.suppress(exception.NotFound), loaded(context, row) as resource:
        return not resource.external_id and resource.t.deletion_policy() != resource.t.RETAIN
    return False


def is_external(context: RequestContext, row: Row) -> bool:
    if row.action in ("CREATE", "UPDATE"):  # Heat does neither to a resource with external_id, and loading is slow
        return False
    with contextlib.suppress(exception.NotFound), loaded(context, row) as resource:
        return bool(resource.external_id)
    return False


def _survives_the_update(context: RequestContext, row: Row, place: Place) -> bool:
    if row.stack_id != place.stack_id:
        return True  # no resource owns its stack, so nothing is known to delete it
    stack = Stack.load(context, stack_id=row.stack_id)
    if row.name != place.name:
        return row.name in stack.defn.enabled_rsrc_names()
    # A later update may have gone back to it while its successor was still being created.
    return row.current_template_id == stack.t.id and not row.replaced_by
