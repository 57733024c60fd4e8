# SPDX-License-Identifier: Apache-2.0
"""A group has the members that its template asks for, and shows them.

Symptoms: an unchanged update deletes a healthy member, after another was removed by its ID. `desired_capacity: 0`
leaves the members running. `stack resource show` has null for `refs`.
Causes: Heat cannot find the name of a member that has gone, and takes 0 for unset. The API does not ask a group
for its attributes in the way that `get_attr` does.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterable, Mapping

from heat.common import exception, grouputils
from oslo_serialization import jsonutils

from heat_fixes import Effect, Fix, FixLog, Origin, runs, stand_ins
from heat_fixes.fixes.groups.exact_groups import removals
from heat_fixes.heatlib import groups, journal, stock, upkeep
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition

LOG = FixLog("exact_groups")
REMOVED = "heat_fixes_removed_members"  # in a group's data: the name behind each ID in its removal policies
SHOWN = ("refs", "refs_map", "current_size")


class RemembersRemovals(Resource):
    """A ResourceGroup for which an ID in `removal_policies` means the same member after that has gone."""

    def _get_new_skiplist_entries(self, properties: Properties, current_skiplist: set[str]) -> Iterable[str]:
        names = set(super()._get_new_skiplist_entries(properties, current_skiplist))
        if self.resource_id is None:
            return names
        before = self._stored_properties_data or {}
        gone = removals.still_removed(before, properties, _remembered(self), current_skiplist) - names
        if gone and properties[self.REMOVAL_POLICIES_MODE] == self.REMOVAL_POLICY_UPDATE and runs.is_real(self.stack):
            LOG.changed(self, "still leaves out the members that were removed by their IDs")
        return names | gone

    def _update_name_skiplist(self, properties: Properties) -> None:
        earlier, listed = _remembered(self), removals.ids_in(properties)
        names = {member_id: name for member_id, name in earlier.items() if member_id in listed}
        if self.resource_id and listed - names.keys():
            names.update({member_id: name for member_id, name in _members_by_id(self).items() if member_id in listed})
        # An ID that is dropped stays until the update is over, since a rollback would bring it back.
        if names.keys() - earlier.keys():
            kept = {key: name for key, name in earlier.items() if name in self._current_skiplist()}
            self.data_set(REMOVED, jsonutils.dumps({**kept, **names}), redact=True)  # an ID can be a random password
        super()._update_name_skiplist(properties)


class ScalesToZero(Resource):
    """An autoscaling group. If its template has had 0 all along, what its alarms have added since stays."""

    _is_to_be_empty = False  # from update_template_diff_properties, which a dry run calls too, for _get_new_capacity

    def update_template_diff_properties(self, after_props: Properties, before_props: Properties) -> dict[str, Any]:
        prop_diff = super().update_template_diff_properties(after_props, before_props)
        unfinished = journal.CAPACITY.of(self)
        # Going back to 0 returns to what the group had, which alarms may have filled.
        has_changed = unfinished[0].had == 0 if unfinished else self.DESIRED_CAPACITY in prop_diff
        self._is_to_be_empty = has_changed and after_props[self.DESIRED_CAPACITY] == 0
        return prop_diff

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        if prop_diff.get(self.DESIRED_CAPACITY) and self.properties[self.DESIRED_CAPACITY] == 0:
            journal.CAPACITY.record(self, had=grouputils.get_size(self, include_failed=True))
        if self._is_to_be_empty:
            LOG.changed(self, "drops all of its members, since its desired capacity is now 0")
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)

    def _get_new_capacity(self, capacity: int, adjustment: Any, *args: Any, **kwargs: Any) -> int:
        return super()._get_new_capacity(capacity, 0 if self._is_to_be_empty else adjustment, *args, **kwargs)


def _show_members(original: Callable[..., Any], resource: Resource, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Only the API's answer changes. `get_attr` with no attribute's name has null for these, and resources use that."""
    shown = original(resource, *args, **kwargs)
    if runs.is_dry_run(resource.context):  # reading them can take a visit to each member
        return shown
    if resource.resource_id and stock.type_of(type(resource)) in (*groups.GENERATORS, *groups.DEPLOYMENT_GROUPS):
        for name in SHOWN:
            if name in shown and shown[name] is None:
                with contextlib.suppress(Exception):  # Heat shows null for each attribute that it cannot read
                    shown[name] = resource.get_attribute(name)
    return shown


def _mark_a_dry_run(original: Callable[..., Any], service: Any, context: Any, *args: Any, **kwargs: Any) -> Any:
    with runs.rehearsing(context):
        return original(service, context, *args, **kwargs)


def _remembered(group: Resource) -> dict[str, str]:
    return jsonutils.loads(group.data().get(REMOVED, "{}"))


def _members_by_id(group: Resource) -> dict[str, str]:
    try:
        ids = group.get_output(group.REFS_MAP) or {}
    except (exception.NotFound, exception.TemplateOutputError):
        ids = {name: member.FnGetRefId() for name, member in group.nested().items()}
    return {str(member_id): name for name, member_id in ids.items()}


def _shows_no_members() -> bool:
    group = stand_ins.resource("OS::Heat::ResourceGroup", count=0, resource_def={"type": "OS::Heat::None"})
    return group._resolve_attribute(group.REFS) is None


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A group forgets a member that was removed by its ID, and takes 0 for unset"),
    mixins={
        "OS::Heat::ResourceGroup": RemembersRemovals,
        **dict.fromkeys(["OS::Heat::AutoScalingGroup", "AWS::AutoScaling::AutoScalingGroup"], ScalesToZero),
    },
    wrappers={
        **upkeep.WRAPPERS,
        "heat.engine.api:format_resource_attributes": _show_members,
        "heat.engine.service:EngineService.preview_update_stack": _mark_a_dry_run,
    },
    requires=[
        "heat.engine.resource:Resource._resolve_attribute",
        "heat.engine.resource:Resource._stored_properties_data",
        "heat.engine.resources.openstack.heat.resource_group:ResourceGroup._current_skiplist",
    ],
    needed=_shows_no_members,
    runs_before=["true_dry_run"],
    risks=[
        "A scaling group loses all of its members when its desired capacity changes to 0.",
    ],
    changes=[
        "A group's member that you removed by its ID is not made again while that ID is in `removal_policies`.",
    ],
)
