# SPDX-License-Identifier: Apache-2.0
"""A volume gets off a server that is replaced or deleted, and no attachment hangs.

Symptoms: "Volume in use" or "already attached". A deletion or an update hangs while a server is in ERROR.
Causes: Heat makes the new server while the old one has the volume, and Nova detaches no root volume. Heat takes
each of Nova's refusals for "busy", and knows of no attachment that a guest has made.

No detach is forced. A server that is going anyway is deleted first, with its owner's consent.
"""

from __future__ import annotations

from typing import Any

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.fixes.volumes.release_volumes import attachments, servers
from heat_fixes.heatlib import failures, journal, rows, upkeep, volumes
from heat_fixes.heatlib.classes import Resource, Task


class TakesItsVolumes(failures.MayBeDeletedFirst):
    """A server that boots from a volume, or maps one, which its predecessor has."""

    def prepare_for_replace(self) -> None:
        """Heat is about to detach the ports, so this is the last moment for a refusal that does no harm."""
        if self.stack.convergence and self.resource_id:
            servers.check_replacement(self)
        super().prepare_for_replace()

    def action_handler_task(self, action: str, args: Any = None, action_prefix: str | None = None) -> Task:
        volume_ids = servers.mapped_volumes(self.properties) if action == self.CREATE else []
        if volume_ids and rows.may_have_a_predecessor(self):
            yield from servers.free_for_successor(self, volume_ids)
        yield from super().action_handler_task(action, args, action_prefix)

    def restore_prev_rsrc(self, convergence: bool = False) -> None:
        """A rollback replaces a server that was deleted first, so its ports have nowhere to go back to."""
        if not (journal.DELETED.of(self) and self.needs_replace_failed()):
            super().restore_prev_rsrc(convergence=convergence)


class WaitsForItsServers(Resource):
    """A volume that is attached by other means than a resource."""

    def action_handler_task(self, action: str, args: Any = None, action_prefix: str | None = None) -> Task:
        if action == self.DELETE:
            yield from servers.wait_until_deleted(self)
        yield from super().action_handler_task(action, args, action_prefix)


@failures.repairs(journal.ATTACHMENTS)
class KeepsTrack(failures.Repairable):
    """An attachment that is repaired where it is. Its replacement would be the same attachment."""

    always_replace_on_check_failed = False

    def needs_replace_failed(self) -> bool:
        return not (self.resource_id or journal.ATTACHMENTS.of(self))

    def action_handler_task(self, action: str, args: Any = None, action_prefix: str | None = None) -> Task:
        stock_task = super().action_handler_task(action, args, action_prefix)
        if action == self.CREATE:
            yield from attachments.create(self, stock_task)
        elif action == self.UPDATE:
            after, _tmpl_diff, prop_diff = args
            yield from attachments.update(self, after, prop_diff, self._needs_repair, stock_task)
        elif action == self.DELETE:
            yield from attachments.delete(self, stock_task)
        else:
            yield from stock_task

    def check_create_complete(self, volume_id: str) -> bool:
        is_complete = super().check_create_complete(volume_id)
        if not is_complete:
            volumes.require_attaching(self, self.properties[self.INSTANCE_ID], volume_id)
        return is_complete

    def check_delete_complete(self, detach: Any) -> bool:
        is_complete = super().check_delete_complete(detach)
        if detach and not detach.called:
            servers.get_past_refused_detach(self, detach.srv_id)
        return is_complete


class Moves(KeepsTrack):
    """OS::Cinder::VolumeAttachment, whose server and volume can change."""

    def check_update_complete(self, checkers: Any) -> bool:
        detach, attach = checkers
        if detach and not detach.called:  # Heat would not ask again
            detach.called = attachments.ask_again(self, detach.srv_id, detach.vol_id)
            return False
        is_complete = super().check_update_complete(checkers)
        if not is_complete and attach.called:
            volumes.require_attaching(self, attach.srv_id, attach.vol_id)
        return is_complete


def _replaces_a_failed_attachment() -> bool:
    attachment = stand_ins.resource("OS::Cinder::VolumeAttachment", instance_uuid="server", volume_id="volume")
    attachment.resource_id = "volume"
    return attachment.needs_replace_failed()


FIX = Fix(
    __doc__,
    effect=Effect.TAKES_OUT,
    origin=Origin("A volume cannot leave a server that is replaced, broken or deleted"),
    mixins={
        "OS::Nova::Server": TakesItsVolumes,
        **dict.fromkeys(volumes.TYPES, WaitsForItsServers),
        "OS::Cinder::VolumeAttachment": Moves,
        "AWS::EC2::VolumeAttachment": KeepsTrack,
    },
    wrappers=upkeep.WRAPPERS,
    needed=_replaces_a_failed_attachment,
    # It refuses a replacement before they touch the server.
    runs_before=["pass_on_addresses", "retired_image"],
    risks=[
        "A volume attachment fails at once if its server is locked, suspended or in `ERROR`.",
    ],
)
