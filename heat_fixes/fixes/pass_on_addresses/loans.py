# SPDX-License-Identifier: Apache-2.0
"""What a port was like before a successor took from it. That is kept in the data of the resource that lent it."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Mapping, Sequence

from oslo_serialization import jsonutils

from heat_fixes.helpers import database, patience
from heat_fixes.helpers.database import RESOURCE, RESOURCE_DATA

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Row

REQUIRES = ["heat.engine.clients.os.neutron:nc.Client.list_floatingips", database]
PREFIX = "heat_fixes_lent_"  # and the port's ID, since two successors may take from one server at the same moment
# What it takes to make the same port again.
SETTINGS = ("network_id", "name", "description", "admin_state_up", "security_groups", "allowed_address_pairs")
SETTINGS_OF_EXTENSIONS = ("binding:vnic_type", "dns_name", "port_security_enabled", "qos_policy_id")
FIELDS = ("id", "device_id", "mac_address", "fixed_ips", *SETTINGS, *SETTINGS_OF_EXTENSIONS)


@dataclasses.dataclass(frozen=True)
class Loan:
    port: dict[str, Any]
    floating_ips: dict[str, str]  # the fixed address that each led to
    successor: Sequence[str] | None  # the place whose failure ends the loan


def of(lender: Resource) -> list[Loan]:
    return [Loan(**jsonutils.loads(text)) for key, text in lender.data().items() if key.startswith(PREFIX)]


def note(lender: Resource, port: Mapping[str, Any], successor: Sequence[str] | None) -> None:
    """The first description of a port stays, since it has been taken from by the second."""
    for loan in of(lender):
        if loan.port["id"] == port["id"]:
            return store(lender, dataclasses.replace(loan, successor=successor))
    reply = patience.ask_neutron(lender, "list_floatingips", port_id=port["id"]) or {}
    floating_ips = {each["id"]: each["fixed_ip_address"] for each in reply.get("floatingips", ())}
    store(lender, Loan({key: port.get(key) for key in FIELDS}, floating_ips, successor))


def store(lender: Resource, loan: Loan) -> None:
    lender.data_set(PREFIX + loan.port["id"], jsonutils.dumps(dataclasses.asdict(loan)))


def forget(lender: Resource, loan: Loan) -> None:
    lender.data_delete(PREFIX + loan.port["id"])


def lenders(root_stack_id: str) -> list[Row]:
    """Return the oldest first."""
    has_lent = RESOURCE_DATA.c.key.startswith(PREFIX, autoescape=True)
    query = database.resources().join(RESOURCE_DATA, RESOURCE_DATA.c.resource_id == RESOURCE.c.id)
    rows = database.fetch(query.where(RESOURCE.c.root_stack_id == root_stack_id, has_lent).order_by(RESOURCE.c.id))
    return list({row.id: row for row in rows}.values())
