"""Whether a port has the addresses that a new one would get."""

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


def _satisfies(fixed_ip: Mapping[str, Any], request: Mapping[str, Any]) -> bool:
    if request.get("subnet") and request["subnet"] != fixed_ip["subnet_id"]:
        return False
    return not request.get("ip_address") or same_address(request["ip_address"], fixed_ip["ip_address"])


def has_defaults(fixed_ips: FixedIPs, subnets: FixedIPs) -> bool:
    """Neutron gives a port an address in each automatic subnet, and one of each IP version from the others."""
    used = {each["subnet_id"] for each in fixed_ips}
    choices: dict[Any, set[str]] = {}
    for subnet in subnets:
        # A subnet with service types or a segment is for some ports only, so its lack proves nothing.
        if subnet["id"] in used or not (subnet.get("service_types") or subnet.get("segment_id")):
            is_automatic = subnet.get("ipv6_address_mode") in AUTOMATIC_MODES
            choices.setdefault(subnet["id"] if is_automatic else subnet["ip_version"], set()).add(subnet["id"])
    return all(used & each for each in choices.values())
