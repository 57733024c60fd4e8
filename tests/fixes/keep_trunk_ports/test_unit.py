# SPDX-License-Identifier: Apache-2.0
"""Which subports an update removes and adds."""

import pytest


@pytest.mark.parametrize(
    "live, wanted, own, removed, added",
    [
        ({"a": 1}, {"a": 1}, "a", {}, {}),
        ({}, {"a": 1}, "a", {}, {"a": 1}),
        ({"a": 1, "b": 2}, {"a": 2, "b": 1}, "ab", {"a": 1, "b": 2}, {"a": 2, "b": 1}),
        ({"a": 1, "x": 9}, {}, "ab", {"a": 1}, {}),
        ({"x": 9}, {"x": 1}, "", {}, {"x": 1}),
    ],
)
def test_the_changes(registry, live, wanted, own, removed, added):
    from heat_fixes.fixes.network.keep_trunk_ports import subports

    def listed(vlans):
        return [subports.Subport(port, "vlan", vlan) for port, vlan in vlans.items()]

    entries = [{"port": port, "segmentation_type": "vlan", "segmentation_id": vlan} for port, vlan in wanted.items()]
    assert subports.changes(listed(live), entries, set(own)) == (listed(removed), listed(added))
