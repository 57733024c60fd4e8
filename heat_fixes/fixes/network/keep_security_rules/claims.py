# SPDX-License-Identifier: Apache-2.0
"""Find the resources that own a security group's rule."""

from __future__ import annotations

import contextlib
from typing import Any

import sqlalchemy

from heat_fixes.fixes.network.keep_security_rules import rules
from heat_fixes.heatlib import database, journal, rows
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.database import PHYSICAL_ID, RESOURCE, STACK


def had_before(group: Resource) -> dict[Any, rules.Rule | None]:
    """Return, by its `meaning`, each rule that an unfinished update has touched: the rule, or None if it is new."""
    entries = journal.RULES.of(group)
    if group._failed_action and not entries:
        # It failed its creation, or on an engine without the package. Its definition is that of the failure.
        with contextlib.suppress(ValueError):
            listed = rules.listed(group, group.t.properties(group.properties_schema, group.context))
            entries = [journal.Entry(rule, None) for rule in listed]
    return {rules.meaning_or_none(rule): had for rule, had in reversed(entries) if rule}


def made_by_resources(group: Resource, live: list[rules.Rule]) -> set[str]:
    """Return the IDs of a group's rules that a SecurityGroupRule has made, in any stack of the project."""
    return {row.physical_id for row in _owners(group, [each["id"] for each in live])}


def is_shared(rule: Resource) -> bool:
    owners = _owners(rule, [rule.resource_id])
    return any(row.id != rule.id and row.root_stack_id == rule.root_stack_id for row in owners)


def is_listed_by_its_group(rule: Resource, live: rules.Rule) -> bool:
    """Return whether a group that the same top stack has made lists a rule, or is being updated to."""
    row = database.resource_with_id(rule.root_stack_id, live["security_group_id"])
    group = rows.load(rule.context, row) if row and row.action != "DELETE" else None
    if group is None or group.external_id:
        return False
    stored = rules.listed(group, group.frozen_definition().properties(group.properties_schema, group.context))
    added = [rule for rule, had in journal.RULES.of(group) if rule and had is None]
    return rules.meaning(live) in map(rules.meaning_or_none, stored + added)


def _owners(resource: Resource, rule_ids: list[str]) -> list[Row]:
    """Return the project's resources that have made one of the rules, and are not deleting it."""
    in_project = sqlalchemy.select(STACK.c.id).where(
        STACK.c.tenant == resource.stack.tenant_id, STACK.c.deleted_at.is_(None)
    )
    conditions = RESOURCE.c.stack_id.in_(in_project), PHYSICAL_ID.in_(rule_ids), RESOURCE.c.action != "DELETE"
    found = database.fetch(database.resources().where(*conditions))
    return [row for row in found if not rows.is_external(resource.context, row)]
