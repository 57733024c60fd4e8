# SPDX-License-Identifier: Apache-2.0
"""What Neutron is sent for a server's own port."""


def test_all_but_heats_own_key(carry):
    from heat_fixes import stand_ins

    carry("extras_with_subnet")
    entry = {"network": "net", "subnet": "subnet", "port_extra_properties": {"admin_state_up": False}}
    server = stand_ins.resource("OS::Nova::Server", flavor="f", networks=[entry])
    server.properties.translation.is_active = False
    port = server._prepare_internal_port_kwargs(server.properties["networks"][0])
    assert port["admin_state_up"] is False and "no_fixed_ips" not in port
