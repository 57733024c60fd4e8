# SPDX-License-Identifier: Apache-2.0
"""Give a resource back what was taken from one of its ports, or raise the reason why that cannot be done."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Mapping

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.fixes.network.pass_on_addresses import lost_replies, saved_state, transfers
from heat_fixes.fixes.network.pass_on_addresses.pins import FLOATING_IP, IP_ADDRESS, MAC_ADDRESS, PORT, Pin
from heat_fixes.heatlib import database, failures, replacements
from heat_fixes.heatlib.classes import RequestContext, Resource, Row
from heat_fixes.heatlib.ports import given_ports, lookups, restoring

LOG = FixLog("pass_on_addresses")
REQUIRES = [
    "heat.engine.resource:Resource.has_interface",
    "heat.engine.resources.openstack.nova.server:Server._data_update_ports",
]


def restore(old: Resource, state: saved_state.SavedPortState, may_take: transfers.MayTake) -> str:
    """Give a resource one port back, and return its ID, which is new if the port had to be made again."""
    saved, server = state.port, _server_that_had_it(old, state)
    server_id = server.physical_id if server else None
    live = lookups.port(old, saved["id"])
    if replacements.is_going(old.id):  # asked only now, since that may be why the port is gone
        return str(saved["id"])
    if _is_given(old, state):
        if live is None:
            return str(saved["id"])  # the port's own resource makes another, and Heat attaches that
        saved = {**saved, "fixed_ips": []}  # that resource restores these too

    missing = restoring.what_is_missing(saved, live, server_id)
    if missing.port or missing.fixed_ips:
        _take_back(old, may_take, _addresses(saved, with_mac_address=missing.port))
    if missing.server and not missing.port:
        _take_back(old, may_take, [Pin(PORT, live["id"])])
    live = restoring.restore(LOG, old, saved, live, server_id, lambda: _make_again(old, state, server))

    floating_ips = [Pin(FLOATING_IP, floating_ip) for floating_ip in saved["floating_ips"]]
    for transfer in list(transfers.plan(old, floating_ips, may_take)):
        if transfer.port["id"] != live["id"]:
            transfers.carry_out(old, transfer, is_temporary=False)
            address = saved["floating_ips"][transfer.pin.value]
            restoring.associate(old, transfer.pin.value, lookups.port(old, live["id"]), address)
            LOG.changed(old, "has its floating IP again")
    return str(live["id"])


def after_failure(context: RequestContext, failed: Row) -> None:
    """Undo what a failed resource has taken. The saved ports stay, for a rollback, and in case the cloud refuses."""
    place = replacements.Place(failed.stack_id, failed.name)

    def may_take(row: Row, port: Mapping[str, Any]) -> replacements.Place | None:
        return place if replacements.is_at_or_below(row, failed) else None

    for row in saved_state.owners(failed.root_stack_id):
        if replacements.is_at_or_below(row, failed):
            continue
        with contextlib.suppress(exception.NotFound), replacements.loaded(context, row) as old:
            for state in saved_state.taken_by(old, [place]):
                with failures.undoing(LOG, old, "give its port back"):
                    restore(old, state, may_take)


def before_deletion(new: Resource) -> None:
    """Undo what a resource took just after a rollback had passed the old one. The rollback will not come back."""
    places = replacements.places(new.stack.id, new.name)

    def may_take(row: Row, port: Mapping[str, Any]) -> replacements.Place | None:
        return places[-1] if row.id == new.id else None

    for row in saved_state.owners(new.root_stack_id):
        if row.id == new.id or not replacements.is_up_to_date(new.context, row):
            continue
        with contextlib.suppress(exception.NotFound), replacements.loaded(new.context, row) as old:
            for state in saved_state.taken_by(old, places):
                saved_state.forget(old, restore(old, state, may_take))


def _take_back(old: Resource, may_take: transfers.MayTake, wanted: list[Pin]) -> None:
    lost_replies.clean_up_others(old, wanted)
    for transfer in transfers.plan(old, wanted, may_take):
        transfers.carry_out(old, transfer, is_temporary=False)


def _addresses(port: Mapping[str, Any], with_mac_address: bool) -> list[Pin]:
    where = port["network_id"], None, port["name"]
    found = [Pin(IP_ADDRESS, each["ip_address"], *where) for each in port["fixed_ips"]]
    return [Pin(MAC_ADDRESS, port["mac_address"], *where), *found] if with_mac_address else found


def _is_the_port(old: Resource, state: saved_state.SavedPortState) -> bool:
    return bool(old.resource_id == state.port["id"])


def _is_given(old: Resource, state: saved_state.SavedPortState) -> bool:
    """Return whether a server got the port from its template, so that another resource owns it."""
    if old.has_interface(given_ports.INSTANCE):  # no address is ever taken from a port of its own
        return True
    given = given_ports.ports_in(old._stored_properties_data, given_ports.SERVER)
    return state.port["id"] in given or state.port["name"] in given


def _server_that_had_it(old: Resource, state: saved_state.SavedPortState) -> Row | None:
    """Return the server to which the port must be attached."""
    device_id = state.port["device_id"]
    if _is_the_port(old, state):
        rows = database.servers_given(old.root_stack_id, state.port["id"])
    else:
        rows = [database.resource_row(old.id)]
    row = next((row for row in rows if row and device_id and row.physical_id == device_id), None)
    if row is None or replacements.is_going(row.id):
        return None
    server = lookups.server(old, device_id)
    if server is not None and server.status != "ERROR":
        return row
    if _is_the_port(old, state):
        return None  # to fail here would keep Heat from ever getting to that server
    raise exception.Error("The server is gone or in ERROR, so it cannot get its port back. Update again to replace it.")


def _make_again(old: Resource, state: saved_state.SavedPortState, server: Row | None) -> Any:
    """Nova deletes a port of its own when it detaches it, and a port is deleted for its MAC address."""
    old_id = state.port["id"]
    lost_replies.note(old, _addresses(state.port, with_mac_address=True)[:1])
    port = restoring.create_again(old, state.port, may_differ=saved_state.DETACHED_BY_HEAT in state.port)
    renewed = {**state.port, **{key: port[key] for key in ("id", "fixed_ips", "mac_address")}}
    saved_state.store(old, dataclasses.replace(state, port=renewed))
    saved_state.forget(old, old_id)
    if _is_the_port(old, state):
        old.resource_id_set(port["id"])
        if server:
            with replacements.loaded(old.context, server) as holder:
                holder._data_update_ports(old_id, "delete", database.EXTERNAL_PORTS.key)
                holder._data_update_ports(port["id"], "add", database.EXTERNAL_PORTS.key)
    else:
        old._data_update_ports(old_id, "delete", database.EXTERNAL_PORTS.key)
        old._data_update_ports(old_id, "delete")
        old._data_update_ports(port["id"], "add")  # Nova would not delete it with the server
    lost_replies.REQUESTS.clear(old)
    return port
