# SPDX-License-Identifier: Apache-2.0
"""Whether each resource that is to hold a port will get it, if the port is kept."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from heat.engine import resource

from heat_fixes.fixes.keep_group_ports import outlook
from heat_fixes.fixes.keep_group_ports.outlook import Outlook
from heat_fixes.helpers import database, lookups
from heat_fixes.helpers.given_ports import INSTANCE, SERVER, ports_in
from heat_fixes.helpers.template_index import TemplateIndex

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port, Resource, Row

REQUIRES = [lookups, outlook]
# Nova detaches a port only in these states, from a server that is not locked and has no task.
DETACHING_STATES = ("ACTIVE", "PAUSED", "SHUTOFF")
TASK = "OS-EXT-STS:task_state"
DETACHED = "it was taken from its server, and can be attached again"


class Heir(resource.Resource):
    """The base of a mixin that gets a kept port from the server that holds it."""


def obstacle(port: Port, device_id: str, trunk_id: str | None = None) -> str | None:
    """Return why it is not proven that whoever is to hold this port will get it."""
    trunk = _outlook_of(port, trunk_id)
    if trunk and not trunk.keeps(port):
        return "its trunk goes, and would not hand it on"
    holder = _holder(port, device_id)
    if holder and holder.is_untouched(port):
        return None
    if holder and holder.keeps(port):
        return _obstacle_in(holder, port)
    owners = missing_it(port, device_id)
    if not owners:
        return _obstacle_in(holder, port) if holder else None
    if _is_free(port, device_id, holder) and len(owners) == 1 and _is_pliable(port, owners[0]) and _has_heirs(port):
        return DETACHED
    return "it was detached from its server"


def lets_go(server: Resource, holder: Row) -> bool:
    """Return whether a port's holder has no more claim to it, now that a server is given it."""
    future = Outlook(server.stack, holder, server.root_stack_id)
    return future.leaves or not future.new_ports & future.ports_of(server.name)


def missing_it(port: Port, device_id: str) -> list[Row]:
    """Return the servers that stay, and believe that they have a port. They would not attach it."""
    rows = database.servers_given(port.root_stack_id, port.resource_id)
    for row in database.possible_users(port.root_stack_id, port.resource_id):
        if port.resource_id in ports_in(database.properties_of(row), SERVER, INSTANCE):
            rows.append(row)
    others = {row.id: row for row in rows if row.physical_id not in (None, device_id)}
    return [row for row in others.values() if _counts_on_its_ports(Outlook(port.stack, row, port.root_stack_id))]


def device_of(asker: Resource, port_id: str) -> str | None:
    """Return the ID of what holds a port: "" if it is free, and None if it is gone."""
    port = lookups.port(asker, port_id)
    return port["device_id"] if port else None


def _counts_on_its_ports(future: Outlook) -> bool:
    """Heat attaches ports again only to a replaced Nova server, and only if that server's own stack is rolled back."""
    if not future.leaves:
        return True
    stack = database.stack_row(future.row.stack_id)
    if future.row.replaced_by and "flavor" in future.stored and stack and stack.action == "ROLLBACK":
        return False
    return future.is_taken_up_again


def _holder(port: Port, device_id: str) -> Outlook | None:
    if not device_id:
        return None
    interface = database.interface_of(port.root_stack_id, port.resource_id)
    if interface:
        return Outlook(port.stack, interface, port.root_stack_id)
    return _outlook_of(port, device_id)


def _outlook_of(port: Port, physical_id: str | None) -> Outlook | None:
    row = database.resource_with_id(port.root_stack_id, physical_id) if physical_id else None
    return Outlook(port.stack, row, port.root_stack_id) if row else None


def _obstacle_in(holder: Outlook, port: Port) -> str | None:
    """Judge a holder that may be updated, replaced or deleted."""
    if not {"flavor", "InstanceType"} & set(holder.stored):
        return "what holds it is no server, and would not hand it on"
    server = lookups.server(port, holder.row.physical_id)
    if server is None:
        # An update starts at once to delete what it drops, if nothing refers to that.
        if holder.leaves and device_of(port, port.resource_id) == "":
            return None
        return "its server is gone"
    # Heat detaches a Nova server's ports before it replaces it, or fails, except in ERROR.
    stays_or_hands_on = "flavor" in holder.stored and server.status != "ERROR"
    if stays_or_hands_on and holder.keeps(port):
        return None
    if not _will_free(server):
        return "its server may go, and Nova would not detach the port in its state"
    if not _has_heirs(port):
        return "its next holder would not take it over"
    return None


def _is_free(port: Port, device_id: str, holder: Outlook | None) -> bool:
    """Return whether nothing holds a port, or only a server that goes and will let go of it."""
    if not device_id:
        return True
    return holder is not None and holder.leaves and _will_free(lookups.server(port, holder.row.physical_id))


def _is_pliable(port: Port, row: Row) -> bool:
    """Return whether a row is that of a server to which Nova would attach a port, and from which it would take one."""
    server = lookups.server(port, row.physical_id)
    return server is not None and _can_detach(server)


def _will_free(live_server: Any) -> bool:
    return live_server is None or _can_detach(live_server) or live_server.to_dict().get(TASK) == "deleting"


def _can_detach(live_server: Any) -> bool:
    details = live_server.to_dict()
    is_busy = details.get("locked") or details.get(TASK)
    return details["status"] in DETACHING_STATES and not is_busy


def _has_heirs(port: Port) -> bool:
    index = TemplateIndex.of(port.stack)
    holders = outlook.future_holders(index, outlook.spellings(index, port.name))
    return all(issubclass(each, Heir) for each in holders)
