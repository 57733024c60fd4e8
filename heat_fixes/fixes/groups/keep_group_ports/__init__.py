# SPDX-License-Identifier: Apache-2.0
"""Under a group, a REPLACE_ALWAYS port that is unchanged and healthy is kept.

Symptom: growing a group takes the networks away from its servers, or fails with "Cannot update the fixed_ips".
Cause: any update of a group updates every member, a REPLACE_ALWAYS port is replaced on every update,
and Heat strips the old port of its addresses first.

Fix: before Heat replaces such a port, gather the `facts` and make a `decision`. A port that is kept gets its `repairs`
in an ordinary update. If the cloud does not answer, the port's update fails, and the port stays as it is.

A kept port has the same ID, so Heat no longer updates what uses it. `floating_ips` makes up for that.
`failed_members` lets a group recover that the bug has already hit.
"""

from __future__ import annotations

import copy
from typing import Any, Mapping, Sequence

from heat_fixes import Effect, Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.groups.keep_group_ports import (
    decision,
    facts,
    failed_members,
    floating_ips,
    repairs,
    scan,
    servers,
    survey,
)
from heat_fixes.fixes.groups.keep_group_ports.fixed_ips import SAVED_ADDRESSES
from heat_fixes.heatlib import database, failures, groups, upkeep
from heat_fixes.heatlib.classes import Properties, RequestContext, Resource, ResourceDefinition, Row
from heat_fixes.heatlib.ports import given_ports
from heat_fixes.heatlib.templates import references

LOG = FixLog("keep_group_ports")


class KeptInGroups(Resource):
    """A port that may be kept where Heat would replace it only for its policy."""

    # Heat calls the methods that read these, which _needs_update sets, without the arguments that they need.
    _is_kept = False
    _repairs = repairs.Repairs()

    @passive
    def _prepare_update_props(self, after: ResourceDefinition, before: ResourceDefinition) -> Any:
        with LOG.guard(self):
            stored = references.raw_properties(before)
            if groups.always_replaced(stored):
                # Observing writes the live state into the definition, which would then look changed.
                before = before.freeze(properties=copy.deepcopy(stored))
        return super()._prepare_update_props(after, before)

    @passive
    def _needs_update(
        self,
        after: ResourceDefinition,
        before: ResourceDefinition,
        after_props: Properties,
        before_props: Properties,
        *args: Any,
        **kwargs: Any,
    ) -> bool:
        with failures.failing_the_update(LOG, self):
            if groups.always_replaced(after_props) and groups.under_group(self.context, self.stack):
                known, self._repairs = facts.gather(self, after, before, after_props, before_props)
                reason = decision.reason_to_replace(known)
                self._is_kept = reason is None
                _report(self, reason)
        try:
            differs = super()._needs_update(after, before, after_props, before_props, *args, **kwargs)
        finally:
            self._is_kept = False  # a dry run asks again, for properties that it cannot know
        return differs or (bool(self._repairs) and failures.is_idle(self))

    @passive
    def needs_replace(self, after_props: Properties) -> bool:
        return not self._is_kept and super().needs_replace(after_props)

    @classmethod
    def rows_that_need_no_update(
        cls, context: RequestContext, ports: Sequence[Row], member_of: Mapping[int, str]
    ) -> set[int]:
        """A fix that leaves members out of a resize asks this."""
        return survey.whole_among(context, ports, member_of)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        result = super().handle_update(json_snippet, tmpl_diff, prop_diff)
        repairs.carry_out(self, self._repairs)
        return result

    def prepare_for_replace(self) -> None:
        if floating_ips.are_moved_by_heat(self):  # Neutron would refuse to strip it
            LOG.changed(self, "keeps its addresses until its floating IP has moved to the new port")
        else:
            super().prepare_for_replace()

    def restore_prev_rsrc(self, convergence: bool = False) -> None:
        """If the port was never stripped, Heat would still strip its successor, which may have the floating IP."""
        if SAVED_ADDRESSES.key in self.data() or not (convergence and groups.under_group(self.context, self.stack)):
            super().restore_prev_rsrc(convergence)


class ServerInGroup(servers.GivesUpPorts, floating_ips.FollowsKeptPort):
    """A server can be given both a kept port and a floating IP for it."""


def _report(port: Resource, reason_to_replace: str | None) -> None:
    if not runs.is_real(port.stack):
        return
    if reason_to_replace:
        LOG.declined(port, reason_to_replace)
        return
    row = database.resource_row(port.id)  # Heat has just cleared `replaced_by` in the resource itself
    if row and row.replaced_by:
        LOG.changed(port, "stays. The last DELETE events under its name are of a replacement that is no longer needed")
    LOG.changed(port, "is kept, in spite of its replacement_policy")


def _policy_always_replaces() -> bool:
    port = stand_ins.resource("OS::Neutron::Port")
    return port.needs_replace({groups.POLICY: "REPLACE_ALWAYS"})


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("Growing a group replaces its members' REPLACE_ALWAYS ports"),
    mixins={
        "OS::Neutron::Port": KeptInGroups,
        "OS::Neutron::FloatingIP": floating_ips.FollowsKeptPort,
        "OS::Neutron::FloatingIPAssociation": floating_ips.FollowsKeptPort,
        given_ports.SERVER: ServerInGroup,
    },
    adds=["rows_that_need_no_update"],
    wrappers={
        **upkeep.WRAPPERS,
        "heat.common.grouputils:GroupInspector._get_member_data": failed_members.count_healthy_members,
    },
    needed=_policy_always_replaces,
    findings=scan.FINDINGS,
    # They see a port only once it is kept.
    runs_before=["own_associations", "pass_on_addresses", "ports_after_server", "same_stack_names", "true_addresses"],
    changes=[
        "An update of a group keeps each `REPLACE_ALWAYS` port that is unchanged and healthy. It also keeps a member"
        " that had failed only because Heat tried to replace such a port.",
        "A server in `ERROR` whose `REPLACE_ALWAYS` port is under a group is replaced only after `stack check` or"
        " `resource mark unhealthy`, like any other server.",
        "A `REPLACE_ALWAYS` port that is itself a member of a scaling group keeps its age, by which the group chooses"
        " the members to drop.",
    ],
)
