# SPDX-License-Identifier: Apache-2.0
"""Describe what a server has in the cloud as a `networks` property, from which Heat then updates it."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from heat_fixes import FixLog
from heat_fixes.fixes.servers.ports_after_server import pinned
from heat_fixes.heatlib import gate, journal, verdicts
from heat_fixes.heatlib.classes import Server
from heat_fixes.heatlib.ports import associations, attachments, lookups, ownership, port_addresses

Entry = Mapping[str, Any]

LOG = FixLog("ports_after_server")
ANY_PORTS = [{"allocate_network": "auto"}]  # from this, Heat detaches each port that it is shown


def as_in_the_cloud(server: Server, stored: Any, interfaces: Sequence[Any]) -> tuple[Any, list[Any]]:
    """Return the entries that have a port, and those ports' interfaces. What was attached by hand is in neither."""
    attempts = journal.NETWORKS.of(server)
    attachments.wait_to_give_back(LOG, server, server.resource_id)
    pinned.delete_left_over_ports(server)
    ports = lookups.ports(server, device_id=server.resource_id)
    if port_addresses.nova_chooses(stored):
        is_as_before = not attempts or set(attempts[0].had) == {port["id"] for port in ports}
        _delete_own_ports_other_than(server, {port["id"] for port in ports})
        return (stored if is_as_before else ANY_PORTS), list(interfaces)

    entries = entries_with_ports(stored, attempts, ports)
    if any(port_addresses.nova_chooses(each.item) for each in attempts):
        chosen_by_nova = {port["id"] for port in ports} - {*attempts[0].had, *entries}
        entries.update({port_id: {"port": port_id} for port_id in sorted(chosen_by_nova)})
    _delete_own_ports_other_than(server, set(entries))
    LOG.changed(server, "is updated from the ports that it has, since its last update did not finish")
    return list(entries.values()), [each for each in interfaces if each.port_id in entries]


def entries_with_ports(
    stored: Sequence[Entry], attempts: Sequence[journal.Entry], ports: Sequence[Any]
) -> dict[str, Entry]:
    """Decide which entry each port was attached for: a stored one, or one of a failed update."""
    found: dict[str, Entry] = {}

    def match(entries: Sequence[Entry], candidates: Sequence[Any]) -> list[Entry]:
        free = [port for port in candidates if port["id"] not in found]
        matches = port_addresses.match_networks(entries, free)
        found.update({port_id: {**entries[place], "port": port_id} for place, port_id in matches.items()})
        return [entry for place, entry in enumerate(entries) if place not in matches]

    original = [port for port in ports if not attempts or port["id"] in attempts[0].had]
    without_a_port = match(stored, original)
    for attempt in reversed(attempts):
        if not port_addresses.nova_chooses(attempt.item):
            match(attempt.item, [port for port in ports if port["id"] not in attempt.had])
    match(without_a_port, ports)
    return found


def repair_floating_ips(server: Server, wanted: Sequence[Entry]) -> None:
    """Heat moves floating IPs before it touches a port, so an entry may have its port and lack its floating IP."""
    attempted = [entry for each in journal.NETWORKS.of(server) for entry in each.item or ()]
    stored = server.properties[server.NETWORKS] or ()
    unwanted = {each.get("floating_ip") for each in (*stored, *attempted)}
    unwanted -= {each.get("floating_ip") for each in wanted}
    for floating_ip in sorted(filter(None, unwanted)):
        gate.disassociate(verdicts.on_its_own(server), floating_ip)
    if any(entry.get("floating_ip") for entry in wanted):
        ports = lookups.ports(server, device_id=server.resource_id)
        for place, port_id in port_addresses.match_networks(wanted, ports).items():
            if wanted[place].get("floating_ip"):
                link = associations.Link(wanted[place]["floating_ip"], port_id, wanted[place].get("fixed_ip"))
                associations.repair(server, link)


def _delete_own_ports_other_than(server: Server, in_use: set[str]) -> None:
    for port_id in sorted(ownership.internal_ports(server) - in_use):
        gate.delete_internal_port(verdicts.on_undoing(server), port_id)
