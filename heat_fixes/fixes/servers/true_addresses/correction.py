# SPDX-License-Identifier: Apache-2.0
"""Work out a server's `addresses` and `networks` from its own ports."""

from __future__ import annotations

import collections
from typing import Any, Callable, Dict, Iterator, List, Mapping, Sequence

import netaddr
from oslo_utils import uuidutils

from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Server
from heat_fixes.heatlib.ports import lookups

ByNetwork = Dict[str, List[Any]]


MARK = "heat_fixes_true_addresses"  # in the data of each server that was created with the fix


KEEPS_VERSION = "2"  # its value. Release 1.1.0 wrote "true", and gave resources the corrected `version` too.


TYPE = "OS-EXT-IPS:type"


def with_versions(addresses: ByNetwork, shape: Callable[[int], Any]) -> ByNetwork:
    def reshaped(entry: Mapping[str, Any]) -> dict[str, Any]:
        return {**entry, "version": shape(netaddr.IPAddress(entry["addr"]).version)}

    return {network: [reshaped(entry) for entry in entries] for network, entries in addresses.items()}


def key_of(path: str | Sequence[Any]) -> str:
    return path if isinstance(path, str) else path[0]


def correct(server: Server, key: str, stock: ByNetwork) -> ByNetwork:
    ports = lookups.ports(server, device_id=server.resource_id)
    by_id: ByNetwork = {port["network_id"]: [] for port in ports}
    for port in ports:
        by_id[port["network_id"]] += _entries(server, port, stock if key == "addresses" else {})
    if key == "networks":
        return _corrected_networks(stock, by_id)
    by_name: ByNetwork = collections.defaultdict(list)
    for network_id, entries in by_id.items():
        network = retry.call(server.client("neutron").show_network, network_id)["network"]
        by_name[network["name"]] += entries
    return {**by_name, **by_id}


def _entries(server: Server, port: Mapping[str, Any], stock: ByNetwork) -> Iterator[dict[str, Any]]:
    """Yield a port's addresses in stock Heat's order, which has each floating one before its fixed one."""
    details = {}  # the subnets and the network, which stock Heat has already asked for
    for entries in stock.values():
        details.update({each["addr"]: each for each in entries if each["port"] == port["id"]})
    floating_ips = lookups.floating_ips(server, port_id=port["id"])
    for fixed_ip in port["fixed_ips"]:
        address = fixed_ip["ip_address"]
        fixed = {**details.get(address, {}), "addr": address, "port": port["id"], TYPE: "fixed"}
        fixed.update({"version": netaddr.IPAddress(address).version, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"]})
        for floating_ip in floating_ips:
            if floating_ip["fixed_ip_address"] == address:
                yield {**fixed, "addr": floating_ip["floating_ip_address"], TYPE: "floating"}
        yield fixed


def _corrected_networks(stock: ByNetwork, by_id: ByNetwork) -> ByNetwork:
    """The lists by name are Nova's, and right. Those by ID follow their order, which has the fixed address first."""
    order = [address for addresses in stock.values() for address in addresses]
    corrected = {name: addresses for name, addresses in stock.items() if not _is_alias(name, stock)}
    for network_id, entries in by_id.items():
        own = {each["addr"] for each in entries}
        addresses = list(dict.fromkeys(address for address in order if address in own))
        if addresses:  # Nova lists no network on which a server has no address
            corrected[network_id] = addresses
    return corrected


def _is_alias(key: str, stock: ByNetwork) -> bool:
    """Return whether a key is an ID under which Heat has repeated one of Nova's lists."""
    return uuidutils.is_uuid_like(key) and any(other != key and stock[other] == stock[key] for other in stock)
