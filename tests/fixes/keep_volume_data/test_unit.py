# SPDX-License-Identifier: Apache-2.0
"""When a volume is replaced, and when it is backed up."""

import pytest


@pytest.fixture
def volume(carry):
    from heat_fixes import stand_ins

    carry("keep_volume_data")
    volume = stand_ins.resource("OS::Cinder::Volume", size=1)
    volume.resource_id = "volume"
    return volume


@pytest.mark.parametrize(
    "reason, status, is_replaced",
    [
        ("Error: resources.only: 'status': expected 'available', got 'backing-up'", "available", False),
        ("ClientException: resources[0]: Unknown Error (HTTP 503)", "in-use", False),
        ("Engine went down during resource CHECK", "backing-up", False),
        ("Error: resources.only: 'status': expected 'available', got 'error'", "error", True),
        ("state changed by resource_mark_unhealthy api", "available", True),
        ("disk: corrupt", "available", True),
    ],
)
def test_after_a_check(volume, reason, status, is_replaced):
    from heat.engine.resource import UpdateReplace

    from heat_fixes import stand_ins

    volume.client().volumes.get.return_value.status = status
    volume.action, volume.status, volume.status_reason = volume.CHECK, volume.FAILED, reason
    arguments = volume.t, volume.t.freeze(), volume.properties, volume.properties, None
    assert stand_ins.raises(UpdateReplace, volume._needs_update, *arguments) is is_replaced


@pytest.mark.parametrize(
    "action, status, is_skipped",
    [
        ("UPDATE", "available", False),
        ("UPDATE", "error_extending", False),
        ("UPDATE", "error", True),
        ("CREATE", "available", True),
    ],
)
def test_the_backup_of_a_failed_resource(volume, action, status, is_skipped):
    volume.client().volumes.get.return_value.status = status
    assert volume.handle_snapshot_delete((action, "FAILED")).backup["complete"] is is_skipped
