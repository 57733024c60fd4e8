# SPDX-License-Identifier: Apache-2.0
"""Which subnets a port is given."""

from unittest import mock


def test_a_full_subnet_is_passed_over(carry):
    from heat_fixes import stand_ins

    carry("default_addresses")
    port = stand_ins.resource("OS::Neutron::Port", network="net")
    neutron, port.resource_id = port.client(), "port"
    port.client_plugin().ignore_not_found = mock.MagicMock()
    neutron.show_port.return_value = {"port": {"network_id": "net", "fixed_ips": []}}
    subnets = [{"id": name, "ip_version": version} for name, version in (("full", 4), ("free", 4), ("six", 6))]
    neutron.list_subnets.return_value = {"subnets": subnets}
    neutron.update_port.side_effect = [RuntimeError("conflict"), None]
    port.handle_update(port.t, None, {"no_fixed_ips": False})
    assert neutron.update_port.call_args.args[1] == {
        "port": {"fixed_ips": [{"subnet_id": "free"}, {"subnet_id": "six"}]}
    }
