# SPDX-License-Identifier: Apache-2.0
"""A volume's update does all that it was asked for, or fails with the reason.

Symptoms: the update completes, and the volume is detached, has its old type, or is still read-only. One that fails
leaves the volume detached.
Causes: Heat stops after the first step that it has to wait for, and never looks at the outcome of a retype.

Here Heat is given one change at a time. A volume that had to be detached is attached again, also after a failure.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Mapping
from unittest import mock

from heat.common import exception

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.fixes.volumes.finish_volume_updates import steps
from heat_fixes.heatlib import failures, journal, retry, rows, upkeep, volumes
from heat_fixes.heatlib.classes import Properties, Resource, Task
from heat_fixes.heatlib.ports import lookups

LOG = FixLog("finish_volume_updates")


@failures.repairs(journal.DETACHED_VOLUME, journal.PROPERTIES)
class UpdatesStepByStep(failures.Repairable):
    """A volume whose changes are made, and checked, one after the other."""

    properties: Properties

    def action_handler_task(self, action: str, args: Any = None, action_prefix: str | None = None) -> Task:
        stock_task = functools.partial(super().action_handler_task, action)
        if action != self.UPDATE:
            yield from stock_task(args, action_prefix)
            return

        after, tmpl_diff, prop_diff = args
        changes = failures.with_unfinished_changes(self, after, prop_diff, lambda: _live_properties(self))
        if self.BACKUP_ID not in prop_diff:
            changes.pop(self.BACKUP_ID, None)  # going back must not overwrite the data with an older backup
        if self.SIZE not in prop_diff:
            changes.pop(self.SIZE, None)  # nor can it shrink the volume
        self.properties = failures.new_properties(self, after)  # Heat takes a name that is dropped from these
        try:
            yield from _change(self, changes, lambda step: stock_task([after, tmpl_diff, step]))
        except Exception:
            with failures.undoing(LOG, self, "attach it again"):
                yield from _attach_again(self)
            raise
        yield from _attach_again(self)


def _change(resource: Resource, changes: Mapping[str, Any], stock_update: Callable[[dict[str, Any]], Task]) -> Task:
    if not changes:
        yield from stock_update({})
        return
    volume = volumes.find(resource, resource.resource_id)
    if changes.keys() - set(steps.LABELS):
        volume = yield from volumes.settled(resource, resource.resource_id)
    if volume is None:
        raise exception.EntityNotFound(entity="Volume", name=resource.resource_id)
    has_the_type = _has_type(resource, volume, changes.get("volume_type"))
    for step in steps.plan(changes, volume.to_dict(), has_the_type):
        if step.keys() & steps.ONLY_WHEN_DETACHED:
            yield from _detach(resource)
        yield from stock_update(dict(step))
        if "volume_type" in step:
            yield from _check_retype(resource, step["volume_type"])
        if "size" in step:
            volumes.require_size(resource, step["size"])


def _live_properties(resource: Resource) -> dict[str, Any]:
    volume = volumes.find(resource, resource.resource_id)
    return steps.as_properties(volume.to_dict()) if volume else {}


def _detach(resource: Resource) -> Task:
    """Heat would detach it from one server only, and wait for ever if Nova refused."""
    for each in volumes.find(resource, resource.resource_id).attachments:
        attachments = [row.id for row in volumes.attachment_rows(resource, each["server_id"], resource.resource_id)]
        journal.DETACHED_VOLUME.record(resource, each["server_id"], [each["device"], attachments])
        yield from volumes.detach(resource, each["server_id"], resource.resource_id)


def _attach_again(resource: Resource) -> Task:
    """Heat may delete the attachment's resource at any moment, and finds nothing to detach while the volume is off."""

    def is_dropped(server_id: str, attachments: list[int]) -> bool:
        present = [row.id for row in volumes.attachment_rows(resource, server_id, resource.resource_id)]
        return bool(attachments) and all(map(rows.is_going, [*attachments, *present]))

    for server_id, (device, attachments) in journal.DETACHED_VOLUME.of(resource):
        if lookups.server(resource, server_id) and not is_dropped(server_id, attachments):
            yield from volumes.attach(resource, server_id, resource.resource_id, device)
            LOG.changed(resource, f"is attached to {server_id} again")
            if is_dropped(server_id, attachments):
                yield from volumes.detach(resource, server_id, resource.resource_id)
    journal.DETACHED_VOLUME.clear(resource)


def _has_type(resource: Resource, volume: Any, name_or_id: str | None) -> bool:
    if not name_or_id:
        return True  # any will do
    find_id = resource.client_plugin().get_volume_type
    with contextlib.suppress(exception.EntityNotFound):  # the project may no longer see the old type
        return bool(retry.call(find_id, name_or_id) == retry.call(find_id, volume.volume_type))
    return False


def _check_retype(resource: Resource, wanted: str) -> Task:
    """Cinder accepts the request, and puts the old state back if it cannot follow it."""
    show = functools.partial(retry.call, resource.client().volumes.get, resource.resource_id)
    while (volume := show()).status == "retyping":
        yield
    if not _has_type(resource, volume, wanted):
        raise exception.Error(f"Cinder did not change the volume's type. {_last_message(resource)}")


def _last_message(resource: Resource) -> str:
    path = f"/messages?resource_uuid={resource.resource_id}&sort=created_at:desc&limit=1"
    _, reply = retry.call(resource.client().client.get, path, headers={"OpenStack-API-Version": "volume 3.5"})
    usual_cause = "Heat lets it migrate no volume, so the new type must be on the same backend."
    return " ".join([*(each["user_message"] for each in reply["messages"]), usual_cause])


def _stops_after_a_restore() -> bool:
    volume = stand_ins.resource("OS::Cinder::Volume", size=1)
    volume.client().volumes.get.return_value = mock.MagicMock(status="available")
    checkers = volume.handle_update(volume.t, None, {"backup_id": "backup"})
    any(volume.check_update_complete(checkers) for _ in range(10))
    return not volume.client_plugin().attach_volume.called


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A volume's update completes with half of its work undone"),
    mixins={"OS::Cinder::Volume": UpdatesStepByStep},
    wrappers=upkeep.WRAPPERS,
    requires=["heat.engine.clients.os.cinder:CinderClientPlugin.get_volume_type"],
    needed=_stops_after_a_restore,
    runs_before=["release_volumes"],
    risks=[
        "A volume's `name`, `description` or `read_only` is reset when its template drops it.",
        "A volume's update fails if Cinder does not give the volume its new type.",
    ],
)
