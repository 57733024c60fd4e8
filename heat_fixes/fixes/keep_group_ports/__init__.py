# SPDX-License-Identifier: Apache-2.0
"""A group's unchanged ports survive the group's updates.

Symptom: growing a group takes the networks away from its servers, or fails with "Cannot update the fixed_ips".
Cause: any update of a group updates every member, a REPLACE_ALWAYS port is replaced on every update,
and Heat strips the old port of its addresses first.

That replacement also repairs things, by accident. So a port is kept only if it is whole, and whoever is to hold it
will get it. If the cloud will not say, the port's update fails, and the port stays as it is.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from heat.engine import resource

from heat_fixes import Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.keep_group_ports import decision, failed_members, findings, floating_ips, takeover
from heat_fixes.fixes.keep_group_ports.takeover import TakesOverPorts
from heat_fixes.fixes.keep_group_ports.wholeness import SAVED_ADDRESSES
from heat_fixes.helpers import failures, given_ports, groups, references

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port, Properties, ResourceDefinition

LOG = FixLog("keep_group_ports")


class KeptInGroups(resource.Resource):
    """Decides, each time that Heat would replace a port only for its policy, whether to keep it."""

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
            self._kept = decision.keep(self, after, before, after_props, before_props)
        try:
            return super()._needs_update(after, before, after_props, before_props, *args, **kwargs)
        finally:
            self._kept = False

    @passive
    def needs_replace(self, after_props: Properties) -> bool:
        return not self._kept and super().needs_replace(after_props)

    def prepare_for_replace(self) -> None:
        if _may_be_stripped(self):
            super().prepare_for_replace()
        else:
            LOG.changed(self, "keeps its addresses until its floating IP has moved to the new port")

    def restore_prev_rsrc(self, convergence: bool = False) -> None:
        if convergence and groups.under_group(self.context, self.stack):
            self._restored = SAVED_ADDRESSES.key in self.data()
            if not self._restored:
                return  # never stripped, and its successor cannot be while it has the floating IP
        super().restore_prev_rsrc(convergence)


class ServerInGroup(takeover.GivesUpPorts, floating_ips.FollowsKeptPort):
    """A server can be given both a kept port and a floating IP for it."""


def _may_be_stripped(port: Port) -> bool:
    """Heat strips a port so that its successor can take its addresses. Neutron refuses if it has a floating IP."""
    followers = floating_ips.moved_by_heat(port)
    if not followers:
        return True
    requests = port._new_properties[port.FIXED_IPS] or ()
    if not any(each.get(port.FIXED_IP_IP_ADDRESS) for each in requests):
        return False
    # A port that is replaced on every update gets its floating IP back even if this one is undone.
    if groups.always_replaced(port._stored_properties_data):
        for floating_ip in followers:
            port.client().update_floatingip(floating_ip, {"floatingip": {"port_id": None}})
        LOG.changed(port, "released its floating IP, which moves to the new port")
    return True


def _policy_always_replaces() -> bool:
    port = stand_ins.resource("OS::Neutron::Port")
    return port.needs_replace({groups.POLICY: "REPLACE_ALWAYS"})


FIX = Fix(
    "Under a group, a REPLACE_ALWAYS port that is unchanged and healthy is kept.",
    origin=Origin("Growing a group replaces its members' REPLACE_ALWAYS ports"),
    mixins={
        "OS::Neutron::Port": KeptInGroups,
        "OS::Neutron::FloatingIP": floating_ips.FollowsKeptPort,
        "OS::Neutron::FloatingIPAssociation": floating_ips.FollowsKeptPort,
        given_ports.SERVER: ServerInGroup,
        given_ports.INSTANCE: TakesOverPorts,
    },
    wrappers={"heat.common.grouputils:GroupInspector._get_member_data": failed_members.count_sound_members},
    requires=[
        "heat.engine.clients.os.neutron:nc.Client.update_floatingip",
        "heat.engine.resource:Resource._stored_properties_data",
        decision,
        failed_members,
        failures,
        floating_ips,
        takeover,
    ],
    needed=_policy_always_replaces,
    findings=findings.FINDINGS,
    probes="heat_fixes.probes.keep_group_ports:PROBES",
)
