# SPDX-License-Identifier: Apache-2.0
"""A security group never loses a rule that it should have.

Symptoms: an update drops the rules that other resources added, or for a moment all of them. A refused rule or a
failed deletion leaves the group with none. A rule that is listed twice, or replaced by its near twin, is refused.
Cause: Heat deletes first and creates afterwards, and takes each rule in the group for the group's own.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Mapping, Sequence

from heat.engine import resource
from heat.engine.resources.aws.ec2 import security_group as ec2
from neutronclient.common import exceptions as neutron_exceptions

from heat_fixes import Fix, FixLog, Origin, stand_ins
from heat_fixes.fixes.keep_security_rules import claims, order, rules

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Dependencies, Resource, ResourceDefinition, ResourceRow, Stack

LOG = FixLog("keep_security_rules")


class CreatesBeforeDeleting(resource.Resource):
    """A group that adds the rules it lacks, and only then deletes those that nothing asks for."""

    def _create_rules(self, listed: Sequence[Mapping[str, Any]]) -> None:
        try:
            super()._create_rules(listed)
        except neutron_exceptions.Conflict as refusal:
            if not self.client_plugin().is_conflict(refusal):
                raise
            # Neutron refuses a whole batch for one rule that is there twice.
            rules.add_missing(self, [self._format_rule(each) for each in listed])
            LOG.changed(self, "created its rules one by one, since two are the same")

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        if self.RULES not in prop_diff:
            return super().handle_update(json_snippet, tmpl_diff, prop_diff)
        listed = prop_diff.pop(self.RULES) or []
        result = super().handle_update(json_snippet, tmpl_diff, prop_diff)
        _update(self, rules.wanted(self, listed))
        return result

    def _delete_rules(self, to_delete: Callable[..., bool] | None = None) -> None:
        # The rules go with the group. If that is in use, they must stay.
        if self.action != self.DELETE:
            super()._delete_rules(to_delete)


class Ec2Group(resource.Resource):
    """The same for AWS::EC2::SecurityGroup."""

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> None:
        directions = {self.SECURITY_GROUP_INGRESS: "ingress", self.SECURITY_GROUP_EGRESS: "egress"}
        if directions.keys().isdisjoint(prop_diff):
            return
        properties = json_snippet.properties(self.properties_schema, self.context)
        converter = ec2.NeutronSecurityGroup(self)
        wanted = []
        for key, direction in directions.items():
            for rule in converter._prop_rules_to_common(properties, key):
                wanted.append(converter._convert_to_neutron_rule({**rule, "direction": direction}))
        _update(self, wanted)

    def handle_delete(self) -> None:
        if self.resource_id is not None:
            with self.client_plugin("neutron").ignore_not_found:
                self.client("neutron").delete_security_group(self.resource_id)


class SharesItsRule(resource.Resource):
    """Neutron has no room for two rules that mean the same, so two resources of one top stack may share one."""

    def handle_create(self) -> Any:
        try:
            return super().handle_create()
        except neutron_exceptions.Conflict as refusal:
            twin = rules.existing(refusal)
            may_share = False
            with LOG.guard(self):
                may_share = twin is not None and claims.may_share(self, twin)
            if not may_share:
                raise
        self.resource_id_set(twin)  # first, so that a resource that starts to delete the rule now leaves it
        if claims.outlasts_its_deleters(self):
            LOG.changed(self, "takes over a rule that means the same")
            return None
        self.resource_id_set(None)
        return super().handle_create()

    def handle_delete(self) -> Any:
        with LOG.guard(self):
            if self.resource_id and claims.is_still_wanted(self):
                LOG.changed(self, "leaves its rule to another resource")
                return None
        return super().handle_delete()


def hand_over_before_deleting(
    original: Callable[..., None],
    stack: Stack,
    existing_resources: Mapping[int, ResourceRow] | None,
    current_template_deps: Dependencies,
    current_resources: Mapping[str, ResourceRow],
) -> None:
    original(stack, existing_resources, current_template_deps, current_resources)
    with LOG.guard(stack):
        if existing_resources and stack.action in (stack.UPDATE, stack.ROLLBACK):
            order.add_edges(stack, existing_resources, current_resources)


def _update(group: Resource, wanted: Sequence[rules.Rule]) -> None:
    is_spared = None
    with LOG.guard(group, "deleting no rule"):
        is_spared = claims.on_rules_of(group)
    rules.reconcile(group, wanted, is_spared)
    LOG.changed(group, "changed only the rules that differ")


def _deletes_rules_before_the_group() -> bool:
    group = stand_ins.resource("OS::Neutron::SecurityGroup")
    group.resource_id = "group"
    rule = {"id": "rule", "direction": "ingress"}
    group.client().show_security_group.return_value = {"security_group": {"security_group_rules": [rule]}}
    group.handle_delete()
    return group.client().delete_security_group_rule.called


FIX = Fix(
    "A security group never loses a rule that it should have.",
    origin=Origin("A security group deletes rules that it should keep"),
    mixins={
        "OS::Neutron::SecurityGroup": CreatesBeforeDeleting,
        "OS::Neutron::SecurityGroupRule": SharesItsRule,
        "AWS::EC2::SecurityGroup": Ec2Group,
    },
    wrappers={"heat.engine.stack:Stack._compute_convg_dependencies": hand_over_before_deleting},
    requires=[
        "heat.engine.clients.os.neutron:nc.Client.delete_security_group",
        "heat.engine.resources.aws.ec2.security_group:NeutronSecurityGroup._convert_to_neutron_rule",
        "heat.engine.resources.aws.ec2.security_group:NeutronSecurityGroup._prop_rules_to_common",
        claims,
        order,
    ],
    needed=_deletes_rules_before_the_group,
    probes="heat_fixes.probes.keep_security_rules:PROBES",
)
