# SPDX-License-Identifier: Apache-2.0
"""Compare the addresses that a port has with those that a template asks for."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import netaddr

AUTOMATIC_MODES = ("slaac", "dhcpv6-stateless")
FixedIPs = Sequence[Mapping[str, Any]]


def same_address(one: str, other: str) -> bool:
    """An IPv6 address has many spellings."""
    return bool(netaddr.IPAddress(one) == netaddr.IPAddress(other))


def has_requested(fixed_ips: FixedIPs, requests: FixedIPs) -> bool:
    """Return whether each entry of a port's `fixed_ips` property has an address of its own."""
    unclaimed = list(fixed_ips)
    # The most exact first, so that a bare subnet does not take the address that another entry names.
    for request in sorted(requests, key=lambda each: (not each.get("ip_address"), not each.get("subnet"))):
        match = next((each for each in unclaimed if _satisfies(each, request)), None)
        if match is None:
            return False
        unclaimed.remove(match)
    return True


def has_defaults(fixed_ips: FixedIPs, subnets: FixedIPs) -> bool:
    return not lacking_defaults(fixed_ips, subnets)


def lacking_defaults(fixed_ips: FixedIPs, subnets: FixedIPs) -> list[list[str]]:
    """Return, for each address that a new port would get and this one lacks, the subnets that it could be in.

    Neutron gives a port an address in each automatic subnet, and one of each IP version from the others.
    """
    used = {each["subnet_id"] for each in fixed_ips}
    choices: dict[Any, list[str]] = {}
    for subnet in subnets:
        # A subnet with service types or a segment is for some ports only, so its lack proves nothing.
        if subnet["id"] not in used and (subnet.get("service_types") or subnet.get("segment_id")):
            continue
        is_automatic = subnet.get("ipv6_address_mode") in AUTOMATIC_MODES
        choice = subnet["id"] if is_automatic else subnet["ip_version"]
        choices.setdefault(choice, []).append(subnet["id"])
    return [each for each in choices.values() if used.isdisjoint(each)]


def match_networks(networks: Sequence[Mapping[str, Any]], ports: Sequence[Mapping[str, Any]]) -> dict[int, str]:
    """Return the ID of the first port that suits each place in a server's `networks`, with no port twice."""

    def vagueness(place: int) -> list[bool]:
        return [not networks[place].get(key) for key in ("port", "fixed_ip", "subnet")]

    matches: dict[int, str] = {}
    # The most exact first, so that a bare network does not take the port that another entry names.
    for place in sorted(range(len(networks)), key=vagueness):
        for port in ports:
            if port["id"] not in matches.values() and _suits(port, networks[place]):
                matches[place] = port["id"]
                break
    return matches


def _suits(port: Mapping[str, Any], network: Mapping[str, Any]) -> bool:
    if network.get("port"):
        return bool(network["port"] == port["id"])
    if network.get("network") and network["network"] != port["network_id"]:
        return False
    request = {"subnet": network.get("subnet"), "ip_address": network.get("fixed_ip")}
    return not any(request.values()) or has_requested(port["fixed_ips"], [request])


def _satisfies(fixed_ip: Mapping[str, Any], request: Mapping[str, Any]) -> bool:
    if request.get("subnet") and request["subnet"] != fixed_ip["subnet_id"]:
        return False
    return not request.get("ip_address") or same_address(request["ip_address"], fixed_ip["ip_address"])


def nova_chooses(networks: Any) -> bool:
    """Return whether a server's `networks` leaves it to Nova which ports the server gets."""
    return not networks or any(entry.get("allocate_network") for entry in networks)
