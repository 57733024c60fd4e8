# SPDX-License-Identifier: Apache-2.0
"""Tell a provider network that has a VNI."""

from typing import Any

TUNNELS = ("geneve", "gre", "vxlan")


def has_vni(properties: Any) -> bool:
    return properties.get("network_type") in TUNNELS and bool(properties.get("segmentation_id"))
