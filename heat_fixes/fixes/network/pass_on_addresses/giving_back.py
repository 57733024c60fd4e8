# SPDX-License-Identifier: Apache-2.0
"""Give a resource back what was taken from one of its ports, or raise the reason why that cannot be done."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Sequence

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.fixes.network.pass_on_addresses import lost_replies, transfers
from heat_fixes.fixes.network.pass_on_addresses.pins import FLOATING_IP, IP_ADDRESS, MAC_ADDRESS, PORT, Pin
from heat_fixes.heatlib import database, failures, journal, removal, restoring, rows, verdicts, waiting
from heat_fixes.heatlib.classes import RequestContext, Resource, Row
from heat_fixes.heatlib.ports import attachments, given_ports, lookups
from heat_fixes.heatlib.ports.saved_ports import SavedPort

LOG = FixLog("pass_on_addresses")
REQUIRES = [
    "heat.engine.resource:Resource.has_interface",
    "heat.engine.resources.openstack.nova.server:Server._data_update_ports",
]


def restore(old: Resource, saved: SavedPort, is_a_successor: Callable[[Row], bool]) -> str:
    """Give a resource one port back, and return its ID, which is new if the port had to be made again."""

    def take_back(*wanted: Pin) -> list[transfers.Transfer]:
        lost_replies.clean_up_others(old, wanted)
        found = [each for each in transfers.in_the_way(old, wanted) if is_a_successor(each.row)]
        for transfer in found:
            transfers.carry_out(verdicts.on_undoing(old), transfer, successor=None)
        return found

    server = _server_that_had_it(old, saved)
    server_id = server.physical_id if server else None
    if server_id:
        attachments.wait_to_give_back(LOG, old, server_id)
    live = lookups.port(old, saved["id"])
    if rows.is_going(old.id):  # asked only now, since that may be why the port is gone
        return str(saved["id"])
    if _is_given(old, saved):
        if live is None:
            return str(saved["id"])  # the port's own resource makes another, and Heat attaches that
        saved = {**saved, "fixed_ips": []}  # that resource restores these too
    missing = restoring.what_is_missing(saved, live, server_id)
    if missing.port or missing.fixed_ips:
        take_back(*_addresses(saved, with_mac_address=missing.port))
    if missing.server and not missing.port:
        take_back(Pin(PORT, live["id"]))
    live = restoring.restore(LOG, old, saved, live, server_id, lambda: _make_again(old, saved, server))
    for floating_ip, address in saved["floating_ips"].items():
        is_elsewhere = not lookups.floating_ips(old, id=floating_ip, port_id=live["id"])
        if is_elsewhere and take_back(Pin(FLOATING_IP, floating_ip)):
            restoring.associate(old, floating_ip, lookups.port(old, live["id"]), address)
            LOG.changed(old, "has its floating IP again")
    return str(live["id"])


def after_failure(context: RequestContext, failed: Row) -> None:
    """Undo what was taken for a resource that has failed. The entries stay, in case the cloud refuses."""

    def is_at_or_below(row: Row) -> bool:
        return failed.id in [each.id for each in rows.at_and_above(row)]

    for old, saved in _taken_for(context, failed.root_stack_id, [rows.Place(failed.stack_id, failed.name)]):
        row = database.resource_row(old.id)
        # A server fails itself if its guest keeps a port for too long.
        if row and (old.id == failed.id or not is_at_or_below(row)):
            with failures.undoing(LOG, old, "give its port back"):
                restore(old, saved, is_at_or_below)


def before_deletion(new: Resource) -> None:
    """Undo what a resource took just after a rollback had passed the old one. The rollback will not come back."""
    for old, saved in _taken_for(new.context, new.root_stack_id, rows.places(new.stack.id, new.name)):
        row = database.resource_row(old.id)
        if row and not removal.is_removed(new, row) and waiting.is_finished_with(new, row):
            journal.PORTS.forget(old, restore(old, saved, lambda row: bool(row.id == new.id)))


def _taken_for(
    context: RequestContext, top_id: str, places: Sequence[rows.Place]
) -> Iterator[tuple[Resource, SavedPort]]:
    for old in journal.PORTS.owners(context, top_id):
        yield from ((old, saved) for _, saved in journal.PORTS.of(old) if tuple(saved["successor"] or ()) in places)


def _addresses(port: SavedPort, with_mac_address: bool) -> list[Pin]:
    where = port["network_id"], None, port["name"]
    found = [Pin(IP_ADDRESS, each["ip_address"], *where) for each in port["fixed_ips"]]
    return [Pin(MAC_ADDRESS, port["mac_address"], *where), *found] if with_mac_address else found


def _is_given(old: Resource, saved: SavedPort) -> bool:
    """Return whether a server got the port from its template, so that another resource owns it."""
    if old.has_interface(given_ports.INSTANCE):  # no address is ever taken from a port of its own
        return True
    given = given_ports.ports_in(old._stored_properties_data, given_ports.SERVER)
    return saved["id"] in given or saved["name"] in given


def _server_that_had_it(old: Resource, saved: SavedPort) -> Row | None:
    """Return the server to which the port must be attached."""
    is_the_port = old.resource_id == saved["id"]
    found = database.servers_given(old.root_stack_id, saved["id"]) if is_the_port else [database.resource_row(old.id)]
    row = next((row for row in found if row and saved["device_id"] and row.physical_id == saved["device_id"]), None)
    if row is None or rows.is_going(row.id):
        return None
    server = lookups.server(old, row.physical_id)
    if server is not None and server.status not in ("ERROR", "SOFT_DELETED"):
        return row
    if is_the_port:
        return None  # to fail here would keep Heat from ever getting to that server
    if lookups.device_of(old, saved["id"]) == row.physical_id:
        return row  # Heat detaches nothing from a server in ERROR
    raise exception.Error("The server is gone or in ERROR, so it cannot get its port back. Update again to replace it.")


def _make_again(old: Resource, saved: SavedPort, server: Row | None) -> Any:
    """Nova deletes a port of its own when it detaches it, and a port is deleted for its MAC address."""
    lost_replies.note(old, _addresses(saved, with_mac_address=True)[:1])
    port = restoring.create_again(old, saved)
    journal.PORTS.record(old, port["id"], {**saved, **{key: port[key] for key in ("id", "fixed_ips", "mac_address")}})
    journal.PORTS.forget(old, saved["id"])
    if old.resource_id == saved["id"]:
        old.resource_id_set(port["id"])
        holder = rows.load(old.context, server) if server else None
        if holder:
            holder._data_update_ports(saved["id"], "delete", database.EXTERNAL_PORTS.key)
            holder._data_update_ports(port["id"], "add", database.EXTERNAL_PORTS.key)
    else:
        old._data_update_ports(saved["id"], "delete", database.EXTERNAL_PORTS.key)
        old._data_update_ports(saved["id"], "delete")
        old._data_update_ports(port["id"], "add")  # Nova would not delete it with the server
    journal.FREE_PINS.clear(old)
    return port
