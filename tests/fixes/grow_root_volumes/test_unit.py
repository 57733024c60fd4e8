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
