# SPDX-License-Identifier: Apache-2.0
"""Take a pinned address or port from the resource that has it."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Callable, Iterable, Iterator, Mapping, Optional

from heat.common import exception
from oslo_db import exception as db_exception

from heat_fixes import FixLog
from heat_fixes.fixes.network.pass_on_addresses import pins, saved_state
from heat_fixes.fixes.network.pass_on_addresses.pins import FLOATING_IP, IP_ADDRESS, MAC_ADDRESS, PORT, Pin
from heat_fixes.heatlib import database, replacements
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.ports import attachments, lookups, ownership, saved_ports

# Gets a row and its port. Returns the place in the stack that may take from that row, or None.
MayTake = Callable[[Row, Mapping[str, Any]], Optional[replacements.Place]]

LOG = FixLog("pass_on_addresses")


@dataclasses.dataclass(frozen=True)
class Transfer:
    """A pin, the port that has it now, that port's resource, and the place in the stack that is to get it."""

    pin: Pin
    port: Mapping[str, Any]
    row: Row
    place: replacements.Place


def plan(new: Resource, wanted: Iterable[Pin], may_take: MayTake) -> Iterator[Transfer]:
    """Yield the transfers that would free some pins. This only reads."""
    for pin in wanted:
        for port in _ports_in_the_way(new, pin):
            for row in _rows_that_have(new, pin, port):
                place = may_take(row, port)
                if place:
                    yield Transfer(pin, port, row, place)
                    break


def carry_out(new: Resource, transfer: Transfer, is_temporary: bool = True) -> None:
    """Save the port, and take the pin from it. A temporary transfer is undone if its place fails."""
    pin, port = transfer.pin, transfer.port
    # Heat may have deleted the holder by now, and its port with it.
    with contextlib.suppress(exception.NotFound, db_exception.DBReferenceError):
        with replacements.loaded(new.context, transfer.row) as old:
            saved_state.save(old, port, transfer.place if is_temporary else None)
    LOG.changed(new, f"takes {pin.kind} from {transfer.row.name} [{transfer.row.physical_id}]")
    # Neutron moves a floating IP without its being cleared first.
    if pin.kind == IP_ADDRESS:
        saved_ports.strip(new, port["id"], pin.value)
    elif pin.kind == MAC_ADDRESS:
        saved_ports.delete(new, port)
    elif pin.kind == PORT:
        attachments.detach(new, port["device_id"], port["id"])


def _ports_in_the_way(new: Resource, pin: Pin) -> list[Any]:
    if pin.kind == IP_ADDRESS:
        return pins.ports_with_the_address(new, pin)
    if pin.kind == MAC_ADDRESS:
        ports = pins.ports_with_the_address(new, pin)
        return [port for port in ports if saved_ports.can_be_deleted(new, port)]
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
        return owners + holders
    # A server that is not the stack's own keeps its address, whoever made its port.
    is_on_a_foreign_server = ownership.is_on_a_server(port) and not any(
        replacements.is_deleted_with_its_stack(new.context, row) for row in holders
    )
    return [] if is_on_a_foreign_server else owners
