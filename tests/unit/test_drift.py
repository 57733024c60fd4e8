# SPDX-License-Identifier: Apache-2.0
"""Which live values are drift."""

import pytest

IN_SUBNET = {"subnet": "s", "ip_address": None}
ADDRESS = {"subnet": "s", "ip_address": "10.0.0.5"}


@pytest.mark.parametrize(
    "key, wanted, live, expected",
    [
        ("name", "right", "wrong", True),
        ("admin_state_up", False, True, True),
        ("dns_name", None, "set-by-nova", False),
        ("dns_name", "", "set-by-nova", True),
        ("qos_policy", None, "policy", True),
        ("allowed_address_pairs", None, [{"ip_address": "10.0.0.9"}], True),
        ("allowed_address_pairs", None, [], False),
        ("fixed_ips", None, [ADDRESS], False),
        ("fixed_ips", [IN_SUBNET], [ADDRESS], False),
        ("fixed_ips", [IN_SUBNET], [ADDRESS, ADDRESS], True),
        ("fixed_ips", [{**ADDRESS, "ip_address": "10.0.0.6"}], [ADDRESS], True),
        ("security_groups", None, ["default"], False),
        ("security_groups", None, [], False),
        ("security_groups", None, ["default", "other"], True),
    ],
)
def test_a_ports_property(registry, key, wanted, live, expected):
    from heat_fixes.heatlib import drift

    schema = registry.get_class("OS::Neutron::Port").properties_schema[key]
    assert drift.is_drift(key, schema, wanted, live, ["default"]) is expected
