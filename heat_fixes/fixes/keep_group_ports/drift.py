# SPDX-License-Identifier: Apache-2.0
"""Give a kept port the settings that its replacement would have had."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping

import netaddr
from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.helpers import patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port, Properties

LOG = FixLog("keep_group_ports")
REQUIRES = [
    "heat.engine.clients.os.neutron:NeutronClientPlugin.get_secgroup_uuids",
    "heat.engine.clients.os.neutron:nc.Client.update_port",
]
COMPARED_IF_SET = ("name", "admin_state_up", "port_security_enabled")
GROUPS, PAIRS = "security_groups", "allowed_address_pairs"


def repair(port: Port, live: Mapping[str, Any], properties: Properties) -> None:
    changes = differences(live, properties, _wanted_groups(port, live, properties))
    if changes:
        port.client().update_port(port.resource_id, {"port": changes})
        LOG.changed(port, "is repaired in " + ", ".join(sorted(changes)))


def differences(live: Mapping[str, Any], properties: Any, groups: list[str] | None) -> dict[str, Any]:
    changes = {}
    for key in COMPARED_IF_SET:
        if key in live and properties.get(key) not in (None, live[key]):
            changes[key] = properties[key]
    if groups is not None and set(groups) != set(live[GROUPS]):
        changes[GROUPS] = groups
    pairs = [{key: value for key, value in pair.items() if value} for pair in properties.get(PAIRS) or ()]
    if PAIRS in live and _meanings(pairs, live) != _meanings(live[PAIRS], live):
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
        return patience.insist(port.client_plugin().get_secgroup_uuids, wanted)
    except (exception.EntityNotFound, exception.PhysicalResourceNameAmbiguity):
        return None  # the port may have a group that has been renamed since


def _meanings(pairs: Any, live: Mapping[str, Any]) -> set[Any]:
    """A pair without a MAC address has the port's."""
    return {
        (netaddr.IPNetwork(pair["ip_address"]), netaddr.EUI(pair.get("mac_address") or live["mac_address"]))
        for pair in pairs
    }
