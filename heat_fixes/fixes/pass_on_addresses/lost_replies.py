# SPDX-License-Identifier: Apache-2.0
"""Find a port or a server whose creation Heat never heard of. It would keep its address from every other resource."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING, Iterable

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.fixes.pass_on_addresses import needs
from heat_fixes.fixes.pass_on_addresses.needs import FLOATING_IP, PORT, Need
from heat_fixes.helpers import database, failures, given_ports, lookups, patience, saved_ports, succession

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Server

LOG = FixLog("pass_on_addresses")
REQUIRES = [
    "heat.engine.resource:Resource._stored_properties_data",
    "novaclient.v2.servers:ServerManager.list",
    failures,
    needs,
    saved_ports,
    succession,
]
REQUESTS = failures.Attempts("creation")  # each is a Need that no port was in the way of


def note(new: Resource, wanted: Iterable[Need]) -> None:
    """Call this just before a creation. A port that has one of the addresses afterwards, and the name, came of that."""
    for need in wanted:
        if need.kind == PORT:
            is_free = not any(port["device_id"] for port in lookups.ports(new, id=need.value))
        else:
            is_free = need.kind != FLOATING_IP and not needs.ports_with_the_address(new, need)
        if is_free:
            REQUESTS.add(new, need)


def clear_the_way(taker: Resource, wanted: Iterable[Need]) -> None:
    """Any resource that has asked for the same has failed, or has been given up."""
    values = {need.value.lower() for need in wanted if need.kind != FLOATING_IP}
    for row in database.rows_with_data(taker.root_stack_id, REQUESTS.key) if values else ():
        with contextlib.suppress(exception.NotFound), succession.loaded(taker.context, row) as earlier:
            if any(Need(*each).value.lower() in values for each in REQUESTS.of(earlier)):
                collect(earlier)


def collect(owner: Resource) -> None:
    """Delete the ports that a resource has asked for and does not know of, and give it its server."""
    requests = [Need(*each) for each in REQUESTS.of(owner)]
    for need in requests:
        for port in needs.ports_with_the_address(owner, need) if need.kind != PORT else ():
            if saved_ports.is_left_over(owner, port, need.port_name):
                saved_ports.delete(owner, port)
                LOG.changed(owner, f"deleted port {port['id']}, of whose creation Heat never heard")
    if requests and not owner.resource_id and owner.has_interface(given_ports.SERVER):
        _find_its_server(owner, [need.value for need in requests if need.kind == PORT])


def _find_its_server(server: Server, given: list[str]) -> None:
    """A name that Heat made up is proof enough. One from the template needs a port of this resource's as well."""
    stored_name = (server._stored_properties_data or {}).get(server.NAME)
    name = stored_name or server.physical_resource_name()
    namesakes = patience.insist(server.client().servers.list, search_opts={"name": f"^{re.escape(name)}$"})
    found = [each.id for each in namesakes if not database.resource_with_id(server.root_stack_id, each.id)]
    if stored_name:
        ports = [*given, *database.port_ids(server.data().get(database.INTERNAL_PORTS.key))]
        holders = [port["device_id"] for port in lookups.ports(server, id=ports)] if ports else []
        found = [server_id for server_id in found if server_id in holders]
    if len(found) == 1:
        server.resource_id_set(found[0])
        LOG.changed(server, "found its server, of whose creation Heat never heard")
