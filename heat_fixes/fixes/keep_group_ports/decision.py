# SPDX-License-Identifier: Apache-2.0
"""Whether to keep a REPLACE_ALWAYS port under a group, and what to repair first."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from heat.engine import function

from heat_fixes import FixLog, runs
from heat_fixes.fixes.keep_group_ports import drift, port_holders, takeover, wholeness
from heat_fixes.helpers import groups, lookups, patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port, Properties, ResourceDefinition

LOG = FixLog("keep_group_ports")
REQUIRES = [
    "heat.engine.translation:Translation.resolved_translations",
    drift,
    lookups,
    port_holders,
    runs,
    takeover,
    wholeness,
]
STRIPPED = "it was stripped, and can get its addresses back"
# The reasons that a repair can remove. Each repair returns None, or why the port must be replaced after all.
REPAIRS = {STRIPPED: wholeness.restore, port_holders.DETACHED: takeover.give_back}


def keep(
    port: Port, after: ResourceDefinition, before: ResourceDefinition, after_props: Properties, before_props: Properties
) -> bool:
    """Return whether a port's policy is set aside."""
    if not (groups.always_replaced(after_props) and groups.under_group(port.context, port.stack)):
        return False
    _look_up_names(port, before_props, after_props)
    reason = _reason_in_heat(port, after, before, after_props, before_props)
    live: Any = None if reason else lookups.port(port, port.resource_id)
    reason = reason or _reason_in_the_cloud(port, live, after_props)
    if not runs.is_real(port.stack):
        return reason is None or reason in REPAIRS
    if reason in REPAIRS:
        reason = REPAIRS[reason](port)
    if reason:
        LOG.declined(port, reason)
        return False
    drift.repair(port, live, after_props)
    LOG.changed(port, f"kept, in spite of its {groups.POLICY}")
    return True


def _reason_in_heat(
    port: Port, after: ResourceDefinition, before: ResourceDefinition, after_props: Properties, before_props: Properties
) -> str | None:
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
    return None


def _reason_in_the_cloud(port: Port, live: Any, after_props: Properties) -> str | None:
    if live is None or live["status"] == "ERROR":
        return "it is gone or in ERROR"
    is_whole = wholeness.is_whole(port, live, live["fixed_ips"], after_props)
    if not (is_whole or wholeness.is_restorable(port, live, after_props)):
        return "it lacks an address that a new port would get"
    trunk_id = live.get("trunk_details", {}).get("trunk_id")
    obstacle = port_holders.obstacle(port, live["device_id"], trunk_id)
    if is_whole:
        return obstacle
    if obstacle == port_holders.DETACHED:
        return "it was stripped and detached"
    return obstacle or STRIPPED


def _look_up_names(port: Port, before_props: Properties, after_props: Properties) -> None:
    """Heat remembers a name that it failed to look up as if it were the ID, and then takes that for a change."""

    def look_up() -> None:
        after_props.translation.resolved_translations.clear()
        dict(after_props)

    if before_props.data == function.resolve(after_props.data):
        before_props.translation.resolved_translations = after_props.translation.resolved_translations
    patience.insist(look_up)
