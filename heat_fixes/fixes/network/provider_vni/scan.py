# SPDX-License-Identifier: Apache-2.0
"""Find the provider networks that have a VNI."""

from heat_fixes import Case
from heat_fixes.fixes.network.provider_vni.tunnels import has_vni
from heat_fixes.heatlib.stored_stacks import findings_where

WITH_VNI = Case(
    "differs",
    "Stock Heat refuses this network's segmentation_id, and with it each update of the stack.",
    depends=True,
    before_removal="Upgrade Heat to 23 or later.",
)


FINDINGS = findings_where(WITH_VNI, lambda network: has_vni(network.properties), "OS::Neutron::ProviderNet")
