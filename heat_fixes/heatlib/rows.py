# SPDX-License-Identifier: Apache-2.0
"""Find a resource's place among the nested stacks, and load it from its row."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from heat.common import exception

from heat_fixes import runs
from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import RequestContext, Resource, Row

REQUIRES = ["heat.engine.resource:Resource.load"]


class Place(NamedTuple):
    """A name in a stack. A resource and its replacement have the same."""

    stack_id: str
    name: str


def load(context: RequestContext, row: Row) -> Resource | None:
    """Return the resource of a row, with the definition that it was last given, or None if it has gone."""
    with contextlib.suppress(exception.NotFound):
        resource, _definition, stack = Resource.load(context, row.id, None, False, {})
        resource.own_stack = stack  # Heat's own reference is weak
        return resource
    return None


def may_have_a_predecessor(new: Resource) -> bool:
    """Return False on the legacy engine, while the top stack is being created, and in a dry run."""
    if not (new.stack.convergence and new.root_stack_id and runs.is_real(new.stack)):
        return False
    top = database.stack_row(new.root_stack_id)
    return top is not None and (top.action, top.status) != ("CREATE", "IN_PROGRESS")


def places(stack_id: str, name: str) -> list[Place]:
    """Return the places from the top stack down to a resource."""
    stack = database.stack_row(stack_id)
    above = places(stack.owner_id, stack.parent_resource_name) if stack and stack.owner_id else []
    return [*above, Place(stack_id, name)]


def at_and_above(row: Row) -> list[Row]:
    """Return a row and those of the nested stacks that it is in, from the nearest."""
    owner = None if row.stack_id == row.root_stack_id else database.resource_with_id(row.root_stack_id, row.stack_id)
    return [row, *at_and_above(owner)] if owner else [row]


def is_going(row_id: int) -> bool:
    """Return whether Heat is deleting a resource, or has done so. Only its row knows what other workers do."""
    row = database.resource_row(row_id)
    return row is None or (row.action == "DELETE" and row.status != "FAILED")


def is_external(context: RequestContext, row: Row) -> bool:
    if row.action in ("CREATE", "UPDATE"):  # Heat does neither to a resource with external_id, and loading is slow
        return False
    resource = load(context, row)
    return bool(resource and resource.external_id)
