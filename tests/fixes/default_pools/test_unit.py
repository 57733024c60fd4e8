# SPDX-License-Identifier: Apache-2.0
"""Which pools an update sends."""

import pytest


@pytest.mark.parametrize(
    "cidr, change, ranges",
    [
        ("10.0.0.0/24", {"allocation_pools": None}, ["10.0.0.2-10.0.0.254"]),
        (
            "10.0.0.0/24",
            {"allocation_pools": None, "gateway_ip": "10.0.0.9"},
            ["10.0.0.1-10.0.0.8", "10.0.0.10-10.0.0.254"],
        ),
        ("fd00::/120", {"allocation_pools": None, "gateway_ip": None}, ["fd00::1-fd00::ff"]),
        ("10.0.0.0/24", {"allocation_pools": []}, []),
    ],
)
def test_pools(carry, cidr, change, ranges):
    from heat_fixes import stand_ins

    carry("default_pools")
    subnet = stand_ins.resource("OS::Neutron::Subnet", network="network", cidr=cidr)
    subnet.client().show_subnet.return_value = {"subnet": {"cidr": cidr, "gateway_ip": "10.0.0.1"}}
    subnet.handle_update(subnet.t, None, dict(change))
    sent = subnet.client().update_subnet.call_args[0][1]["subnet"]["allocation_pools"]
    assert [f"{each['start']}-{each['end']}" for each in sent] == ranges
