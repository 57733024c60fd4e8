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
    "is_marked, status, is_replaced",
    [(False, "available", False), (False, "backing-up", False), (False, "deleting", True), (True, "available", True)],
)
def test_after_a_check(volume, monkeypatch, is_marked, status, is_replaced):
    from heat.engine.resource import UpdateReplace

    from heat_fixes import stand_ins

    volume.client().volumes.get.return_value.status = status
    volume.action, volume.status = volume.CHECK, volume.FAILED
    monkeypatch.setattr("heat_fixes.heatlib.marks.is_unhealthy", lambda _: is_marked)
    arguments = volume.t, volume.t.freeze(), volume.properties, volume.properties, None
    assert stand_ins.raises(UpdateReplace, volume._needs_update, *arguments) is is_replaced


@pytest.mark.parametrize(
    "action, status, is_skipped",
    [
        ("UPDATE", "available", False),
        ("UPDATE", "error_deleting", True),
        ("CREATE", "available", True),
    ],
)
def test_the_backup_of_a_failed_resource(volume, action, status, is_skipped):
    volume.client().volumes.get.return_value.status = status
    assert volume.handle_snapshot_delete((action, "FAILED")).backup["complete"] is is_skipped


@pytest.mark.parametrize("status", ["error", "error_extending"])
def test_a_volume_with_an_error_is_not_deleted_without_its_backup(volume, status):
    from heat.common import exception

    volume.client().volumes.get.return_value.status = status
    with pytest.raises(exception.Error, match="Have its state reset"):
        volume.handle_snapshot_delete(("UPDATE", "FAILED"))
