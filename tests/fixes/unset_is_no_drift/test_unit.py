# SPDX-License-Identifier: Apache-2.0
"""Which live values count as drift."""

import pytest

from heat_fixes.probes import templates as t

ADDRESS = {"subnet": "subnet", "ip_address": "10.0.0.5"}


@pytest.mark.parametrize(
    "written, live, is_drift",
    [
        ({}, {"security_groups": ["default"]}, False),
        ({"security_groups": []}, {"security_groups": ["default"]}, True),
        ({}, {"security_groups": ["default", "other"]}, True),
        ({}, {"allowed_address_pairs": [{"ip_address": "0.0.0.0/0"}]}, True),
        ({}, {"allowed_address_pairs": [], "fixed_ips": [ADDRESS], "mac_address": "mac"}, False),
        ({}, {"admin_state_up": False}, True),
        ({"fixed_ips": [{"subnet": "subnet"}]}, {"fixed_ips": [ADDRESS]}, False),
        ({"fixed_ips": [{"subnet": "other"}]}, {"fixed_ips": [ADDRESS]}, True),
        ({"fixed_ips": [{"subnet": "subnet"}]}, {"fixed_ips": [ADDRESS, ADDRESS]}, True),
        ({"value_specs": {"a": 1}}, {"value_specs": {"a": 1, "b": 2}}, True),
    ],
)
def test_only_a_difference_from_what_is_set_is_drift(bench, written, live, is_drift):
    bench.neutron.list_security_groups.return_value = {"security_groups": [{"id": "default", "name": "default"}]}
    port = bench.create(t.hot(port=t.neutron("Port", network="network", **written)))["port"]
    stored = port.frozen_definition().properties(port.properties_schema, port.context)
    port._update_properties_with_live_state(stored, live)
    assert (live.items() <= stored.data.items()) is is_drift
