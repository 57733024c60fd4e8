# SPDX-License-Identifier: Apache-2.0
"""Tell which of the resources that a failed update has deleted must not be created again unasked."""

from __future__ import annotations

from typing import Iterable

from heat_fixes.heatlib import database, volumes
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.graph import ordering
from heat_fixes.heatlib.templates import references
from heat_fixes.heatlib.templates.index import TemplateIndex

HOLD_DATA = (*volumes.TYPES, "AWS::S3::Bucket", "OS::Manila::Share", "OS::Swift::Container", "OS::Trove::Instance")


def reason_to_leave_out(resource: Resource) -> str | None:
    index = TemplateIndex.of(resource.stack)
    missing = missing_in(database.resources_of(resource.stack.id))
    if references.depends_on(index.properties(resource.name)) & missing:
        return "refers to a resource that is missing too"
    if ordering.waits_for_a_guest(index, [resource]):
        return "might wait for a signal that nobody sends again"
    return _reason_in(index, resource.name)


def missing_in(rows: Iterable[Row]) -> set[str]:
    """Return the names of a stack's resources that a rollback has left out, or has failed to create."""
    current = [row for row in rows if not row.replaced_by]
    left_out = {row.name for row in current if row.action == "ROLLBACK" and not row.physical_id}
    return left_out | {row.name for row in current if (row.action, row.status) == ("CREATE", "FAILED")}


def _reason_in(index: TemplateIndex, name: str) -> str | None:
    definition = index.definition.resource_definition(name)
    if definition.deletion_policy() == definition.RETAIN and not definition.external_id():
        return "a new one would stand beside what deletion_policy has retained"
    if index.type_of(name) in HOLD_DATA:
        return "a new one would lack its data"
    below = index.below(name)
    return next(filter(None, (_reason_in(below, each) for each in below.resources)), None) if below else None
