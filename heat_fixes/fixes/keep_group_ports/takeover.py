# SPDX-License-Identifier: Apache-2.0
"""Move a kept port between the servers of one tree of stacks. On stock Heat, each would get a new port."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Mapping

import tenacity
from heat.common import exception
from heat.objects import stack as stack_objects
from novaclient import exceptions as nova_exceptions

from heat_fixes import FixLog, stock
from heat_fixes.fixes.keep_group_ports import port_holders
from heat_fixes.helpers import attachments, database, given_ports, groups, patience, port_addresses

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port, Resource, ResourceDefinition

LOG = FixLog("keep_group_ports")
REQUIRES = [
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_detach",
    attachments,
    port_holders,
]
REFUSALS = (
    nova_exceptions.BadRequest,
    nova_exceptions.Conflict,
    nova_exceptions.NotFound,
    exception.InterfaceAttachFailed,
)


class TakesOverPorts(port_holders.Heir):
    """A server may be given a kept port while another, which is to go or to give it up, still holds it."""

    def handle_create(self) -> Any:
        _take_over(self, self.properties)
        return super().handle_create()

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        _take_over(self, prop_diff)
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


class GivesUpPorts(TakesOverPorts):
    """A Nova server that detaches a kept port once its `networks` no longer gives it that port."""

    def _calculate_remove_ports(self, old_nets: Any, new_nets: Any, ifaces: Any) -> Any:
        """Heat would let the old port stand for a new entry on its network, and another server may then take it."""
        for entry in old_nets or ():
            attached = [each for each in ifaces if each.port_id == entry.get("port")]
            if attached and _is_given_up(self, attached[0], new_nets):
                entry.update(network=None, subnet=None)
                ifaces = [each for each in ifaces if each not in attached]
        return super()._calculate_remove_ports(old_nets, new_nets, ifaces)


def _is_given_up(server: Resource, interface: Any, new_nets: Any) -> bool:
    for entry in new_nets:
        pinned = [{"ip_address": entry.get("fixed_ip")}]
        has_its_address = entry.get("fixed_ip") and port_addresses.has_requested(interface.fixed_ips, pinned)
        if entry.get("port") == interface.port_id or has_its_address:
            return False
    return any(not entry.get("port") for entry in new_nets) and is_keepable(server, interface.port_id)


def give_back(port: Port) -> str | None:
    """Attach a port to the server that misses it, or return why the port must be replaced after all."""
    device_id = port_holders.device_of(port, port.resource_id) or ""
    (owner,) = port_holders.missing_it(port, device_id)
    if device_id and not _detach(port, device_id, port.resource_id):
        return "it was taken from its server, and Nova does not detach it again"
    with contextlib.suppress(*REFUSALS):  # Neutron tells how it went
        attachments.attach(port, owner.physical_id, port.resource_id)
    if port_holders.device_of(port, port.resource_id) != owner.physical_id:
        return "it was detached from its server, and Nova does not attach it again"
    LOG.changed(port, f"is attached to {owner.name} again")
    return None


def _take_over(server: Resource, properties: Mapping[str, Any]) -> None:
    for port_id in sorted(given_ports.ports_in(properties, stock.type_of(type(server)))):
        if not is_keepable(server, port_id):
            continue
        device_id = port_holders.device_of(server, port_id)
        if not device_id:
            continue
        holder = database.resource_with_id(server.root_stack_id, device_id)
        if holder is None or holder.id == server.id or not port_holders.lets_go(server, holder):
            continue
        if _detach(server, device_id, port_id):
            LOG.changed(server, f"takes over the port of {holder.name}")
        else:
            LOG.declined(server, f"Nova does not detach the port of {holder.name}")


def is_keepable(asker: Resource, port_id: str) -> bool:
    row = database.resource_with_id(asker.root_stack_id, port_id)
    if not (row and groups.always_replaced(database.properties_of(row))):
        return False
    stack_row = stack_objects.Stack.get_by_id(asker.context, row.stack_id)
    return groups.under_group(asker.context, stack_row)


def _detach(asker: Resource, server_id: str, port_id: str) -> bool:
    nova = asker.client_plugin("nova")
    with nova.ignore_conflict_and_not_found:  # the holder's own update may be at it already
        asker.client("nova").servers.interface_detach(server_id, port_id)
    try:
        patience.insist(nova.check_interface_detach, server_id, port_id)
    except tenacity.RetryError:
        return False
    return True
