# SPDX-License-Identifier: Apache-2.0
"""A rolling update or a rollback keeps a group's size, and the members that are in service.

Symptoms: a rollback deletes a scaling group's old member, and keeps the new one. Each retry of a failed rolling update
takes one more member out of service, or leaves the group larger. A deployment group fails with "is incorrect".
Causes: Heat always drops the oldest member. It counts neither a failed member as part of the batch, nor a spare one as
spare. And it makes a deployment group's batches of the names that it had before.
"""

from __future__ import annotations

from typing import Any, Callable, Iterable, Tuple

from heat.common import grouputils
from heat.scaling import template as scaling_template

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.fixes.groups.steady_members import batches
from heat_fixes.heatlib import database, groups, journal, upkeep
from heat_fixes.heatlib.classes import Resource, ResourceDefinition, Template

LOG = FixLog("steady_members")
Definition = Tuple[str, ResourceDefinition]


class CountsItsBatches(Resource):
    """An InstanceGroup or a scaling group."""

    drops_outdated_members_first = True  # a dry run has to know
    _is_rolling = False

    def _replace(self, *args: Any, **kwargs: Any) -> Any:
        journal.ROLLING.record(self, had=grouputils.get_size(self, include_failed=True))
        self._is_rolling = True
        try:
            return super()._replace(*args, **kwargs)
        finally:
            self._is_rolling = False

    def _create_template(self, num_instances: int, num_replace: int = 0, *args: Any, **kwargs: Any) -> Template:
        if self._is_rolling:
            members = _describe(self, grouputils.get_member_definitions(self, include_failed=True))
            room = batches.room_in_batch(members[-num_instances:], num_replace)
            if room < num_replace:
                LOG.changed(self, "tries its failed members again, before it updates others")
            num_replace = room
        return super()._create_template(num_instances, num_replace, *args, **kwargs)

    def update_with_template(self, child_template: Template, *args: Any, **kwargs: Any) -> Any:
        added = child_template.t.get(child_template.RESOURCES, {}).keys() - _member_names(self)
        if added and self.status == self.IN_PROGRESS:  # it stays COMPLETE while a signal scales it
            journal.MEMBERS.record(self, sorted(added))
        return super().update_with_template(child_template, *args, **kwargs)

    def resize(self, *args: Any, **kwargs: Any) -> Any:
        """An update comes here after its last batch."""
        journal.ROLLING.clear(self)
        return super().resize(*args, **kwargs)


class KeepsItsSize(CountsItsBatches):
    """A scaling group. Without a desired capacity, Heat would take the spare members of a failed update for wanted."""

    def get_size(self) -> int | None:
        desired = super().get_size()
        if desired or not self._is_rolling:
            return desired
        (began,) = journal.ROLLING.of(self)
        return max(began.had, self.properties[self.MIN_SIZE])


class FollowsItsServers(Resource):
    """A deployment group, whose members have the names of the servers."""

    def _name_skiplist(self) -> set[str]:
        return super()._name_skiplist() | (_member_names(self) - set(self.properties[self.SERVERS]))

    def _add_output_defns_to_template(self, tmpl: Template, resource_names: Iterable[str]) -> None:
        """Heat gives the first names of the new servers, which need not be those that a batch has."""
        super()._add_output_defns_to_template(tmpl, list(tmpl.t.get(tmpl.RESOURCES, ())))


def _first_to_go_first(original: Callable[..., list[Definition]], group: Resource, *args: Any, **kwargs: Any) -> Any:
    """Heat drops members from the start of this list."""
    definitions = original(group, *args, **kwargs)
    if isinstance(group, CountsItsBatches) and (group._is_rolling or journal.MEMBERS.of(group)):
        by_name = dict(definitions)
        return [(each.name, by_name[each.name]) for each in batches.in_order_of_dropping(_describe(group, definitions))]
    return definitions


def _describe(group: CountsItsBatches, definitions: list[Definition]) -> list[batches.Member]:
    nested = database.stack_row(group.resource_id)
    if nested is None:
        return []
    rows = database.resources_of(nested.id)
    never_begun = {row.name for row in rows if row.action == group.INIT}
    working = set(grouputils.get_member_names(group)) - never_begun
    template_id = nested.raw_template_id
    reached = {row.name for row in rows if row.current_template_id == template_id or not group.stack.convergence}
    added = {name for names in journal.MEMBERS.items(group) for name in names}
    wanted = group._get_resource_definition() if group._is_rolling else None
    return [
        batches.Member(
            name,
            works=name in working,
            is_up_to_date=definition == wanted,
            is_new=name in added,
            is_overdue=name not in reached,
        )
        for name, definition in definitions
    ]


def _member_names(group: Resource) -> set[str]:
    return {row.name for row in database.resources_of(group.resource_id)} if group.resource_id else set()


def _drops_the_oldest() -> bool:
    kept = scaling_template.member_definitions([("old", None), ("new", None)], None, 1, 0, None)
    return [name for name, _ in kept] == ["new"]


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A rolling update or a rollback drops the wrong member, or miscounts its batches"),
    mixins={
        "OS::Heat::InstanceGroup": CountsItsBatches,
        **dict.fromkeys(["OS::Heat::AutoScalingGroup", "AWS::AutoScaling::AutoScalingGroup"], KeepsItsSize),
        **dict.fromkeys(groups.DEPLOYMENT_GROUPS, FollowsItsServers),
    },
    wrappers={**upkeep.WRAPPERS, "heat.common.grouputils:get_member_definitions": _first_to_go_first},
    requires=["heat.engine.resources.openstack.heat.instance_group:InstanceGroup._get_resource_definition"],
    needed=_drops_the_oldest,
    changes=[
        "When you roll back an update that has grown a scaling group, the group loses the new members, and not its"
        " oldest ones.",
        "A rolling update of a scaling group drops a member that has the old definition before one that has the new.",
    ],
)
