# SPDX-License-Identifier: Apache-2.0
"""Whether a port is whole, subnet by subnet."""

import pytest

from heat_fixes.heatlib.ports import port_addresses

FOUR, SECOND = {"id": "four", "ip_version": 4}, {"id": "second", "ip_version": 4}
SIX = {"id": "six", "ip_version": 6, "ipv6_address_mode": "dhcpv6-stateful"}
SLAAC = {"id": "slaac", "ip_version": 6, "ipv6_address_mode": "slaac"}


def on(*subnets):
    return [{"subnet_id": subnet, "ip_address": f"fd00::a{number}"} for number, subnet in enumerate(subnets)]


@pytest.mark.parametrize(
    "used, subnets, is_whole",
    [
        ([], [], True),
        (["second"], [FOUR, SECOND], True),
        (["four", "slaac"], [FOUR, SLAAC], True),
        (["slaac"], [FOUR, SLAAC], False),
        (["four"], [FOUR, SLAAC], False),
        (["slaac"], [SIX, SLAAC], False),
        (["four"], [FOUR, {**SIX, "service_types": ["network:router_gateway"]}], True),
    ],
)
def test_without_fixed_ips(used, subnets, is_whole):
    assert port_addresses.has_defaults(on(*used), subnets) is is_whole


@pytest.mark.parametrize(
    "used, requests, is_whole",
    [
        (["six"], [{"ip_address": "FD00:0::A0"}], True),
        (["six", "six"], [{"subnet": "six"}, {"ip_address": "fd00::a0"}], True),
        (["six"], [{"subnet": "six"}, {"subnet": "six"}], False),
        (["slaac"], [{"subnet": "four"}], False),
        (["six"], [{"subnet": "six", "ip_address": "fd00::a"}], False),
    ],
)
def test_with_fixed_ips(used, requests, is_whole):
    assert port_addresses.has_requested(on(*used), requests) is is_whole
