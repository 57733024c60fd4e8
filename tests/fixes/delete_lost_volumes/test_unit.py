# SPDX-License-Identifier: Apache-2.0
"""Only a volume that is gone gets no backup."""

from unittest import mock

import pytest


@pytest.mark.parametrize("is_gone", [False, True])
def test_the_backup(carry, is_gone):
    from heat_fixes import stand_ins

    carry("delete_lost_volumes")
    volume = stand_ins.resource("OS::Cinder::Volume", size=1)
    volume.resource_id = "volume"
    volume.client().volumes.get.return_value = None if is_gone else mock.Mock()
    assert volume.handle_snapshot_delete(("CREATE", "COMPLETE")).backup["complete"] is is_gone
