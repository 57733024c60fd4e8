# SPDX-License-Identifier: Apache-2.0
"""Under a group, a REPLACE_ALWAYS port that is unchanged and healthy is kept.

Symptom: growing a group takes the networks away from its servers, or fails with "Cannot update the fixed_ips".
Cause: any update of a group updates every member, a REPLACE_ALWAYS port is replaced on every update,
and Heat strips the old port of its addresses first.

Fix: before Heat replaces such a port, gather the `facts`, make a `decision`, and carry out its `actions`. If the cloud
does not answer, the port's update fails, and the port stays as it is.

A kept port has the same ID, so Heat no longer updates what uses it. `servers` and `floating_ips` make up for that.
`failed_members` lets a group recover that the bug has already hit.
"""

import copy
from typing import Any

from heat_fixes import Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.groups.keep_group_ports import (
    actions,
    decision,
    facts,
    failed_members,
    floating_ips,
    scan,
    servers,
)
from heat_fixes.fixes.groups.keep_group_ports.fixed_ips import SAVED_ADDRESSES
from heat_fixes.heatlib import failures, groups
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition
from heat_fixes.heatlib.ports import given_ports
from heat_fixes.heatlib.templates import references

LOG = FixLog("keep_group_ports")


class KeptInGroups(Resource):
    """A port that may be kept where Heat would replace it only for its policy."""

    # Heat calls the methods that read these without the arguments that they need.
    _kept = False  # from _needs_update, for needs_replace
    _new_properties: Properties = None  # from _needs_update, for prepare_for_replace
    _restored = False  # from restore_prev_rsrc, for _needs_update

    def preview_update(self, *args: Any, **kwargs: Any) -> bool:
        with runs.rehearsing(self.context):
            return super().preview_update(*args, **kwargs)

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
        self._new_properties = after_props
        with failures.failing_the_update(LOG, self):
            if groups.always_replaced(after_props) and groups.under_group(self.context, self.stack):
                known, live = facts.gather(self, after, before, after_props, before_props)
                decided = decision.decide(known)
                if runs.is_real(self.stack):
                    self._kept = actions.carry_out(self, decided, live, after_props)
                else:
                    self._kept = decided.action != decision.REPLACE
        try:
            return super()._needs_update(after, before, after_props, before_props, *args, **kwargs)
        finally:
            self._kept = False

    @passive
    def needs_replace(self, after_props: Properties) -> bool:
        return not self._kept and super().needs_replace(after_props)

    def prepare_for_replace(self) -> None:
        if floating_ips.may_be_stripped(self):
            super().prepare_for_replace()
        else:
            LOG.changed(self, "keeps its addresses until its floating IP has moved to the new port")

    def restore_prev_rsrc(self, convergence: bool = False) -> None:
        if convergence and groups.under_group(self.context, self.stack):
            self._restored = SAVED_ADDRESSES.key in self.data()
            if not self._restored:
                return  # never stripped, and its successor cannot be while it has the floating IP
        super().restore_prev_rsrc(convergence)


class ServerInGroup(servers.GivesUpPorts, floating_ips.FollowsKeptPort):
    """A server can be given both a kept port and a floating IP for it."""


def _policy_always_replaces() -> bool:
    port = stand_ins.resource("OS::Neutron::Port")
    return port.needs_replace({groups.POLICY: "REPLACE_ALWAYS"})


FIX = Fix(
    __doc__,
    origin=Origin("Growing a group replaces its members' REPLACE_ALWAYS ports"),
    mixins={
        "OS::Neutron::Port": KeptInGroups,
        "OS::Neutron::FloatingIP": floating_ips.FollowsKeptPort,
        "OS::Neutron::FloatingIPAssociation": floating_ips.FollowsKeptPort,
        given_ports.SERVER: ServerInGroup,
        given_ports.INSTANCE: servers.TakesOverPorts,
    },
    wrappers={"heat.common.grouputils:GroupInspector._get_member_data": failed_members.count_healthy_members},
    needed=_policy_always_replaces,
    findings=scan.FINDINGS,
    # They see a port only once it is kept, or taken over.
    runs_before=["own_associations", "pass_on_addresses", "ports_after_server", "same_stack_names", "true_addresses"],
    changes=[
        "An unchanged `REPLACE_ALWAYS` port under a group is kept, and so is a member that only its replacement"
        " marked as failed.",
        "A server in `ERROR` on such a port is replaced only after `stack check` or `resource mark unhealthy`, as"
        " on any other port.",
        "Such a port keeps its age, by which a scaling group chooses the members to drop.",
    ],
)
