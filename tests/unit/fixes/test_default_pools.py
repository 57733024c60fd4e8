# SPDX-License-Identifier: Apache-2.0
"""Which pools an update sends."""

import pytest

from heat_fixes.probes import templates as t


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
def test_pools(bench, cidr, change, ranges):
    bench.neutron.show_subnet.return_value = {"subnet": {"cidr": cidr, "gateway_ip": "10.0.0.1"}}
    subnet = bench.create(t.hot(subnet=t.neutron("Subnet", network="network", cidr=cidr)))["subnet"]
    subnet.handle_update(subnet.t, None, dict(change))
    sent = bench.neutron.update_subnet.call_args[0][1]["subnet"]["allocation_pools"]
    assert [f"{each['start']}-{each['end']}" for each in sent] == ranges
