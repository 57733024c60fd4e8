# SPDX-License-Identifier: Apache-2.0
"""A volume's data is never lost by accident.

Symptoms: an update replaces a volume with an empty one, after `stack check` or for another spelling of its image.
`deletion_policy: Snapshot` makes no backup. --converge restores an old backup over the data.
Causes: Heat replaces whatever has failed a check, which a volume does while it is busy. It compares properties
as text, and skips the backup of any resource that has failed.
"""

from __future__ import annotations

import collections
from typing import Any, Tuple

from heat.common import exception

from heat_fixes import Effect, Fix, FixLog, Origin, runs, stand_ins
from heat_fixes.fixes.volumes.keep_volume_data import termination
from heat_fixes.heatlib import drift, failures, retry, upkeep, volumes
from heat_fixes.heatlib.classes import Properties, Resource
from heat_fixes.heatlib.ports import lookups

State = Tuple[str, str]

LOG = FixLog("keep_volume_data")
# A change to any of these replaces the volume.
SOURCES = ("availability_zone", "image", "scheduler_hints", "snapshot_id", "source_volid")
BEING_DELETED = ("deleting", "error_deleting")


class KeepsItsData(failures.KeptUnlessBroken):
    """A volume that is replaced only if it is gone, never worked or is marked unhealthy, and that gets its backup."""

    def handle_check(self) -> None:
        volume = volumes.find(self, self.resource_id)
        if volume is not None and volume.status in (*volumes.BUSY, *volumes.RESTING):
            LOG.changed(self, f"passes the check while it is {volume.status}")
        else:
            super().handle_check()

    def needs_replace_failed(self) -> bool:
        with failures.failing_the_update(LOG, self):
            volume = volumes.find(self, self.resource_id)
            if (
                volume is None
                or volume.status in BEING_DELETED
                or (self.action, volume.status) == (self.CREATE, "error")
            ):
                return True
            # Cinder also puts a volume with data into `error`, if it cannot export that again.
            if volume.status == "error" or (self.action == self.CHECK and volume.status.startswith("error")):
                raise exception.Error(
                    f"The volume is in {volume.status}, and still has its data. Have its state reset, or mark the"
                    " resource unhealthy to get an empty one."
                )
        return False

    def handle_snapshot_delete(self, state: State) -> Any:
        volume = None if tuple(state) == (self.CREATE, self.FAILED) else volumes.find(self, self.resource_id)
        if volume is not None and volume.status not in BEING_DELETED:
            if volume.status.startswith("error"):
                raise exception.Error(
                    f"Cinder makes no backup of a volume in {volume.status}. Have its state reset. To go without the"
                    f" backup, run `openstack volume delete {volume.id}`. Then try again."
                )
            if tuple(state) == (self.UPDATE, self.FAILED):
                LOG.changed(self, "is backed up although its last update has failed")
                state = (self.UPDATE, self.COMPLETE)
        return super().handle_snapshot_delete(state)


class ComparesValues(KeepsItsData):
    """OS::Cinder::Volume, whose properties can change."""

    def update_template_diff_properties(self, after_props: Properties, before_props: Properties) -> dict[str, Any]:
        changed = [key for key in SOURCES if before_props[key] != after_props[key]]
        same = {key: after_props[key] for key in changed if _is_so_already(self, key, before_props, after_props)}
        if same and runs.is_real(self.stack):
            LOG.changed(self, "is not replaced, since it already has its " + ", ".join(same))
        return super().update_template_diff_properties(after_props, collections.ChainMap(same, before_props))

    def parse_live_resource_data(self, resource_properties: Properties, resource_data: Any) -> dict[str, Any]:
        """Cinder shows no `backup_id`, so Heat would restore that backup again."""
        return drift.without(super().parse_live_resource_data(resource_properties, resource_data), [self.BACKUP_ID])


class GetsItsSnapshot(Resource):
    """A server that is saved if its `deletion_policy` says so, after a failure too, and that spares its volumes."""

    def handle_delete(self) -> Any:
        termination.spare_volumes(self)
        return super().handle_delete()

    def handle_snapshot_delete(self, state: State) -> Any:
        termination.spare_volumes(self)
        action, status = state
        if status == self.FAILED and action != self.CREATE and self.resource_id:
            server = lookups.server(self, self.resource_id)
            if server is not None and server.status in ("ACTIVE", "PAUSED", "SHUTOFF", "SUSPENDED"):
                LOG.changed(self, "gets its snapshot although it has failed")
                state = (action, self.COMPLETE)
        return super().handle_snapshot_delete(state)


def _is_so_already(resource: Resource, key: str, before: Properties, after: Properties) -> bool:
    if not after[key]:
        return not before[key] or key == "availability_zone"  # any zone will do
    volume = volumes.find(resource, resource.resource_id)
    if volume is None:
        return False
    if key == "image":
        image_id = retry.call(resource.client_plugin("glance").find_image_by_name_or_id, after[key])
        return bool(volume.to_dict().get("volume_image_metadata", {}).get("image_id") == image_id)
    return bool(volume.to_dict().get(key) == after[key])


def _skips_the_backup() -> bool:
    volume = stand_ins.resource("OS::Cinder::Volume", size=1)
    return bool(volume.handle_snapshot_delete((volume.UPDATE, volume.FAILED)).backup["complete"])


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A volume is replaced by accident, or deleted without its backup"),
    mixins={
        "OS::Cinder::Volume": ComparesValues,
        "AWS::EC2::Volume": KeepsItsData,
        "OS::Nova::Server": GetsItsSnapshot,
    },
    wrappers=upkeep.WRAPPERS,
    requires=["heat.engine.clients.os.glance:GlanceClientPlugin.find_image_by_name_or_id"],
    needed=_skips_the_backup,
    runs_before=["pass_on_addresses"],  # a refusal comes before anything is taken from the server
    changes=[
        "A volume is not replaced after a failed update or `stack check`, unless it is gone. To replace it, mark it"
        " unhealthy.",
        "A volume is not replaced for another spelling of its image, or for the zone that it is in.",
        "`deletion_policy: Snapshot` makes its backup or its snapshot also after a failed update.",
        "A volume with `deletion_policy: Retain` or `Snapshot` does not go with a server that maps it with"
        " `delete_on_termination`.",
    ],
)
