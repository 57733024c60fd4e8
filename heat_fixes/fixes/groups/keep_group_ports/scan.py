# SPDX-License-Identifier: Apache-2.0
"""Find the ports that the bug will hit, or has hit."""

from __future__ import annotations

import collections
from typing import Iterator

import sqlalchemy
from oslo_serialization import jsonutils

from heat_fixes import Case, Findings, Repair
from heat_fixes.fixes.groups.keep_group_ports.fixed_ips import SAVED_ADDRESSES
from heat_fixes.heatlib import database, events, groups, upkeep
from heat_fixes.heatlib.database import EVENT
from heat_fixes.heatlib.stored_stacks import StoredResource, StoredStack

UPDATE = "the stack's owner run `openstack stack update --existing STACK`."
SET_AUTO = (
    "Set replacement_policy: AUTO, and update the stack until scan no longer lists the port. Afterwards is too late:"
    " an alarm could scale the group first."
)


def _damage(what: str) -> Case:
    return Case(
        "damaged",
        f"{what} Enable heat-fixes, and have {UPDATE}",
        depends=True,
        advice_if_active=f"{what} Have {UPDATE}",
        before_removal=f"Repair it. {SET_AUTO}",
    )


CASES = {
    "exposed": Case(
        "exposed",
        "Stock Heat replaces this port on any update of its group. Enable heat-fixes, or set replacement_policy: AUTO.",
        depends=True,
        advice_if_active="heat-fixes keeps this port.",
        before_removal=SET_AUTO,
    ),
    "failed": _damage("The update of this port failed."),
    "stripped": _damage("This port lost its addresses in an unfinished replacement."),
}


def _find(stack: StoredStack) -> Iterator[tuple[str, str] | tuple[str, str, Repair]]:
    by_name = collections.defaultdict(list)  # a replacement that was cut short leaves two of one name
    for each in stack.resources:
        if groups.always_replaced(each.properties):
            if stack.type_of(each) == "OS::Neutron::Port":
                by_name[each.row.name].append(each)
    if by_name and any(groups.is_group(owner.template, name) for owner, name in stack.owners()):
        for name, ports in by_name.items():
            stripped = [port for port in ports if SAVED_ADDRESSES.key in port.data and port.row.replaced_by]
            failed = [port for port in ports if _has_failed_its_update(port)]
            if stripped and stack.row.status != "IN_PROGRESS" and not _has_completed_an_update(stack):
                yield name, "stripped", _repair(stripped[0])
            elif failed:
                yield name, "failed", Repair(failed[0].row.physical_id)
            else:
                yield name, "exposed"


def _has_completed_an_update(stack: StoredStack) -> bool:
    return stack.row.action in upkeep.FOLLOW_THE_TEMPLATE and stack.row.status == "COMPLETE"


def _has_failed_its_update(port: StoredResource) -> bool:
    """A check or a suspension overwrites the port's state and repairs nothing, so then only its events tell."""
    if port.row.action in upkeep.FOLLOW_THE_TEMPLATE:
        return (port.row.action, port.row.status) == ("UPDATE", "FAILED")
    query = sqlalchemy.select(EVENT.c.resource_action, EVENT.c.resource_status)
    query = query.where(EVENT.c.stack_id == port.row.stack_id, EVENT.c.resource_name == port.row.name)
    query = query.where(EVENT.c.resource_action.in_([*upkeep.FOLLOW_THE_TEMPLATE, events.ACTION]))
    return [tuple(row) for row in database.fetch(query.order_by(EVENT.c.id.desc()).limit(1))] == [("UPDATE", "FAILED")]


def _repair(port: StoredResource) -> Repair:
    saved = jsonutils.loads(port.data[SAVED_ADDRESSES.key])
    command = ["openstack", "port", "set"]
    for each in saved:
        command += ["--fixed-ip", f"subnet={each['subnet_id']},ip-address={each['ip_address']}"]
    addresses = [each["ip_address"] for each in saved]
    return Repair(port.row.physical_id, addresses, [*command, port.row.physical_id])


FINDINGS = Findings(CASES, _find, data_keys=[SAVED_ADDRESSES.key])
