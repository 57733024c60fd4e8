# SPDX-License-Identifier: Apache-2.0
"""Find a port or a server whose creation Heat never heard of. It would keep its address from every other resource."""

from __future__ import annotations

import re
from typing import Iterable

from heat_fixes import FixLog
from heat_fixes.fixes.network.pass_on_addresses import pins
from heat_fixes.fixes.network.pass_on_addresses.pins import FLOATING_IP, PORT, Pin
from heat_fixes.heatlib import database, gate, journal, retry, verdicts
from heat_fixes.heatlib.classes import Resource, Server
from heat_fixes.heatlib.ports import given_ports, lookups, ownership, saved_ports

LOG = FixLog("pass_on_addresses")
REQUIRES = ["heat.engine.resource:Resource._stored_properties_data", "novaclient.v2.servers:ServerManager.list"]


def note(new: Resource, wanted: Iterable[Pin]) -> None:
    """Note the pins that are free before a creation. If a port then has one, and the right name, Heat has made it."""
    for pin in wanted:
        if pin.kind == PORT:
            is_free = not any(port["device_id"] for port in lookups.ports(new, id=pin.value))
        else:
            is_free = pin.kind != FLOATING_IP and not pins.ports_with_the_address(new, pin)
        if is_free:
            journal.FREE_PINS.record(new, pin)


def clean_up_others(new: Resource, wanted: Iterable[Pin]) -> None:
    """Clean up after each resource that has asked for the same pins. It has failed, or was abandoned."""
    values = {pin.value.lower() for pin in wanted if pin.kind != FLOATING_IP}
    for earlier in journal.FREE_PINS.owners(new.context, new.root_stack_id) if values else ():
        if any(Pin(*each).value.lower() in values for each in journal.FREE_PINS.items(earlier)):
            clean_up(earlier)


def clean_up(owner: Resource) -> None:
    """Delete the ports whose creation a resource never heard of, and record the ID of such a server."""
    requests = [Pin(*each) for each in journal.FREE_PINS.items(owner)]
    for pin in requests:
        for port in pins.ports_with_the_address(owner, pin) if pin.kind != PORT else ():
            if saved_ports.is_left_over(owner, port, pin.port_name):
                gate.delete_port(verdicts.on_undoing(owner), port)
                LOG.changed(owner, f"deleted port {port['id']}, of whose creation Heat never heard")
    if requests and not owner.resource_id and owner.has_interface(given_ports.SERVER):
        _find_its_server(owner, [pin.value for pin in requests if pin.kind == PORT])


def _find_its_server(server: Server, given: list[str]) -> None:
    """A name that Heat made up is proof enough. One from the template needs a port of this resource's as well."""
    stored_name = (server._stored_properties_data or {}).get(server.NAME)
    name = stored_name or server.physical_resource_name()
    with_name = retry.call(server.client().servers.list, search_opts={"name": f"^{re.escape(name)}$"})
    found = [each.id for each in with_name if not database.resource_with_id(server.root_stack_id, each.id)]
    if stored_name:
        ports = [*given, *ownership.internal_ports(server)]
        holders = [port["device_id"] for port in lookups.ports(server, id=ports)] if ports else []
        found = [server_id for server_id in found if server_id in holders]
    if len(found) == 1:
        server.resource_id_set(found[0])
        LOG.changed(server, "found its server, of whose creation Heat never heard")
