# SPDX-License-Identifier: Apache-2.0
"""Free the address of a server's own port for the entry of `networks` that replaces its entry, and undo that."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Iterator, Mapping, Sequence

import netaddr

from heat_fixes import FixLog
from heat_fixes.helpers import attachments, database, failures, lookups, port_addresses, saved_ports

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Server

Entry = Mapping[str, Any]

LOG = FixLog("ports_after_server")
REQUIRES = ["heat.engine.resources.openstack.nova.server:Server._data_update_ports", failures, saved_ports]
FREED = failures.Attempts("freed_ports")  # each is a saved port


def free(server: Server, old_entries: Sequence[Entry], new_entries: Sequence[Entry]) -> None:
    """Heat 27 makes the new port first. Older releases have deleted the old one by now."""
    own = own_ports(server)
    for old in old_entries:
        is_mac_wanted = any(_is_same_mac_address(old, new) for new in new_entries)
        is_ip_wanted = any(_is_same_ip_address(old, new) for new in new_entries)
        port = lookups.port(server, old["port"]) if old.get("port") in own and (is_mac_wanted or is_ip_wanted) else None
        if not port or (is_mac_wanted and not saved_ports.can_be_deleted(server, port)):
            continue
        FREED.add(server, saved_ports.save(server, port))
        LOG.changed(server, "frees the address of a port, since the one that replaces it has the same")
        if is_mac_wanted:
            server._delete_internal_port(port["id"])
        else:
            saved_ports.strip(server, port["id"], old["fixed_ip"])


@contextlib.contextmanager
def given_back_on_failure(server: Server) -> Iterator[None]:
    """Stock Heat fails such an update before it has touched the old port."""
    try:
        yield
    except Exception:
        for saved in FREED.of(server):
            with failures.undoing(LOG, server, "give its port back"):
                _give_back(server, saved)
        raise


def delete_left_over_ports(server: Server) -> None:
    """A port whose creation Heat never heard of would keep the freed address."""
    for saved in FREED.of(server):
        for port in _others_with_its_address(server, saved):
            is_named_by_heat = port["name"].rstrip("0123456789") == f"{server.name}-port-"
            if is_named_by_heat and saved_ports.is_left_over(server, port, port["name"]):
                saved_ports.delete(server, port)


def own_ports(server: Server) -> set[str]:
    return database.port_ids(server.data().get(database.INTERNAL_PORTS.key))


def _give_back(server: Server, saved: saved_ports.SavedPort) -> None:
    delete_left_over_ports(server)
    for successor in _others_with_its_address(server, saved):
        if successor["device_id"] or successor["id"] not in own_ports(server):
            return  # the server has the address on its new port, or somebody else has it
        server._delete_internal_port(successor["id"])
    port = lookups.port(server, saved["id"])
    if port:
        saved_ports.restore_addresses(server, saved, port)
    else:
        port = saved_ports.create_again(server, saved)
        server._data_update_ports(port["id"], "add")
    if not port["device_id"]:
        attachments.attach(server, server.resource_id, port["id"])
    saved_ports.restore_the_rest(server, saved, port["id"])
    LOG.changed(server, f"is wired again, with port {port['id']}")


def _others_with_its_address(server: Server, saved: saved_ports.SavedPort) -> list[Any]:
    found = saved_ports.with_mac_address(server, saved["network_id"], saved["mac_address"])
    for each in saved["fixed_ips"]:
        found += saved_ports.with_ip_address(server, saved["network_id"], each["ip_address"])
    return list({port["id"]: port for port in found if port["id"] != saved["id"]}.values())


def _is_same_mac_address(old: Entry, new: Entry) -> bool:
    addresses = [(entry.get("port_extra_properties") or {}).get("mac_address") for entry in (old, new)]
    return all(addresses) and _may_share_a_network(old, new) and len(set(map(netaddr.EUI, addresses))) == 1


def _is_same_ip_address(old: Entry, new: Entry) -> bool:
    if not (old.get("fixed_ip") and new.get("fixed_ip") and _may_share_a_network(old, new)):
        return False
    return port_addresses.same_address(old["fixed_ip"], new["fixed_ip"])


def _may_share_a_network(old: Entry, new: Entry) -> bool:
    return not new.get("network") or new["network"] == old.get("network")
