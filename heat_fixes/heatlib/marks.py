# SPDX-License-Identifier: Apache-2.0
"""Read what a user has marked: `delete_before_replace` in a template, and a resource as unhealthy."""

from __future__ import annotations

import re

import sqlalchemy
from oslo_utils import strutils

from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import Resource, Row, StackDefinition
from heat_fixes.heatlib.database import EVENT
from heat_fixes.heatlib.templates import ancestors, references

REQUIRES = ["heat.engine.rsrc_defn:ResourceDefinition._metadata"]
CONSENT = "`metadata: {heat_fixes: {delete_before_replace: true}}`"
HAS_TAKEN = "heat_fixes_has_taken"  # in the data of each resource that has taken something from another
# The reasons that Heat gives for a check that has failed. A user who marks a resource gives any other.
FAILED_CHECK = re.compile(r"\w+: [Rr]esources[.\[]|CHECK aborted|(Engine|Worker) went down")


def is_unhealthy(subject: Resource | Row) -> bool:
    """Return whether a user has marked a resource. `stack check` leaves the same state, even after a mere outage."""
    is_check_failed = (subject.action, subject.status) == ("CHECK", "FAILED")
    return is_check_failed and not FAILED_CHECK.match(subject.status_reason or "")


def consents(definition: StackDefinition, name: str) -> bool:
    if name not in definition.enabled_rsrc_names():
        return False
    metadata = definition.resource_definition(name)._metadata  # its other keys may need data that is not at hand
    return bool(strutils.bool_from_string(references.constant_at(metadata, "heat_fixes", "delete_before_replace")))


def consents_at_or_above(new: Resource) -> bool:
    if consents(new.stack.defn, new.name):
        return True
    return any(consents(stack.defn, name) for stack, name in ancestors.above(new.stack))


def has_taken_in_an_unfinished_update(row: Row) -> bool:
    """Going back must undo that, although the old template has no mark."""
    if row.id not in [each.id for each in database.rows_with_data(row.root_stack_id, HAS_TAKEN)]:
        return False
    completions = sqlalchemy.select(EVENT.c.id).where(
        EVENT.c.stack_id == row.root_stack_id,
        EVENT.c.physical_resource_id == row.root_stack_id,
        EVENT.c.resource_action.in_(["UPDATE", "ROLLBACK"]),
        EVENT.c.resource_status == "COMPLETE",
        EVENT.c.created_at >= row.created_at,
    )
    return not database.fetch(completions.limit(1))
