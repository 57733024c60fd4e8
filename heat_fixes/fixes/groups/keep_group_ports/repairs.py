# SPDX-License-Identifier: Apache-2.0
"""Give a kept port the addresses, the server and the settings that a new one would have."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Callable, Mapping

import netaddr
from heat.common import exception
from neutronclient.common import exceptions as neutron_errors
from novaclient import exceptions as nova_errors

from heat_fixes import FixLog
from heat_fixes.heatlib import gate, retry, verdicts
from heat_fixes.heatlib.classes import Port, Properties, UpdateReplace
from heat_fixes.heatlib.ports import attachments, lookups, port_addresses

LOG = FixLog("keep_group_ports")
REQUIRES = [
    "heat.engine.clients.os.neutron:NeutronClientPlugin.get_secgroup_uuids",
    *retry.neutron_methods("update_port"),
]

NOVAS_REFUSALS = (nova_errors.BadRequest, nova_errors.Conflict, nova_errors.NotFound, exception.InterfaceAttachFailed)
COMPARED_IF_SET = ("name", "admin_state_up", "port_security_enabled")
GROUPS, PAIRS = "security_groups", "allowed_address_pairs"


@dataclasses.dataclass
class Repairs:
    fixed_ips: port_addresses.FixedIPs = ()
    server_id: str | None = None
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.fixed_ips or self.server_id or self.settings)


def carry_out(port: Port, needed: Repairs) -> None:
    """If the cloud refuses the addresses or the server, the port is replaced after all."""
    if needed.fixed_ips:
        try:
            gate.set_fixed_ips(verdicts.on_undoing(port), port.resource_id, needed.fixed_ips)
        except (neutron_errors.Conflict, neutron_errors.BadRequest, neutron_errors.NotFound):
            raise _replacement(port, "it was stripped, and Neutron will not give its addresses back") from None
        LOG.changed(port, f"has the addresses of port {port.resource_id} back")
    if needed.server_id:
        with contextlib.suppress(*NOVAS_REFUSALS):
            attachments.attach(port, needed.server_id, port.resource_id)
        if lookups.device_of(port, port.resource_id) != needed.server_id:
            raise _replacement(port, "it was detached from its server, and Nova does not attach it again")
        LOG.changed(port, f"is attached to {needed.server_id} again")
    if needed.settings:
        port.client().update_port(port.resource_id, {"port": needed.settings})
        LOG.changed(port, "is repaired in " + ", ".join(sorted(needed.settings)))


def _replacement(port: Port, reason: str) -> Exception:
    """Heat has looked at `restricted_actions` by now, and found only an update."""
    if "replace" in port.stack.env.registry.get_rsrc_restricted_actions(port.name):
        return exception.ResourceActionRestricted(action="replace")
    LOG.declined(port, reason)
    return UpdateReplace(port.name)


def differences(
    port: Port, live: Mapping[str, Any], properties: Properties, find: Callable[..., list[str] | None] | None = None
) -> dict[str, Any]:
    """`find` stands for `find_groups`, for a caller that remembers its answers."""
    names = _wanted_groups(port, live, properties)
    groups = names and (find(*names) if find else find_groups(port, *names))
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
        return ["default"]
    return list(wanted)


def find_groups(port: Port, *names: str) -> list[str] | None:
    try:
        return retry.call(port.client_plugin().get_secgroup_uuids, list(names))
    except (exception.EntityNotFound, exception.PhysicalResourceNameAmbiguity):
        return None  # the port may have a group that has been renamed since


def _normalised(pairs: Any, live: Mapping[str, Any]) -> set[Any]:
    """A pair without a MAC address has the port's."""
    return {
        (netaddr.IPNetwork(pair["ip_address"]), netaddr.EUI(pair.get("mac_address") or live["mac_address"]))
        for pair in pairs
    }
