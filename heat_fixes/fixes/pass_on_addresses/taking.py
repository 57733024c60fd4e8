# SPDX-License-Identifier: Apache-2.0
"""Find who has what a resource needs, note that in the holder's data, and take it."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Mapping, Optional

from heat.common import exception
from oslo_db import exception as db_exception

from heat_fixes import FixLog
from heat_fixes.fixes.pass_on_addresses import loans, needs, ownership
from heat_fixes.fixes.pass_on_addresses.needs import FLOATING_IP, IP_ADDRESS, MAC_ADDRESS, PORT, Need
from heat_fixes.helpers import attachments, database, lookups, saved_ports, succession

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Row

# Gets a row and its port, and returns None, or the place that has the better right to what the row has.
Right = Callable[["Row", Mapping[str, Any]], Optional[succession.Place]]

LOG = FixLog("pass_on_addresses")
REQUIRES = [attachments, loans, lookups, needs, ownership, saved_ports, succession]


@dataclasses.dataclass(frozen=True)
class Claim:
    """A need, the port that is in its way, and the resource that has that port."""

    need: Need
    port: Mapping[str, Any]
    row: Row
    place: succession.Place


def claims(taker: Resource, wanted: Iterable[Need], right: Right) -> Iterator[Claim]:
    """This only reads."""
    for need in wanted:
        for port in _ports_in_the_way(taker, need):
            for row in _rows_that_have(taker, need, port):
                place = right(row, port)
                if place:
                    yield Claim(need, port, row, place)
                    break


def take(taker: Resource, claim: Claim, is_lent: bool = True) -> None:
    """What is lent goes back if the claim's place fails. What an old resource takes back stays there."""
    need, port = claim.need, claim.port
    # Heat may have deleted the holder by now, and its port with it.
    with contextlib.suppress(exception.NotFound, db_exception.DBReferenceError):
        with succession.loaded(taker.context, claim.row) as lender:
            loans.note(lender, port, claim.place if is_lent else None)
    LOG.changed(taker, f"takes {need.kind} from {claim.row.name} [{claim.row.physical_id}]")
    # Neutron moves a floating IP without its being cleared first.
    if need.kind == IP_ADDRESS:
        saved_ports.strip(taker, port["id"], need.value)
    elif need.kind == MAC_ADDRESS:
        saved_ports.delete(taker, port)
    elif need.kind == PORT:
        attachments.detach(taker, port["device_id"], port["id"])


def _ports_in_the_way(taker: Resource, need: Need) -> list[Any]:
    if need.kind == IP_ADDRESS:
        return needs.ports_with_the_address(taker, need)
    if need.kind == MAC_ADDRESS:
        ports = needs.ports_with_the_address(taker, need)
        return [port for port in ports if saved_ports.can_be_deleted(taker, port)]
    if need.kind == FLOATING_IP:
        port_ids = [each["port_id"] for each in lookups.floating_ips(taker, id=need.value) if each["port_id"]]
    else:
        port_ids = [need.value] if database.servers_given(taker.root_stack_id, need.value) else []
    return lookups.ports(taker, id=port_ids) if port_ids else []


def _rows_that_have(taker: Resource, need: Need, port: Mapping[str, Any]) -> list[Row]:
    holders = ownership.holders(taker.root_stack_id, port)
    if need.kind == PORT:
        return holders
    owners = ownership.owners(taker.root_stack_id, port)
    if need.kind == FLOATING_IP:
        return owners + holders
    # A server that is not the stack's own keeps its address, whoever made its port.
    is_strangers = saved_ports.is_on_a_server(port) and not any(
        succession.is_deleted_with_its_stack(taker.context, row) for row in holders
    )
    return [] if is_strangers else owners
