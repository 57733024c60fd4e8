# SPDX-License-Identifier: Apache-2.0
"""Give a kept port the addresses, the server and the settings that a new one would have."""

from __future__ import annotations

import contextlib
from typing import Any, Mapping

import netaddr
from heat.common import exception
from neutronclient.common import exceptions as neutron_errors
from novaclient import exceptions as nova_errors

from heat_fixes import FixLog
from heat_fixes.fixes.groups.keep_group_ports import decision, facts, fixed_ips
from heat_fixes.heatlib import database, retry
from heat_fixes.heatlib.classes import Port, Properties
from heat_fixes.heatlib.ports import attachments, lookups, restoring

LOG = FixLog("keep_group_ports")
REQUIRES = ["heat.engine.clients.os.neutron:NeutronClientPlugin.get_secgroup_uuids"]

NOVAS_REFUSALS = (nova_errors.BadRequest, nova_errors.Conflict, nova_errors.NotFound, exception.InterfaceAttachFailed)
COMPARED_IF_SET = ("name", "admin_state_up", "port_security_enabled")
GROUPS, PAIRS = "security_groups", "allowed_address_pairs"


def carry_out(port: Port, decided: decision.Decision, live: Any, properties: Properties) -> bool:
    """Return whether the port is kept. If the cloud refuses a repair, it is replaced after all."""
    reason = decided.reason
    if decided.action == decision.RESTORE_FIXED_IPS:
        reason = _restore_fixed_ips(port)
    elif decided.action == decision.ATTACH_AGAIN:
        reason = _attach_again(port)
    if reason:
        LOG.declined(port, reason)
        return False

    changes = _differences(live, properties, _wanted_groups(port, live, properties))
    if changes:
        port.client().update_port(port.resource_id, {"port": changes})
        LOG.changed(port, "is repaired in " + ", ".join(sorted(changes)))
    if _has_an_unused_replacement(port):
        LOG.changed(port, "stays. The last DELETE events under its name are of a replacement that is no longer needed")
    LOG.changed(port, "is kept, in spite of its replacement_policy")
    return True


def _has_an_unused_replacement(port: Port) -> bool:
    """Both have one name, so the port's owner would take the other's deletion for this one's."""
    row = database.resource_row(port.id)  # Heat has just cleared `replaced_by` in the resource itself
    return bool(row and row.replaced_by)


def _restore_fixed_ips(port: Port) -> str:
    try:
        restoring.set_fixed_ips(LOG, port, port.resource_id, fixed_ips.saved_addresses(port))
    except (neutron_errors.Conflict, neutron_errors.BadRequest, neutron_errors.NotFound):
        return "it was stripped, and Neutron will not give its addresses back"
    return ""


def _attach_again(port: Port) -> str:
    device_id = lookups.device_of(port, port.resource_id) or ""
    (server,) = facts.servers_missing(port, device_id)
    if device_id and not attachments.detach(port, device_id, port.resource_id, may_be_under_way=True):
        return "it was taken from its server, and Nova does not detach it again"
    with contextlib.suppress(*NOVAS_REFUSALS):
        attachments.attach(port, server.physical_id, port.resource_id)
    if lookups.device_of(port, port.resource_id) != server.physical_id:
        return "it was detached from its server, and Nova does not attach it again"
    LOG.changed(port, f"is attached to {server.name} again")
    return ""


def _differences(live: Mapping[str, Any], properties: Any, groups: list[str] | None) -> dict[str, Any]:
    changes = {}
    for key in COMPARED_IF_SET:
        if key in live and properties.get(key) not in (None, live[key]):
            changes[key] = properties[key]
    if groups is not None and set(groups) != set(live[GROUPS]):
        changes[GROUPS] = groups
    pairs = [{key: value for key, value in pair.items() if value} for pair in properties.get(PAIRS) or ()]
    if PAIRS in live and _normalised(pairs, live) != _normalised(live[PAIRS], live):
        changes[PAIRS] = pairs
    return changes


def _wanted_groups(port: Port, live: Mapping[str, Any], properties: Properties) -> list[str] | None:
    """Return None if it is not known which groups a new port would have."""
    if GROUPS not in live:
        return None
    wanted = properties[GROUPS]
    if wanted is None:
        security = properties.get("port_security_enabled")
        has_security = live.get("port_security_enabled", True) if security is None else security
        # Neutron gives its default group to neither of these.
        if not has_security or live["device_owner"].startswith("network:"):
            return []
        if live.get("project_id") != port.context.project_id:
            return None
        wanted = ["default"]
    try:
        return retry.call(port.client_plugin().get_secgroup_uuids, wanted)
    except (exception.EntityNotFound, exception.PhysicalResourceNameAmbiguity):
        return None  # the port may have a group that has been renamed since


def _normalised(pairs: Any, live: Mapping[str, Any]) -> set[Any]:
    """A pair without a MAC address has the port's."""
    return {
        (netaddr.IPNetwork(pair["ip_address"]), netaddr.EUI(pair.get("mac_address") or live["mac_address"]))
        for pair in pairs
    }
