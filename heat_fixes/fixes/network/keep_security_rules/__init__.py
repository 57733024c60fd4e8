# SPDX-License-Identifier: Apache-2.0
"""A security group never loses a rule that it should have.

Symptoms: an update drops the rules that other resources added, or for a moment all of them. A refused rule or a
failed deletion leaves the group with none. A rule that is listed twice is refused.
Cause: Heat deletes first and creates afterwards, and takes each rule in the group for the group's own.

After a failure, the next update compares a group's rules with Neutron's.
"""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

from neutronclient.common import exceptions as neutron_errors

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.fixes.network.keep_security_rules import claims, rules
from heat_fixes.heatlib import failures, gate, journal, retry, upkeep, verdicts
from heat_fixes.heatlib.classes import Resource, ResourceDefinition

LOG = FixLog("keep_security_rules")


@failures.repairs(journal.RULES)
class CreatesBeforeDeleting(failures.Repairable):
    """A group that adds the rules it lacks, and only then deletes those that nothing asks for."""

    def _create_rules(self, listed: Sequence[Mapping[str, Any]]) -> None:
        try:
            super()._create_rules(listed)
        except neutron_errors.Conflict as refusal:
            if not self.client_plugin().is_conflict(refusal):
                raise
            # Neutron refuses a whole batch for one rule that is there twice.
            live = rules.present(self, self.resource_id)
            rules.apply(self, *rules.changes(live, [self._format_rule(each) for each in listed], lambda rule: False))
            LOG.changed(self, "created its rules one by one, since two are the same")

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        have_changed = self.RULES in prop_diff
        prop_diff.pop(self.RULES, None)
        if have_changed and prop_diff:
            journal.RULES.record(self)  # it says that no rule has been touched so far
        result = super().handle_update(json_snippet, tmpl_diff, prop_diff)
        if have_changed or self._needs_repair:
            _update_rules(self, json_snippet, have_changed)
        return result

    def _delete_rules(self, to_delete: Callable[..., bool] | None = None) -> None:
        # The rules go with the group. If that is in use, they must stay.
        if self.action != self.DELETE:
            super()._delete_rules(to_delete)


@failures.repairs(journal.RULES)
class Ec2Group(failures.Repairable):
    """The same for AWS::EC2::SecurityGroup."""

    def needs_replace_failed(self) -> bool:
        """A successor would lack the rules of other resources."""
        return not (self.resource_id and retry.neutron(self, "show_security_group", self.resource_id))

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> None:
        have_changed = self.SECURITY_GROUP_INGRESS in prop_diff or self.SECURITY_GROUP_EGRESS in prop_diff
        if have_changed or self._needs_repair:
            _update_rules(self, json_snippet, have_changed)

    def handle_delete(self) -> None:
        if self.resource_id is not None:
            gate.delete_security_group(verdicts.on_its_own(self), self.resource_id)


class LeavesAWantedRule(failures.Repairable):
    """A SecurityGroupRule whose rule stays if its group lists it too, or if release 1.1.0 had it share the rule."""

    def handle_delete(self) -> Any:
        reply = self.resource_id and retry.neutron(self, "show_security_group_rule", self.resource_id)
        if not reply:
            return None
        live = reply["security_group_rule"]
        if claims.is_shared(self) or claims.is_listed_by_its_group(self, live):
            LOG.changed(self, "leaves its rule to another resource")
            return None
        super().handle_delete()
        if claims.is_listed_by_its_group(self, live):  # the group came meanwhile, and may have found nothing to do
            rules.add(self, rules.as_request(live))
        return None


def _update_rules(group: Resource, after: ResourceDefinition, have_changed: bool) -> None:
    """A change of the rules deletes strays, as on stock Heat. A repair deletes only what the stack may have made."""
    listed = rules.listed(group, after.properties(group.properties_schema, group.context))
    live = rules.present(group, group.resource_id)
    had = claims.had_before(group)
    wanted = listed + _unlisted_to_keep(group, listed, live, had, have_changed)
    of_other_resources = claims.made_by_resources(group, live)

    def may_delete(rule: rules.Rule) -> bool:
        is_own = group._failed_action == group.CREATE and rules.is_default_egress(rule)
        is_new = had.get(rules.meaning(rule), rule) is None
        return rule["id"] not in of_other_resources and (have_changed or is_own or is_new)

    missing, stale = rules.changes(live, wanted, may_delete)
    # A rule that moves into the list from its own resource is the group's from now on.
    meanings = set(map(rules.meaning_or_none, listed))
    moved_in = [
        rules.as_request(each) for each in live if each["id"] in of_other_resources and rules.meaning(each) in meanings
    ]
    deleted = [rules.as_request(each) for each in live if each["id"] in stale]
    journal.RULES.record_each(group, [*((each, None) for each in missing + moved_in), *zip(deleted, deleted)])
    rules.apply(group, missing, stale)
    LOG.changed(group, "changed only the rules that differ")


def _unlisted_to_keep(
    group: Resource, listed: list[rules.Rule], live: list[rules.Rule], had: Mapping[Any, Any], have_changed: bool
) -> list[rules.Rule]:
    """Return what a failed update has deleted, and the default egress rules. Not every group has those."""
    restored = [] if have_changed else [rule for rule in had.values() if rule]
    if any(rule["direction"] == "egress" for rule in listed):
        return restored
    defaults: list[rules.Rule] = [{**each, "security_group_id": group.resource_id} for each in rules.DEFAULT_EGRESS]
    if have_changed and not rules.is_ec2(group):
        return defaults  # as on stock Heat
    present = {rules.meaning(each): each for each in live}
    return restored + [each for each in defaults if {**present, **had}.get(rules.meaning(each))]


def _deletes_rules_before_the_group() -> bool:
    group = stand_ins.resource("OS::Neutron::SecurityGroup")
    group.resource_id = "group"
    rule = {"id": "rule", "direction": "ingress"}
    group.client().show_security_group.return_value = {"security_group": {"security_group_rules": [rule]}}
    group.handle_delete()
    return group.client().delete_security_group_rule.called


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A security group deletes rules that it should keep"),
    mixins={
        "OS::Neutron::SecurityGroup": CreatesBeforeDeleting,
        "OS::Neutron::SecurityGroupRule": LeavesAWantedRule,
        "AWS::EC2::SecurityGroup": Ec2Group,
    },
    wrappers=upkeep.WRAPPERS,
    requires=retry.neutron_methods("show_security_group_rule"),
    needed=_deletes_rules_before_the_group,
    changes=[
        "An update of a security group keeps its default egress rules, and the rules that other resources have added.",
    ],
)
