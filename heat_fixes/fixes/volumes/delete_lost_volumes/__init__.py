# SPDX-License-Identifier: Apache-2.0
"""A stack can be deleted after somebody has deleted its volume that has `deletion_policy: Snapshot`.

Symptom: "Volume ... could not be found", at each attempt to delete the stack.
Cause: Heat asks for a backup of the volume that is gone.
"""

from __future__ import annotations

from typing import Any

from heat.engine.clients import progress

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import volumes
from heat_fixes.heatlib.classes import Resource

LOG = FixLog("delete_lost_volumes")


class SkipsTheBackupIfGone(Resource):
    """A volume of which there is nothing left to back up."""

    def handle_snapshot_delete(self, state: tuple[str, str]) -> Any:
        if volumes.find(self, self.resource_id) is None:
            LOG.changed(self, "gets no backup, since its volume is gone")
            return progress.VolumeDeleteProgress(True)
        return super().handle_snapshot_delete(state)


def _needs_the_volume() -> bool:
    volume = stand_ins.resource("OS::Cinder::Volume", size=1)
    volume._create_backup()
    return not volume.client_plugin().ignore_not_found.mock_calls


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("story 2011463", "1d71efa03", first_release="25.0.0"),
    mixins=dict.fromkeys(volumes.TYPES, SkipsTheBackupIfGone),
    requires=[
        "heat.engine.clients.progress:VolumeDeleteProgress",
        "heat.engine.resources.volume_base:BaseVolume._create_backup",
    ],
    needed=_needs_the_volume,
    runs_before=["keep_volume_data"],
)
