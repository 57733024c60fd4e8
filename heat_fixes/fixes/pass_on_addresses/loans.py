# SPDX-License-Identifier: Apache-2.0
"""Keep a saved port in the data of the resource that it is taken from, until that has it back or is deleted."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Mapping, Sequence

from oslo_serialization import jsonutils

from heat_fixes.helpers import database, saved_ports

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Row

REQUIRES = [database, saved_ports]
PREFIX = "heat_fixes_lent_"  # and the port's ID, since two successors may take from one server at the same moment
# This is stored among the fields of the port, where release 1.1.0 ignores it.
DETACHED_BY_HEAT = "detached_by_heat"


@dataclasses.dataclass(frozen=True)
class Loan:
    port: saved_ports.SavedPort
    successor: Sequence[str] | None  # the place whose failure ends the loan


def of(lender: Resource) -> list[Loan]:
    found = []
    for key, text in lender.data().items():
        if key.startswith(PREFIX):
            stored = jsonutils.loads(text)
            found.append(Loan({**stored["port"], "floating_ips": stored["floating_ips"]}, stored["successor"]))
    return found


def find(lender: Resource, port_id: str) -> Loan | None:
    return next((loan for loan in of(lender) if loan.port["id"] == port_id), None)


def note(lender: Resource, port: Mapping[str, Any], successor: Sequence[str] | None, by_heat: bool = False) -> None:
    """Keep the first description of a port, since it may have been changed since."""
    earlier = find(lender, port["id"])
    saved = earlier.port if earlier else saved_ports.save(lender, port)
    if by_heat:
        saved[DETACHED_BY_HEAT] = True
    store(lender, Loan(saved, successor))


def store(lender: Resource, loan: Loan) -> None:
    port = dict(loan.port)
    floating_ips = port.pop("floating_ips")
    stored = {"port": port, "floating_ips": floating_ips, "successor": loan.successor}
    lender.data_set(PREFIX + port["id"], jsonutils.dumps(stored))


def forget(lender: Resource, port_id: str) -> None:
    lender.data_delete(PREFIX + port_id)


def lenders(root_stack_id: str) -> list[Row]:
    return database.rows_with_data(root_stack_id, PREFIX)
