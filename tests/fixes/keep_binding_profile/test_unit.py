# SPDX-License-Identifier: Apache-2.0
"""Which profile Neutron is sent."""

from unittest import mock

PROFILE = "binding:profile"


def test_the_clouds_keys_stay_and_one_that_the_template_drops_goes(carry):
    from heat.engine.resources.openstack.neutron import neutron

    from heat_fixes import stand_ins
    from heat_fixes.heatlib import stock

    carry("keep_binding_profile")
    port = stand_ins.resource("OS::Neutron::Port", value_specs={PROFILE: {"changed": 1, "dropped": 1}})
    port.client().show_port.return_value = {"port": {PROFILE: {"changed": 1, "dropped": 1, "pci_slot": "1"}}}
    change = {"value_specs": {PROFILE: {"changed": 2}}}
    as_on_old_releases = neutron.NeutronResource.prepare_update_properties
    with mock.patch.object(
        stock.classes()["OS::Neutron::Port"].stock_class, "prepare_update_properties", as_on_old_releases
    ):
        port.prepare_update_properties(change)
    assert change == {PROFILE: {"changed": 2, "pci_slot": "1"}}
