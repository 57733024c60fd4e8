# SPDX-License-Identifier: Apache-2.0
"""Tell from the new templates whether a port's replacement would have to become the parent of the same trunk."""

from __future__ import annotations

from typing import Sequence

from heat_fixes.heatlib import database, marks, replacements
from heat_fixes.heatlib.classes import Resource, Row, Stack
from heat_fixes.heatlib.ports import lookups
from heat_fixes.heatlib.templates import references
from heat_fixes.heatlib.templates.index import TemplateIndex
from heat_fixes.heatlib.templates.references import PORT

TRUNK = "OS::Neutron::Trunk"


def trunk_that_cannot_follow(port: Resource) -> str | None:
    """Return the name of such a trunk. In doubt there is none, and the update goes as on stock Heat."""
    if not (port.resource_id and port.root_stack_id):
        return None
    details = (lookups.port(port, port.resource_id) or {}).get("trunk_details")
    row = database.resource_with_id(port.root_stack_id, details["trunk_id"]) if details else None
    return row.name if row and _is_updated_in_place(row) and _keeps_its_parent(port, row) else None


def _is_updated_in_place(row: Row) -> bool:
    is_leaving = row.action == "DELETE" or row.replaced_by
    return not (is_leaving or any(map(marks.is_unhealthy, replacements.rows_up_to(row, row.root_stack_id))))


def _keeps_its_parent(port: Resource, row: Row) -> bool:
    ours, theirs = replacements.places(port.stack.id, port.name), replacements.places(row.stack_id, row.name)
    depth = sum(one.stack_id == other.stack_id for one, other in zip(ours, theirs)) - 1
    stack_id = ours[depth].stack_id
    stack = port.stack if stack_id == port.stack.id else Stack.load(port.context, stack_id=stack_id)
    index, source = TemplateIndex.of(stack), ours[depth].name
    names = [place.name for place in theirs[depth:]]
    if names[0] == source or not _is_a_trunk(index, names):
        return False
    properties = index.properties(names[0])
    if len(names) > 1:
        return source in references.depends_on(properties)
    parents = references.values_at(properties, "port")
    named = [index.named(PORT, str(references.constant(each))) for each in parents]
    return source in references.depends_on(parents) or source in named


def _is_a_trunk(index: TemplateIndex | None, names: Sequence[str]) -> bool:
    """Follow the names down through the nested templates."""
    name, *below = names
    if index is None or name not in index.resources:
        return False
    return _is_a_trunk(index.below(name), below) if below else index.type_of(name) == TRUNK
