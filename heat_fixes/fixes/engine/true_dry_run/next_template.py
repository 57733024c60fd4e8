# SPDX-License-Identifier: Apache-2.0
"""Work out a nested stack's next template. For a group, that depends on the members that it has."""

from __future__ import annotations

from typing import NamedTuple

from heat.common import grouputils

from heat_fixes import runs
from heat_fixes.fixes.engine.true_dry_run import survivors
from heat_fixes.heatlib import database, stock
from heat_fixes.heatlib.classes import ResourceDefinition, StackResource, Template

REQUIRES = [
    "heat.common.grouputils:GroupInspector.from_parent_resource",
    "heat.common.grouputils:get_member_definitions",
    "heat.engine.resources.aws.autoscaling.autoscaling_group:AutoScalingGroup._create_template",
    "heat.engine.resources.aws.autoscaling.autoscaling_group:AutoScalingGroup._get_new_capacity",
    "heat.engine.resources.aws.autoscaling.autoscaling_group:AutoScalingGroup._get_resource_definition",
    "heat.engine.resources.openstack.heat.resource_group:ResourceGroup._update_name_skiplist",
    "heat.scaling.rolling_update:needs_update",
    "heat.scaling.rolling_update:next_batch",
]
AUTOSCALING_GROUPS = ("OS::Heat::AutoScalingGroup", "AWS::AutoScaling::AutoScalingGroup")


class Next(NamedTuple):
    template: Template
    retired: frozenset[str] = frozenset()  # members that stay in the template, but that a rolling update makes anew


def of(parent: StackResource, changed: set[str]) -> Next:
    """`parent` has its new properties and update policy, and `changed` names the properties that differ."""
    type_name = stock.type_of(type(parent))
    if type_name == "OS::Heat::ResourceGroup":
        return _of_resource_group(parent, changed)
    if type_name in (*AUTOSCALING_GROUPS, "OS::Heat::InstanceGroup"):
        return _of_scaling_group(parent, type_name, changed)
    return Next(parent.child_template())


def _of_resource_group(group: StackResource, changed: set[str]) -> Next:
    group._update_name_skiplist(group.properties)
    if group.RESOURCE_DEF not in changed or not group.update_policy[group.ROLLING_UPDATE]:
        return Next(group.child_template())
    # A failed member is left out of each batch until its turn comes.
    inspector = grouputils.GroupInspector.from_parent_resource(group)
    failed = set(inspector.member_names(include_failed=True)) - set(inspector.member_names(include_failed=False))
    return Next(group.child_template(), frozenset(failed))


def _of_scaling_group(group: StackResource, type_name: str, changed: set[str]) -> Next:
    if type_name == "OS::Heat::AutoScalingGroup":
        policy = group.RESOURCE in changed and group.properties[group.ROLLING_UPDATES]
        in_service = group.MIN_IN_SERVICE
    else:
        policy = group.LAUNCH_CONFIGURATION_NAME in changed and group.update_policy[group.ROLLING_UPDATE]
        in_service = group.MIN_INSTANCES_IN_SERVICE
    inspector = grouputils.GroupInspector.from_parent_resource(group)
    size = group.get_size()
    if type_name in AUTOSCALING_GROUPS:
        present = inspector.size(include_failed=bool(policy))  # the batches repair the failed before Heat counts
        size = group._get_new_capacity(present, size or present)
    if not policy:
        return Next(group._create_template(size))
    members = dict(grouputils.get_member_definitions(group, include_failed=True))
    target = min(group.get_size() or len(members), len(members))
    batches = list(survivors.batches(len(members), target, policy[group.MAX_BATCH_SIZE], policy[in_service]))
    staying = _sure_to_stay(group, members, batches, size)
    if group.properties.get("LaunchConfigurationName") == runs.UNKNOWN:
        staying = set()  # it is yet to be made, so Heat would find the old one, and the members would seem unchanged
    return Next(group._create_template(size, size), frozenset(members) - staying)


def _sure_to_stay(
    group: StackResource, members: dict[str, ResourceDefinition], batches: list[survivors.Batch], last_size: int
) -> set[str]:
    """Heat drops failed members first, then the oldest. A batch repairs the former, and may replace the outdated."""
    # The inspector would leave out those that keep_group_ports counts as sound.
    failed = {row.name for row in database.resources_of(group.resource_id) if row.status == "FAILED"}
    wanted = group._get_resource_definition()
    outdated = {name for name, definition in members.items() if definition != wanted}
    are_all_outdated = outdated == set(members)  # then all but the failed ones keep their order
    names = list(members)
    if getattr(group, "drops_outdated_members_first", False):  # steady_members sets it
        if are_all_outdated:
            return survivors.if_outdated_go_first(names, failed, batches, last_size)
        names.sort(key=lambda name: (name not in failed, name not in outdated))
    sizes = [*(batch.size for batch in batches), last_size]
    return survivors.if_oldest_go_first(names, sizes, failed if are_all_outdated else failed | outdated)
