# SPDX-License-Identifier: Apache-2.0
"""Take a pinned address or port from the resource that has it, and record that resource's port in the journal.

An entry of `journal.PORTS` is a saved port with two more fields. "successor" is the place in the stack whose failure
gives it back. "detached_by_heat" is there once Heat has taken it from a server that it was replacing.
"""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Mapping, NamedTuple

from heat_fixes import FixLog
from heat_fixes.fixes.network.pass_on_addresses import pins
from heat_fixes.fixes.network.pass_on_addresses.pins import FLOATING_IP, IP_ADDRESS, MAC_ADDRESS, PORT, Pin
from heat_fixes.heatlib import database, gate, journal, removal, rows, verdicts
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.ports import lookups, ownership, saved_ports

LOG = FixLog("pass_on_addresses")
DETACHED_BY_HEAT = "detached_by_heat"


class Transfer(NamedTuple):
    """A pin, the port that has it now, and that port's resource."""

    pin: Pin
    port: Mapping[str, Any]
    row: Row


def in_the_way(new: Resource, wanted: Iterable[Pin]) -> Iterator[Transfer]:
    """Yield the transfers that would free some pins from other resources of the top stack. This only reads."""
    for pin in wanted:
        for port in _ports_that_have(new, pin):
            yield from (Transfer(pin, port, row) for row in _rows_that_have(new, pin, port) if row.id != new.id)


def judge(new: Resource, transfer: Transfer) -> verdicts.Verdict | None:
    """Return None for a resource that the update does not remove, since the cloud's own refusal says it all."""
    pin, port, row = transfer
    is_detached = is_detached_by_heat(new, transfer)
    if is_detached and pin.kind == PORT:
        return verdicts.on_undoing(new)  # on stock Heat, it is free for any resource
    if not removal.is_removed(new, row):
        return None
    if pin.kind == FLOATING_IP:
        return verdicts.on_its_own(new)  # stock Heat moves that too
    is_its_predecessor = (row.id, row.physical_id) == (_predecessor_of(new), port["id"])
    if is_its_predecessor and pin.kind == MAC_ADDRESS:
        return None  # Heat has stripped that port, and could not restore one that is gone
    servers = [each for each in ownership.holders(new.root_stack_id, port) if each.id != row.id]
    return verdicts.on_taking(new, row, servers=servers, is_given_back=is_detached or is_its_predecessor)


def _predecessor_of(new: Resource) -> int | None:
    """Pass over each replacement that was never created, as when its engine died."""
    row = database.resource_row(new.replaces) if new.replaces else None
    while row and row.replaces and not row.physical_id:
        row = database.resource_row(row.replaces)
    return row.id if row else None


def is_detached_by_heat(new: Resource, transfer: Transfer) -> bool:
    old = rows.load(new.context, transfer.row)
    return old is not None and DETACHED_BY_HEAT in dict(journal.PORTS.of(old)).get(transfer.port["id"], {})


def carry_out(verdict: verdicts.Verdict, transfer: Transfer, successor: rows.Place | None) -> None:
    new, (pin, port, row) = verdict.resource, transfer
    save(rows.load(new.context, row), port, successor=successor)
    LOG.changed(new, f"takes {pin.kind} from {row.name} [{row.physical_id}], since {verdict.reason}")
    # Neutron moves a floating IP without its being cleared first.
    if pin.kind == IP_ADDRESS:
        gate.strip(verdict, port["id"], pin.value)
    elif pin.kind == MAC_ADDRESS:
        gate.delete_port(verdict, port)  # a member may not change its MAC address
    elif pin.kind == PORT:
        gate.detach_port(verdict, port["device_id"], port["id"])


def save(old: Resource | None, port: Mapping[str, Any], **fields: Any) -> None:
    """Keep an earlier snapshot, since the port may have been changed since."""
    if old is not None:
        saved = dict(journal.PORTS.of(old)).get(port["id"]) or saved_ports.save(old, port)
        journal.PORTS.amend(old, port["id"], {**saved, **fields})


def _ports_that_have(new: Resource, pin: Pin) -> list[Any]:
    if pin.kind in (IP_ADDRESS, MAC_ADDRESS):
        ports = pins.ports_with_the_address(new, pin)
        return [port for port in ports if pin.kind == IP_ADDRESS or saved_ports.can_be_deleted(new, port)]
    if pin.kind == FLOATING_IP:
        port_ids = [each["port_id"] for each in lookups.floating_ips(new, id=pin.value) if each["port_id"]]
    else:
        port_ids = [pin.value] if database.servers_given(new.root_stack_id, pin.value) else []
    return lookups.ports(new, id=port_ids) if port_ids else []


def _rows_that_have(new: Resource, pin: Pin, port: Mapping[str, Any]) -> list[Row]:
    holders = ownership.holders(new.root_stack_id, port)
    if pin.kind == PORT:
        return holders
    owners = ownership.owners(new.root_stack_id, port)
    if pin.kind == FLOATING_IP:
        return owners or holders
    # Another stack's server keeps its address, whoever made its port.
    return [] if ownership.is_on_a_server(port) and not holders else owners
