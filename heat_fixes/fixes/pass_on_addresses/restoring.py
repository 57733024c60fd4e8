# SPDX-License-Identifier: Apache-2.0
"""Give a resource back what was taken from one of its ports, or raise the reason why that cannot be done."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Mapping

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.fixes.pass_on_addresses import loans, lost_replies, taking
from heat_fixes.fixes.pass_on_addresses.needs import FLOATING_IP, IP_ADDRESS, MAC_ADDRESS, PORT, Need
from heat_fixes.helpers import attachments, database, given_ports, lookups, saved_ports, succession

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Row

LOG = FixLog("pass_on_addresses")
REQUIRES = [
    "heat.engine.resource:Resource._stored_properties_data",
    "heat.engine.resource:Resource.has_interface",
    "heat.engine.resources.openstack.nova.server:Server._data_update_ports",
    lost_replies,
    taking,
]


def restore(lender: Resource, loan: loans.Loan, right: taking.Right) -> str:
    """Return the ID of the port, which is new if it had to be made again."""
    server = _server_that_had_it(lender, loan)
    live = lookups.port(lender, loan.port["id"])
    if succession.is_going(lender.id):  # asked only now, since that may be why the port is gone
        return str(loan.port["id"])
    if _is_given(lender, loan):
        if live is None:
            return str(loan.port["id"])  # its own resource makes another, and Heat attaches that
    elif live is None:
        _take_back(lender, loan, right, _addresses(loan.port, with_mac_address=True))
        live = _make_again(lender, loan, server)
    elif any(each not in live["fixed_ips"] for each in loan.port["fixed_ips"]):
        _take_back(lender, loan, right, _addresses(loan.port, with_mac_address=False))
        saved_ports.restore_addresses(lender, loan.port, live)
        LOG.changed(lender, "has its addresses again")

    if server and live["device_id"] != server.physical_id:
        _take_back(lender, loan, right, [Need(PORT, live["id"])])
        attachments.attach(lender, server.physical_id, live["id"])
        LOG.changed(lender, f"is wired again, with port {live['id']}")
    saved_ports.restore_the_rest(lender, loan.port, live["id"])
    wanted = [Need(FLOATING_IP, floating_ip) for floating_ip in loan.port["floating_ips"]]
    for claim in list(taking.claims(lender, wanted, right)):
        if claim.port["id"] != live["id"]:
            taking.take(lender, claim, is_lent=False)
            address = loan.port["floating_ips"][claim.need.value]
            saved_ports.associate(lender, claim.need.value, lookups.port(lender, live["id"]), address)
            LOG.changed(lender, "has its floating IP again")
    return str(live["id"])


def _take_back(lender: Resource, loan: loans.Loan, right: taking.Right, wanted: list[Need]) -> None:
    lost_replies.clear_the_way(lender, wanted)
    for claim in taking.claims(lender, wanted, right):
        taking.take(lender, claim, is_lent=False)


def _addresses(port: Mapping[str, Any], with_mac_address: bool) -> list[Need]:
    where = port["network_id"], None, port["name"]
    found = [Need(IP_ADDRESS, each["ip_address"], *where) for each in port["fixed_ips"]]
    return [Need(MAC_ADDRESS, port["mac_address"], *where), *found] if with_mac_address else found


def _is_the_port(lender: Resource, loan: loans.Loan) -> bool:
    return bool(lender.resource_id == loan.port["id"])


def _is_given(lender: Resource, loan: loans.Loan) -> bool:
    """Return whether a server got the port from its template, so that it is another resource's to mend."""
    if lender.has_interface(given_ports.INSTANCE):  # no address is ever taken from a port of its own
        return True
    given = given_ports.ports_in(lender._stored_properties_data, given_ports.SERVER)
    return loan.port["id"] in given or loan.port["name"] in given


def _server_that_had_it(lender: Resource, loan: loans.Loan) -> Row | None:
    """Return the server to which the port must be attached."""
    device_id = loan.port["device_id"]
    if _is_the_port(lender, loan):
        rows = database.servers_given(lender.root_stack_id, loan.port["id"])
    else:
        rows = [database.resource_row(lender.id)]
    row = next((row for row in rows if row and device_id and row.physical_id == device_id), None)
    if row is None or succession.is_going(row.id):
        return None
    server = lookups.server(lender, device_id)
    if server is not None and server.status != "ERROR":
        return row
    if _is_the_port(lender, loan):
        return None  # to fail here would keep Heat from ever getting to that server
    raise exception.Error("The server is gone or in ERROR, so it cannot get its port back. Update again to replace it.")


def _make_again(lender: Resource, loan: loans.Loan, server: Row | None) -> Any:
    """Nova deletes a port of its own when it detaches it, and a port is deleted for its MAC address."""
    old_id = loan.port["id"]
    lost_replies.note(lender, _addresses(loan.port, with_mac_address=True)[:1])
    port = saved_ports.create_again(lender, loan.port, may_differ=loans.DETACHED_BY_HEAT in loan.port)
    renewed = {**loan.port, **{key: port[key] for key in ("id", "fixed_ips", "mac_address")}}
    loans.store(lender, dataclasses.replace(loan, port=renewed))
    loans.forget(lender, old_id)
    if _is_the_port(lender, loan):
        lender.resource_id_set(port["id"])
        if server:
            with succession.loaded(lender.context, server) as holder:
                holder._data_update_ports(old_id, "delete", database.EXTERNAL_PORTS.key)
                holder._data_update_ports(port["id"], "add", database.EXTERNAL_PORTS.key)
    else:
        lender._data_update_ports(old_id, "delete", database.EXTERNAL_PORTS.key)
        lender._data_update_ports(old_id, "delete")
        lender._data_update_ports(port["id"], "add")  # Nova would not delete it with the server
    lost_replies.REQUESTS.clear(lender)
    return port
