# SPDX-License-Identifier: Apache-2.0
"""Which of Heat's resources ask for a rule."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Callable, Iterator, Mapping

import sqlalchemy
import tenacity

from heat_fixes import stock
from heat_fixes.fixes.keep_security_rules import rules
from heat_fixes.helpers import database, nesting
from heat_fixes.helpers.database import PHYSICAL_ID, RESOURCE, STACK
from heat_fixes.helpers.references import SECURITY_GROUP
from heat_fixes.helpers.template_index import Target, TemplateIndex

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Row

REQUIRES = [database, rules]
GROUP, RULE = "OS::Neutron::SecurityGroup", "OS::Neutron::SecurityGroupRule"


def on_rules_of(group: Resource) -> Callable[[rules.Rule], bool]:
    """Return whether a rule is one that a SecurityGroupRule has made, in any stack of the project, or is about to."""
    ids = [each["id"] for each in rules.present(group, group.resource_id)]
    made = {row.physical_id for row in _rows(group, ids)}
    planned = set(_planned(group))
    return lambda rule: rule["id"] in made or rules.meaning(rule) in planned


def may_share(rule: Resource, twin_id: str) -> bool:
    """Return whether a rule in Neutron is of the same top stack: another resource's, or one of its groups'."""
    owners = _rows(rule, [twin_id])
    if owners:
        return any(row.root_stack_id == rule.root_stack_id for row in owners)
    group_id = rule.properties[rule.SECURITY_GROUP]
    return database.resource_with_id(rule.root_stack_id, group_id) is not None


def outlasts_its_deleters(rule: Resource) -> bool:
    """Return whether a rule that has just been taken over is still there, once no other resource is deleting it."""
    conditions = RESOURCE.c.action == "DELETE", RESOURCE.c.status == "IN_PROGRESS", PHYSICAL_ID == rule.resource_id
    deleters = database.resources().where(RESOURCE.c.root_stack_id == rule.root_stack_id, *conditions)
    while_any = tenacity.Retrying(
        retry=tenacity.retry_if_result(bool), wait=tenacity.wait_fixed(0.5), stop=tenacity.stop_after_delay(10)
    )
    with contextlib.suppress(tenacity.RetryError):
        while_any(database.fetch, deleters)
    return any(each["id"] == rule.resource_id for each in rules.present(rule, rule.properties[rule.SECURITY_GROUP]))


def is_still_wanted(rule: Resource) -> bool:
    """Return whether the rule of a resource that is being deleted is another's too, or is now listed in its group."""
    if any(row.id != rule.id for row in _rows(rule, [rule.resource_id])):
        return True
    group_id = rule.properties[rule.SECURITY_GROUP]
    row = database.resource_with_id(rule.root_stack_id, group_id)
    if row is None or row.action == "DELETE" or "GroupDescription" in database.properties_of(row):
        return False  # the last is an EC2 group, which has no `rules`
    group = object.__new__(stock.classes()[GROUP])  # only to format its rules
    group.resource_id = group_id
    listed = [_with_defaults(each) for each in database.properties_of(row).get("rules") or ()]
    wanted = {rules.meaning(each) for each in rules.wanted(group, listed)}
    with rule.client_plugin().ignore_not_found:
        for live in rules.present(rule, group_id):
            if live["id"] == rule.resource_id:
                return rules.meaning(live) in wanted
    return False


def _rows(asker: Resource, rule_ids: list[str]) -> list[Row]:
    """Return the project's resources that have one of the rules, and are not deleting it."""
    in_project = sqlalchemy.select(STACK.c.id).where(
        STACK.c.tenant == asker.stack.tenant_id, STACK.c.deleted_at.is_(None)
    )
    conditions = RESOURCE.c.stack_id.in_(in_project), PHYSICAL_ID.in_(rule_ids), RESOURCE.c.action != "DELETE"
    return database.fetch(database.resources().where(*conditions))


def _planned(group: Resource) -> Iterator[tuple[Any, ...] | None]:
    """Yield what each SecurityGroupRule beside a group will mean, so that a rule can move there from `rules`."""
    index = TemplateIndex.of(group.stack)
    for name in index.resources:
        if index.type_of(name) != RULE:
            continue
        properties = index.known_properties(name)
        is_known = not nesting.is_stand_in(properties.get("remote_group"))
        if is_known and Target(group.name) in index.targets(name, SECURITY_GROUP):
            yield meaning_of(properties)


def meaning_of(properties: Mapping[str, Any]) -> tuple[Any, ...] | None:
    """Return what a SecurityGroupRule lets through, or None if that needs a value that is not known yet."""
    rule = {"protocol": "tcp", **_with_defaults(properties), "remote_group_id": properties.get("remote_group")}
    return rules.meaning_or_none(rule)


def _with_defaults(written: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in written.items() if value is not None}
    return {"direction": "ingress", "ethertype": "IPv4", "remote_mode": "remote_ip_prefix", **given}
