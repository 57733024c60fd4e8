# SPDX-License-Identifier: Apache-2.0
"""The volume that a server boots from can grow.

Symptom: the update hangs until it times out.
Cause: Heat detaches a volume in order to extend it, and Nova detaches no root volume. From microversion 3.42,
Cinder extends one that is in use.

Other volumes are still detached first, since not every backend can do without that.
"""

from __future__ import annotations

from typing import Any
from unittest import mock

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import volumes
from heat_fixes.heatlib.classes import Resource, ResourceDefinition
from heat_fixes.heatlib.ports import lookups

LOG = FixLog("grow_root_volumes")
MICROVERSION = {"OpenStack-API-Version": "volume 3.42"}


class GrowsInUse(Resource):
    """A volume that stays attached while it is extended."""

    _stays_attached = False  # from handle_update, for the steps of check_update_complete

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        restore, detach, resize, access, attach = super().handle_update(json_snippet, tmpl_diff, prop_diff)
        only_grows = resize and not (restore or access)
        self._stays_attached = bool(only_grows and detach and _is_root_volume(self, detach.srv_id))
        if self._stays_attached:
            LOG.changed(self, "grows while its server has it")
            detach = attach = None
        return restore, detach, resize, access, attach

    def check_update_complete(self, checkers: Any) -> bool:
        is_complete = super().check_update_complete(checkers)
        _restore, _detach, resize, *_others = checkers
        if is_complete and self._stays_attached:
            volumes.require_size(self, resize.size)
        return is_complete

    def _ready_to_extend_volume(self) -> bool:
        return _is_in_use(self) or super()._ready_to_extend_volume()

    def _extend_volume(self, new_size: int) -> bool:
        if not self._stays_attached:
            return super()._extend_volume(new_size)
        # This Heat's client asks for no microversion.
        request = {"os-extend": {"new_size": new_size}}
        self.client().client.post(f"/volumes/{self.resource_id}/action", body=request, headers=dict(MICROVERSION))
        return True

    def _check_extend_volume_complete(self) -> bool:
        volume = self._stays_attached and volumes.find(self, self.resource_id)
        if volume and volume.status in ("in-use", "extending"):
            return bool(volume.status == "in-use")
        return super()._check_extend_volume_complete()


def _is_in_use(resource: GrowsInUse) -> bool:
    volume = resource._stays_attached and volumes.find(resource, resource.resource_id)
    return bool(volume and volume.status == "in-use")


def _is_root_volume(resource: Resource, server_id: str) -> bool:
    """Nova shows a member no root device, but a server that boots from a volume has no image."""
    server = lookups.server(resource, server_id)
    volume = volumes.find(resource, resource.resource_id)
    return bool(server and volume and not server.image and volume.bootable == "true")


def _detaches_to_extend() -> bool:
    volume = stand_ins.resource("OS::Cinder::Volume", size=1)
    volume.client().volumes.get.return_value = mock.MagicMock(size=1)
    _restore, detach, *_others = volume.handle_update(volume.t, None, {"size": 2})
    return detach is not None


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("story 2011229", "e26f779d9", first_release="24.0.0"),
    mixins={"OS::Cinder::Volume": GrowsInUse},
    needed=_detaches_to_extend,
)
