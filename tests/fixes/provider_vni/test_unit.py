# SPDX-License-Identifier: Apache-2.0
"""Which provider networks pass validation."""

import pytest

from heat_fixes.probes import templates as t


@pytest.mark.parametrize(
    "properties, passes",
    [
        ({"network_type": "geneve"}, True),
        ({"network_type": "vlan"}, True),
        ({"network_type": "flat"}, False),
        ({"network_type": "vxlan", "misspelt": 1}, False),
    ],
)
def test_only_the_one_error_is_let_pass(bench, carry, properties, passes):
    from heat.common import exception

    from heat_fixes import stand_ins

    carry("provider_vni")
    network = stand_ins.resource("OS::Neutron::ProviderNet", segmentation_id="7", **properties)
    type(network).is_service_available = classmethod(lambda *_: (True, None))
    assert stand_ins.raises(exception.StackValidationFailed, network.validate) is not passes


def test_scan_lists_only_a_tunnel(bench, carry):
    networks = {kind: t.neutron("ProviderNet", network_type=kind, segmentation_id="7") for kind in ("vlan", "gre")}
    stack = bench.create(t.hot(**networks))
    assert bench.found_by(carry("provider_vni"), stack) == ["gre"]
