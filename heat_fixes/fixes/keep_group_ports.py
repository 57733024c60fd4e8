"""A group's unchanged ports survive the group's updates.

Symptom: growing a group takes the networks away from its servers, or fails with "Cannot update the fixed_ips".
Cause: any update of a group updates every member, a REPLACE_ALWAYS port is replaced on every update,
and Heat strips the old port of its addresses first.

That replacement also repairs things, by accident. So a port is kept only if it is whole, and whoever is to hold it
will get it. If the cloud will not say, it is kept too, since stock Heat would strip it.
"""

from __future__ import annotations

import copy
from typing import Any

from heat.engine import function, resource

from heat_fixes import Fix, FixLog, stock
from heat_fixes.helpers import (
    ancestors,
    failed_members,
    groups,
    patience,
    port_floating_ips,
    port_holders,
    port_outlook,
    port_takeover,
    port_wholeness,
    references,
)
from heat_fixes.helpers.groups import POLICY, always_replaced
from heat_fixes.helpers.port_takeover import TakesOverPorts

LOG = FixLog("keep_group_ports")
STRIPPED = "it was stripped, and can get its addresses back"


def reason_to_replace(port: Any, after: Any, before: Any, after_props: Any, before_props: Any) -> str | None:
    """Return why a REPLACE_ALWAYS port under a group cannot be kept as it is, or None."""
    if port.resource_id is None or port.state == (port.CHECK, port.FAILED):
        return "it is unhealthy"
    change = after.freeze() - before
    if change.metadata_changed() or (change.properties_changed() and before_props != after_props):
        return "its definition changed"
    if port._restored:
        return "it was stripped, and may have lost its floating IP"
    if before_props[port.DEVICE_ID] != after_props[port.DEVICE_ID]:
        return "observing it would take it from its device"
    reply = patience.ask_neutron(port, "show_port", port.resource_id)
    if reply is None or reply["port"]["status"] == "ERROR":
        return "it is gone or in ERROR"
    live = reply["port"]
    is_whole = port_wholeness.is_whole(port, live, live["fixed_ips"], after_props)
    if not (is_whole or port_wholeness.is_restorable(port, live, after_props)):
        return "it lacks an address that a new port would get"
    obstacle = port_holders.obstacle(port, live["device_id"], live.get("trunk_details", {}).get("trunk_id"))
    if is_whole:
        return obstacle
    return "it was stripped and detached" if obstacle == port_holders.DETACHED else obstacle or STRIPPED


def _look_up_names(port: Any, before_props: Any, after_props: Any) -> None:
    """Heat remembers a name that it failed to look up as if it were the ID, and then takes that for a change."""

    def look_up() -> None:
        after_props.translation.resolved_translations.clear()
        dict(after_props)

    if before_props.data == function.resolve(after_props.data):
        before_props.translation.resolved_translations = after_props.translation.resolved_translations
    patience.ask(port.client_plugin(), look_up)


class KeptInGroups(resource.Resource):
    """Decides, each time that Heat would replace a port only for its policy, whether to keep it."""

    _kept = False  # true while _needs_update asks needs_replace
    _restored = False
    _updating = False  # a dry run asks the same questions, but never calls update
    _new_properties: Any = None

    def update(self, *args: Any, **kwargs: Any) -> Any:
        self._updating = True
        return super().update(*args, **kwargs)

    def _prepare_update_props(self, after: Any, before: Any) -> Any:
        with LOG.guard(self):
            stored = references.raw_properties(before)
            if always_replaced(stored):
                # Observing writes the live state into the definition, which would then look changed.
                before = before.freeze(properties=copy.deepcopy(stored))
        return super()._prepare_update_props(after, before)

    def _needs_update(self, after: Any, before: Any, after_props: Any, before_props: Any, *args: Any, **kw: Any) -> Any:
        self._new_properties = after_props
        self._kept = True
        with LOG.guard(self, "keeping the port"):
            self._kept = _decide(self, after, before, after_props, before_props)
        try:
            return super()._needs_update(after, before, after_props, before_props, *args, **kw)
        finally:
            self._kept = False

    def needs_replace(self, after_props: Any) -> bool:
        return not self._kept and super().needs_replace(after_props)

    def prepare_for_replace(self) -> None:
        # Heat strips a port so that its successor can take its addresses. Neutron refuses if it has a floating IP.
        with LOG.guard(self):
            floating_ips = port_floating_ips.moved_by_heat(self)
            requests = self._new_properties[self.FIXED_IPS] if floating_ips else None
            is_pinned = any(each.get(self.FIXED_IP_IP_ADDRESS) for each in requests or ())
            if floating_ips and not is_pinned:
                LOG.changed(self, "keeps its addresses until its floating IP has moved to the new port")
                return
            # A port that is replaced on every update gets its floating IP back even if this one is undone.
            if floating_ips and always_replaced(self._stored_properties_data):
                for floating_ip in floating_ips:
                    self.client().update_floatingip(floating_ip, {"floatingip": {"port_id": None}})
                LOG.changed(self, "released its floating IP, which moves to the new port")
        super().prepare_for_replace()

    def restore_prev_rsrc(self, convergence: bool = False) -> None:
        with LOG.guard(self):
            if convergence and groups.under_group(self.context, self.stack):
                self._restored = "port_fip" in self.data()
                if not self._restored:
                    return  # never stripped, and its successor cannot be while it has the floating IP
        super().restore_prev_rsrc(convergence)


def _decide(port: Any, after: Any, before: Any, after_props: Any, before_props: Any) -> bool:
    """Return whether a port's policy is set aside."""
    if not (always_replaced(after_props) and groups.under_group(port.context, port.stack)):
        return False
    try:
        _look_up_names(port, before_props, after_props)
        reason = reason_to_replace(port, after, before, after_props, before_props)
    except patience.NoAnswer:
        LOG.unsure(port, "kept")
        return True
    repair = {STRIPPED: port_wholeness.restore, port_holders.DETACHED: port_takeover.give_back}.get(reason or "")
    if repair:
        reason = repair(port) if port._updating else None
    if port._updating and reason:
        LOG.declined(port, reason)
    elif port._updating:
        LOG.changed(port, f"kept, in spite of its {POLICY}")
    return reason is None


def _has_the_policy() -> bool:
    return POLICY in stock.classes()["OS::Neutron::Port"].properties_schema


FIX = Fix(
    "Under a group, a REPLACE_ALWAYS port that is unchanged and healthy is kept.",
    mixins={
        "OS::Neutron::Port": KeptInGroups,
        port_outlook.SERVER: TakesOverPorts,
        port_outlook.INSTANCE: TakesOverPorts,
    },
    wrappers={"heat.common.grouputils:GroupInspector._get_member_data": failed_members.count_sound_members},
    requires=[
        "heat.common.grouputils:GroupInspector._identity",
        "heat.common.grouputils:GroupInspector._member_data",
        "heat.engine.resource:Resource._stored_properties_data",
        *ancestors.REQUIRES,
    ],
    needed=_has_the_policy,
    probes="heat_fixes.probes.keep_group_ports:PROBES",
)
