# SPDX-License-Identifier: Apache-2.0
"""provider_vni, on Neutron."""

import pytest

from heat_fixes.probes import templates as t

pytestmark = [pytest.mark.backport, pytest.mark.admin]


@pytest.mark.fixes("segmentation_id not allowed")
def test_neutron_gets_the_vni(sandbox):
    stack = sandbox.create(
        t.hot(net=t.neutron("ProviderNet", network_type="vxlan", segmentation_id="77777", shared=False))
    )
    network = sandbox.neutron("GET", "/networks/" + stack.update().ids()["net"])["network"]
    assert network["provider:segmentation_id"] == 77777
