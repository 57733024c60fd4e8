# SPDX-License-Identifier: Apache-2.0
"""Preview a provider network with a VNI. To create one would take an ID that the cloud may need."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def preview(sandbox: Sandbox) -> str:
    network = t.neutron("ProviderNet", network_type="vxlan", segmentation_id="16777000", shared=False)
    (previewed,) = sandbox.preview(t.hot(network=network))
    expect(previewed["properties"]["segmentation_id"] == "16777000", "the preview has no VNI")
    return "the VNI was accepted"


PROBES = [Probe("vxlan with a segmentation_id", preview, needs_admin=True)]
