# SPDX-License-Identifier: Apache-2.0
"""Which volumes a server maps."""


def test_the_volumes_of_both_kinds_of_mapping(registry):
    from heat_fixes.fixes.volumes.release_volumes import servers

    properties = {
        "block_device_mapping": [{"volume_id": "old style"}, {"snapshot_id": "snapshot"}],
        "block_device_mapping_v2": [{"volume_id": "new style"}, {"volume_id": None, "image": "image"}],
    }
    assert servers.mapped_volumes(properties) == ["old style", "new style"]
    assert servers.mapped_volumes({"block_device_mapping": None}) == []
