# SPDX-License-Identifier: Apache-2.0
"""When a failed router interface is added again."""

import pytest


@pytest.mark.parametrize("subnet, is_added", [("subnet", False), ("another", True)])
def test_only_if_its_router_lacks_it(carry, subnet, is_added):
    from heat_fixes import stand_ins

    carry("failed_interfaces")
    interface = stand_ins.resource("OS::Neutron::RouterInterface", router="router", subnet="subnet")
    interface.translate_properties(interface.properties, client_resolve=False)
    interface.resource_id, interface._needs_repair = "router:subnet_id=subnet", True
    interface.client().list_ports.return_value = {"ports": [{"id": "port", "fixed_ips": [{"subnet_id": subnet}]}]}
    assert interface.needs_replace_failed() is False
    interface.handle_update(interface.t, None, {})
    assert interface.client().add_interface_router.called is is_added
