# SPDX-License-Identifier: Apache-2.0
"""Whether a port of a group is whole, subnet by subnet, and how one that Heat stripped becomes so again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator, Mapping

from neutronclient.common import exceptions as neutron_exceptions
from oslo_serialization import jsonutils

from heat_fixes import DataKey, FixLog, runs
from heat_fixes.fixes.keep_group_ports import outlook
from heat_fixes.helpers import ancestors, database, patience, port_addresses, references
from heat_fixes.helpers.references import NETWORK, SUBNET
from heat_fixes.helpers.template_index import TemplateIndex

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port, Properties, Stack

LOG = FixLog("keep_group_ports")
SAVED_ADDRESSES = DataKey("port_fip", "heat.engine.resources.openstack.neutron.port:Port.prepare_for_replace")
REQUIRES = [
    "heat.engine.clients.os.neutron:nc.Client.list_subnets",
    "heat.engine.clients.os.neutron:nc.Client.update_port",
    SAVED_ADDRESSES,
    outlook,
    runs,
]


def is_whole(port: Port, live: Mapping[str, Any], fixed_ips: port_addresses.FixedIPs, properties: Properties) -> bool:
    if any(_is_removed(port, each["subnet_id"]) for each in fixed_ips):
        return False  # and it would keep that subnet from being deleted
    if properties[port.FIXED_IPS]:
        return port_addresses.has_requested(fixed_ips, properties[port.FIXED_IPS])
    if properties.get("no_fixed_ips") or live.get("ip_allocation") == "deferred":
        return True
    subnets = patience.ask_neutron(port, "list_subnets", network_id=live["network_id"])["subnets"]
    if not runs.is_real(port.stack):
        subnets += _planned_subnets(port.stack, live["network_id"])
        for stack, _ in ancestors.above(port.stack):
            subnets += _planned_subnets(stack, live["network_id"])
    return port_addresses.has_defaults(fixed_ips, subnets)


def is_restorable(port: Port, live: Mapping[str, Any], properties: Properties) -> bool:
    """Return whether Heat stripped the port, and giving its addresses back would undo all of that."""
    saved = _saved_addresses(port)
    if not saved or not is_whole(port, live, saved, properties):
        return False
    # Only a new ID gets back a floating IP that was released for the replacement.
    users = database.possible_users(port.root_stack_id, port.resource_id)
    return not any(database.properties_of(row).get("port_id") == port.resource_id for row in users)


def restore(port: Port) -> str | None:
    """Give a stripped port its addresses back, or return why it must be replaced after all."""
    try:
        port.client().update_port(port.resource_id, {"port": {"fixed_ips": _saved_addresses(port)}})
    except (neutron_exceptions.Conflict, neutron_exceptions.BadRequest, neutron_exceptions.NotFound):
        return "it was stripped, and Neutron will not give its addresses back"
    LOG.changed(port, "got back the addresses that Heat had taken")
    return None


def _is_removed(port: Port, subnet_id: str) -> bool:
    row = database.resource_with_id(port.root_stack_id, subnet_id)
    if row is None:
        return False
    subnet = outlook.Outlook(port.stack, row, port.root_stack_id)
    if runs.is_real(port.stack) and subnet.common.status != subnet.common.IN_PROGRESS:
        return False  # a scaling signal updates nothing above its group
    if subnet.leaves:
        return True
    # A dry run has only a prediction of the replacement.
    return row.stack_id == subnet.common.id and ancestors.Named(subnet.common, row.name).physical_id() != subnet_id


def _planned_subnets(stack: Stack, network_id: str) -> Iterator[dict[str, Any]]:
    """Yield, for a dry run, the subnets that the update would add to a network before it gets to the port."""
    index = TemplateIndex.of(stack)
    for name in index.resources:
        if index.kind_of(name) != SUBNET or database.current_row(stack.id, name, stack.t.id):
            continue
        for network in index.targets(name, NETWORK):
            found = ancestors.Named(stack, network.resource).physical_id() if network.resource else network.value
            if found == network_id:
                version = references.constant_at(index.properties(name), "ip_version") or 4
                yield {"id": name, "ip_version": int(version)}


def _saved_addresses(port: Port) -> port_addresses.FixedIPs:
    return jsonutils.loads(port.data().get(SAVED_ADDRESSES.key, "[]"))
