# SPDX-License-Identifier: Apache-2.0
"""Preview a server with a SATA disk. To boot it would take Cinder, or a flavor with ephemeral space."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def preview(sandbox: Sandbox) -> str:
    disk = {"ephemeral_size": 1, "disk_bus": "sata", "boot_index": -1}
    server = t.server(sandbox.server, {"allocate_network": "none"}, block_device_mapping_v2=[disk])
    (previewed,) = sandbox.preview(t.hot(server=server))
    expect(previewed["properties"]["block_device_mapping_v2"][0]["disk_bus"] == "sata", "the preview has no bus")
    return "the bus was accepted"


PROBES = [Probe("disk_bus sata", preview, needs_server=True)]
