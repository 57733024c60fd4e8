# SPDX-License-Identifier: Apache-2.0
"""Which volumes stay attached while they grow."""

from unittest import mock

import pytest


@pytest.mark.parametrize(
    "image, bootable, stays", [("", "true", True), ("", "false", False), ({"id": "i"}, "true", False)]
)
def test_only_a_root_volume(carry, image, bootable, stays):
    from heat_fixes import stand_ins

    carry("grow_root_volumes")
    volume = stand_ins.resource("OS::Cinder::Volume", size=1)
    volume.resource_id = "volume"
    volume.client_plugin().is_version_supported.return_value = False
    volume.client().volumes.get.return_value = mock.MagicMock(size=1, bootable=bootable)
    volume.client().servers.get.return_value.image = image
    _, detach, resize, _, attach = volume.handle_update(volume.t, None, {"size": 2})
    assert resize.size == 2 and (detach is None, attach is None) == (stays, stays)


def test_the_update_fails_if_the_volume_is_in_use_again_at_its_old_size(carry):
    """That is how Cinder's scheduler refuses."""
    from heat.common import exception

    from heat_fixes import stand_ins

    carry("grow_root_volumes")
    volume = stand_ins.resource("OS::Cinder::Volume", size=1)
    volume.resource_id = "volume"
    volume.client_plugin().is_version_supported.return_value = False
    volume.client().volumes.get.return_value = mock.MagicMock(size=1, bootable="true", status="in-use")
    volume.client().servers.get.return_value.image = ""
    checkers = volume.handle_update(volume.t, None, {"size": 2})
    with pytest.raises(exception.Error, match="did not extend"):
        any(volume.check_update_complete(checkers) for _ in range(10))
