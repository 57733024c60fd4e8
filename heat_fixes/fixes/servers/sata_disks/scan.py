# SPDX-License-Identifier: Apache-2.0
"""Find the servers that have a SATA disk."""

from heat_fixes import Case
from heat_fixes.heatlib.stored_stacks import StoredResource, findings_where

ON_SATA = Case(
    "differs",
    "Stock Heat refuses this server's disk_bus, and with it each update of the stack.",
    depends=True,
    before_removal="Upgrade Heat to 24.1.1 or later.",
)


def _has_a_sata_disk(server: StoredResource) -> bool:
    disks = server.properties.get("block_device_mapping_v2")
    return isinstance(disks, list) and any(isinstance(disk, dict) and disk.get("disk_bus") == "sata" for disk in disks)


FINDINGS = findings_where(ON_SATA, _has_a_sata_disk)
