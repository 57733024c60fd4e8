# SPDX-License-Identifier: Apache-2.0
"""Which old entry of `networks` a new one matches."""


def test_extras_match_by_value_at_any_depth(carry):
    from heat_fixes import stand_ins

    def entry(address, **more):
        return {"network": "net", "port_extra_properties": {"allowed_address_pairs": [{"ip": address}]}, **more}

    carry("updatable_extras")
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    old = [entry("192.0.2.1", port="one"), entry("192.0.2.2", port="two")]
    assert server._find_best_match(old, entry("192.0.2.2")) is old[1]
    assert server._find_best_match(old, entry("192.0.2.3")) is None
