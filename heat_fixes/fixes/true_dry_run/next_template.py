# SPDX-License-Identifier: Apache-2.0
"""The template that an update would give a nested stack. For a group, that depends on the members that it has."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from heat.common import grouputils
from heat.scaling import rolling_update

from heat_fixes import runs, stock

if TYPE_CHECKING:
    from heat_fixes.heat_classes import StackResource, Template

REQUIRES = [
    "heat.common.grouputils:GroupInspector.from_parent_resource",
    "heat.engine.resources.aws.autoscaling.autoscaling_group:AutoScalingGroup._create_template",
    "heat.engine.resources.aws.autoscaling.autoscaling_group:AutoScalingGroup._get_new_capacity",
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
    inspector = grouputils.GroupInspector.from_parent_resource(group)
    size = group.get_size()
    if type_name in AUTOSCALING_GROUPS:
        present = inspector.size(include_failed=False)
        size = group._get_new_capacity(present, size or present)
    if type_name == "OS::Heat::AutoScalingGroup":
        policy = group.RESOURCE in changed and group.properties[group.ROLLING_UPDATES]
        in_service = group.MIN_IN_SERVICE
    else:
        policy = group.LAUNCH_CONFIGURATION_NAME in changed and group.update_policy[group.ROLLING_UPDATE]
        in_service = group.MIN_INSTANCES_IN_SERVICE
    if not policy:
        return Next(group._create_template(size))
    members = list(inspector.member_names(include_failed=True))
    target = min(group.get_size() or len(members), len(members))
    survivors = survivors_of_batches(members, target, policy[group.MAX_BATCH_SIZE], policy[in_service])
    if group.properties.get("LaunchConfigurationName") == runs.UNKNOWN:
        survivors = set()  # it is yet to be made, so Heat would find the old one, and the members would seem unchanged
    return Next(group._create_template(size, size), frozenset(members) - survivors)


def survivors_of_batches(members: list[str], target: int, batch_size: int, min_in_service: int) -> set[str]:
    """To keep enough members in service, a batch adds new ones. The next then drops the oldest, not those."""
    present, updated = list(members), 0
    while rolling_update.needs_update(target, len(present), updated):
        capacity, batch = rolling_update.next_batch(target, len(present), updated, batch_size, min_in_service)
        added = [""] * (capacity - len(present))
        present = present[max(len(present) - capacity, 0) :] + added
        updated += batch
    return set(members) & set(present)
