"""Whether each resource that is to hold a port will get it, if the port is kept."""

from __future__ import annotations

from typing import Any

from heat.engine import resource

from heat_fixes.helpers import database, patience, port_outlook
from heat_fixes.helpers.port_outlook import INSTANCE, SERVER, Outlook
from heat_fixes.helpers.template_index import TemplateIndex

# Nova detaches a port only in these states, from a server that is not locked and has no task.
DETACHING_STATES = ("ACTIVE", "PAUSED", "SHUTOFF")
TASK = "OS-EXT-STS:task_state"
DETACHED = "it was taken from its server, and can be attached again"


class Heir(resource.Resource):
    """The base of a mixin that gets a kept port from the server that holds it."""


def obstacle(port: Any, device_id: str, trunk_id: str | None = None) -> str | None:
    """Return why it is not proven that whoever is to hold this port will get it."""
    root = port.root_stack_id
    trunk = _outlook(port, database.resource_with_id(root, trunk_id) if trunk_id else None)
    if trunk and not trunk.keeps(port):
        return "its trunk goes, and would not hand it on"
    holder = None
    if device_id:
        holder = _outlook(
            port, database.interface_of(root, port.resource_id) or database.resource_with_id(root, device_id)
        )
    if holder and holder.is_untouched(port):
        return None
    owners = [] if holder and holder.keeps(port) else missing_it(port, device_id)
    if owners:
        is_free = not device_id or (holder is not None and holder.leaves and _will_free(_in_nova(port, holder.row)))
        can_return = is_free and len(owners) == 1 and _is_pliable(port, owners[0]) and _has_heirs(port)
        return DETACHED if can_return else "it was detached from its server"
    return _obstacle_in(holder, port) if holder else None


def lets_go(server: Any, holder: Any) -> bool:
    """Return whether the row of a port's holder has no more claim to it, now that a server is given it."""
    outlook = Outlook(server.stack, holder, server.root_stack_id)
    return outlook.leaves or not outlook.new_ports & outlook.ports_of(server.name)


def is_dropped(known: Any, row: Any) -> bool:
    """Return whether an update removes or replaces a resource, or a stack above it. `known` is being updated."""
    return Outlook(known, row, known.root_stack_id()).leaves


def can_detach(server: Any) -> bool:
    details = server.to_dict()
    is_busy = details.get("locked") or details.get(TASK)
    return details["status"] in DETACHING_STATES and not is_busy


def _outlook(port: Any, row: Any) -> Outlook | None:
    return row and Outlook(port.stack, row, port.root_stack_id)


def missing_it(port: Any, device_id: str) -> list[Any]:
    """Return the rows of the servers that stay, and believe that they have a port. They would not attach it."""
    rows = database.servers_given(port.root_stack_id, port.resource_id)
    for row in database.possible_users(port.root_stack_id, port.resource_id):
        if port.resource_id in port_outlook.ports_in(database.properties_of(row), SERVER, INSTANCE):
            rows.append(row)
    others = {row.id: row for row in rows if row.physical_id not in (None, device_id)}
    return [row for row in others.values() if not is_dropped(port.stack, row)]


def _is_pliable(port: Any, row: Any) -> bool:
    """Return whether a row is that of a server to which Nova would attach a port, and from which it would take one."""
    server = _in_nova(port, row)
    return server is not None and can_detach(server)


def _will_free(server: Any) -> bool:
    return server is None or can_detach(server) or server.to_dict().get(TASK) == "deleting"


def _in_nova(port: Any, row: Any) -> Any:
    return patience.ask(port.client_plugin("nova"), port.client("nova").servers.get, row.physical_id)


def _has_heirs(port: Any) -> bool:
    index = TemplateIndex.of(port.stack)
    holders = port_outlook.future_holders(index, port_outlook.spellings(index, port.name))
    return all(issubclass(each, Heir) for each in holders)


def _obstacle_in(holder: Outlook, port: Any) -> str | None:
    """Judge a holder that may be updated, replaced or deleted."""
    if not {"flavor", "InstanceType"} & set(holder.stored):
        return "what holds it is no server, and would not hand it on"
    server = _in_nova(port, holder.row)
    if server is None:
        # An update starts at once to delete what it drops, if nothing refers to that.
        reply = patience.ask_neutron(port, "show_port", port.resource_id)
        return None if holder.leaves and reply and not reply["port"]["device_id"] else "its server is gone"
    # Heat detaches a Nova server's ports before it replaces it, or fails, except in ERROR.
    stays_or_hands_on = "flavor" in holder.stored and server.status != "ERROR"
    if stays_or_hands_on and holder.keeps(port):
        return None
    if not _will_free(server):
        return "its server may go, and Nova would not detach the port in its state"
    return None if _has_heirs(port) else "its next holder would not take it over"
