# SPDX-License-Identifier: Apache-2.0
"""Free the address of a server's own port for the entry of `networks` that replaces its entry, and undo that."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping, Sequence

import netaddr

from heat_fixes import FixLog
from heat_fixes.heatlib import failures, gate, journal, restoring, verdicts
from heat_fixes.heatlib.classes import Server
from heat_fixes.heatlib.ports import attachments, lookups, ownership, port_addresses, saved_ports

Entry = Mapping[str, Any]

LOG = FixLog("ports_after_server")
REQUIRES = ["heat.engine.resources.openstack.nova.server:Server._data_update_ports"]
IP_ADDRESS, MAC_ADDRESS = "fixed_ip", "mac_address"


def free(server: Server, old_entries: Sequence[Entry], new_entries: Sequence[Entry]) -> None:
    """Heat 27 makes the new port first. Older releases have deleted the old one by now."""
    own = ownership.internal_ports(server)
    for old in old_entries:
        reused = reused_address(old, new_entries)
        port = lookups.port(server, old["port"]) if reused and old.get("port") in own else None
        if not port or (reused == MAC_ADDRESS and not saved_ports.can_be_deleted(server, port)):
            continue
        journal.FREED_PORTS.record(server, port["id"], saved_ports.save(server, port))
        LOG.changed(server, "frees the address of a port, since the one that replaces it has the same")
        if reused == MAC_ADDRESS:
            gate.delete_internal_port(verdicts.on_its_own(server), port["id"])
        else:
            gate.strip(verdicts.on_its_own(server), port["id"], old["fixed_ip"])


def reused_address(old: Entry, new_entries: Sequence[Entry]) -> str | None:
    """Decide which address of an old entry a new one needs. Freeing the MAC address frees the IP address too."""
    on_its_network = [new for new in new_entries if not new.get("network") or new["network"] == old.get("network")]
    if any(_is_same_mac_address(old, new) for new in on_its_network):
        return MAC_ADDRESS
    if any(_is_same_ip_address(old, new) for new in on_its_network):
        return IP_ADDRESS
    return None


@contextlib.contextmanager
def given_back_on_failure(server: Server) -> Iterator[None]:
    """Stock Heat fails such an update before it has touched the old port."""
    try:
        yield
    except Exception:
        for _, saved in journal.FREED_PORTS.of(server):
            with failures.undoing(LOG, server, "give its port back"):
                _give_back(server, saved)
        raise


def delete_left_over_ports(server: Server) -> None:
    """A port whose creation Heat never heard of would keep the freed address."""
    for _, saved in journal.FREED_PORTS.of(server):
        for port in _others_with_its_address(server, saved):
            is_named_by_heat = port["name"].rstrip("0123456789") == f"{server.name}-port-"
            if is_named_by_heat and saved_ports.is_left_over(server, port, port["name"]):
                gate.delete_port(verdicts.on_undoing(server), port)


def _give_back(server: Server, saved: saved_ports.SavedPort) -> None:
    delete_left_over_ports(server)
    for successor in _others_with_its_address(server, saved):
        if successor["device_id"] or successor["id"] not in ownership.internal_ports(server):
            return  # the server has the address on its new port, or somebody else has it
        gate.delete_internal_port(verdicts.on_undoing(server), successor["id"])

    def create() -> Any:
        port = restoring.create_again(server, saved)
        server._data_update_ports(port["id"], "add")
        return port

    attachments.wait_to_give_back(LOG, server, server.resource_id)
    live = lookups.port(server, saved["id"])
    is_attached = live and live["device_id"]
    restoring.restore(LOG, server, saved, live, None if is_attached else server.resource_id, create)


def _others_with_its_address(server: Server, saved: saved_ports.SavedPort) -> list[Any]:
    found = saved_ports.with_mac_address(server, saved["network_id"], saved["mac_address"])
    for each in saved["fixed_ips"]:
        found += saved_ports.with_ip_address(server, saved["network_id"], each["ip_address"])
    return list({port["id"]: port for port in found if port["id"] != saved["id"]}.values())


def _is_same_mac_address(old: Entry, new: Entry) -> bool:
    addresses = [(entry.get("port_extra_properties") or {}).get("mac_address") for entry in (old, new)]
    return all(addresses) and len(set(map(netaddr.EUI, addresses))) == 1


def _is_same_ip_address(old: Entry, new: Entry) -> bool:
    addresses = [entry.get("fixed_ip", "") for entry in (old, new)]
    return all(addresses) and port_addresses.same_address(*addresses)
