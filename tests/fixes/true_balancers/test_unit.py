# SPDX-License-Identifier: Apache-2.0
"""Which new values Octavia has already."""

import pytest


@pytest.mark.parametrize(
    "key, wanted, live, is_same",
    [
        ("vip_address", "FD00:0::A", {"vip_address": "fd00::a"}, True),
        ("vip_address", "10.0.0.1", {"vip_address": "10.0.0.10"}, False),
        ("monitor_address", "10.0.0.1", {"monitor_address": None}, False),
        ("flavor", "id", {"flavor_id": "id"}, True),
        ("provider", "ovn", {"provider": "amphora"}, False),
    ],
)
def test_values_are_compared(registry, key, wanted, live, is_same):
    from heat_fixes.fixes.balancers import true_balancers

    assert true_balancers.is_same(key, wanted, live) is is_same
