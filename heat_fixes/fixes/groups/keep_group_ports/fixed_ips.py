# SPDX-License-Identifier: Apache-2.0
"""Compare a port's fixed IPs with those that a new port would get."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from oslo_serialization import jsonutils

from heat_fixes import DataKey, runs
from heat_fixes.heatlib import database, removal, retry
from heat_fixes.heatlib.classes import Port, Properties, Stack
from heat_fixes.heatlib.ports import port_addresses
from heat_fixes.heatlib.templates import ancestors, references
from heat_fixes.heatlib.templates.index import TemplateIndex
from heat_fixes.heatlib.templates.references import NETWORK, SUBNET

SAVED_ADDRESSES = DataKey("port_fip", "heat.engine.resources.openstack.neutron.port:Port.prepare_for_replace")
REQUIRES = [SAVED_ADDRESSES]


def are_as_expected(
    port: Port, live: Mapping[str, Any], addresses: port_addresses.FixedIPs, properties: Properties
) -> bool:
    if any(is_removed(port, each["subnet_id"]) for each in addresses):
        return False  # and it would keep that subnet from being deleted
    if properties[port.FIXED_IPS]:
        return port_addresses.has_requested(addresses, properties[port.FIXED_IPS])
    if properties.get("no_fixed_ips") or live.get("ip_allocation") == "deferred":
        return True
    subnets = retry.neutron(port, "list_subnets", network_id=live["network_id"])["subnets"]
    if not runs.is_real(port.stack):
        subnets += _planned_subnets(port.stack, live["network_id"])
        for stack, _ in ancestors.above(port.stack):
            subnets += _planned_subnets(stack, live["network_id"])
    return port_addresses.has_defaults(addresses, subnets)


def is_removed(port: Port, subnet_id: str) -> bool:
    row = database.resource_with_id(port.root_stack_id, subnet_id)
    if row is None:
        return False
    plan = removal.Plan(port, row)
    if plan.fate is not removal.Fate.STAYS:
        return True
    # A dry run has only a prediction of the replacement.
    return row.stack_id == plan.common.id and ancestors.Named(plan.common, row.name).physical_id() != subnet_id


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


def saved_addresses(port: Port) -> port_addresses.FixedIPs:
    return jsonutils.loads(port.data().get(SAVED_ADDRESSES.key, "[]"))
