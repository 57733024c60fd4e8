# SPDX-License-Identifier: Apache-2.0
"""Find the resources that own a security group's rule."""

from __future__ import annotations

import contextlib
from typing import Any

import sqlalchemy
from heat.common import exception

from heat_fixes.fixes.network.keep_security_rules import rules
from heat_fixes.heatlib import database, failures, replacements
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.database import PHYSICAL_ID, RESOURCE, STACK

ATTEMPTS = failures.Attempts("rules")  # each is all the rules that a group was to have


def possibly_own(group: Resource) -> set[Any]:
    """Return the `meaning` of each rule that a failed create or update of a group may have left."""
    found = [*rules.DEFAULT_EGRESS, *(rule for attempt in ATTEMPTS.of(group) for rule in attempt)]
    if not ATTEMPTS.of(group):
        # It failed on an engine without the package. Its definition is that of the failed update.
        with contextlib.suppress(ValueError):
            found += rules.wanted(group, group.t.properties(group.properties_schema, group.context))
    return {rules.meaning_or_none(rule) for rule in found}


def made_by_resources(group: Resource) -> set[str]:
    """Return the IDs of a group's rules that a SecurityGroupRule has made, in any stack of the project."""
    ids = [each["id"] for each in rules.present(group, group.resource_id)]
    return {row.physical_id for row in _owners(group, ids)}


def is_shared(rule: Resource) -> bool:
    owners = _owners(rule, [rule.resource_id])
    return any(row.id != rule.id and row.root_stack_id == rule.root_stack_id for row in owners)


def is_listed_by_its_group(rule: Resource, live: rules.Rule) -> bool:
    """Return whether a group that the same top stack has made lists a rule, or is being updated to."""
    row = database.resource_with_id(rule.root_stack_id, live["security_group_id"])
    if row is None or row.action == "DELETE":
        return False
    with contextlib.suppress(exception.NotFound), replacements.loaded(rule.context, row) as group:
        if group.external_id:
            return False
        stored = group.frozen_definition().properties(group.properties_schema, group.context)
        attempts = ATTEMPTS.of(group)
        wanted = attempts[-1] if attempts else rules.wanted(group, stored)
        return rules.meaning(live) in map(rules.meaning_or_none, wanted)
    return False


def _owners(resource: Resource, rule_ids: list[str]) -> list[Row]:
    """Return the project's resources that have made one of the rules, and are not deleting it."""
    in_project = sqlalchemy.select(STACK.c.id).where(
        STACK.c.tenant == resource.stack.tenant_id, STACK.c.deleted_at.is_(None)
    )
    conditions = RESOURCE.c.stack_id.in_(in_project), PHYSICAL_ID.in_(rule_ids), RESOURCE.c.action != "DELETE"
    rows = database.fetch(database.resources().where(*conditions))
    return [row for row in rows if not replacements.is_external(resource.context, row)]
