# SPDX-License-Identifier: Apache-2.0
"""Free a volume from a server of the same top stack, by waiting for that server's deletion or bringing it forward."""

from __future__ import annotations

from typing import Any

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.heatlib import database, deleting_first, deletions, failures, replacements, volumes
from heat_fixes.heatlib.classes import Resource, Row, Server, Task
from heat_fixes.heatlib.ports import lookups
from heat_fixes.heatlib.templates import references

LOG = FixLog("release_volumes")
MAPPINGS = ("block_device_mapping", "block_device_mapping_v2")


def mapped_volumes(properties: Any) -> list[str]:
    """Return the IDs of the existing volumes that a server's properties give it."""
    mappings = {key: properties.get(key) for key in MAPPINGS}
    found = [each for key in MAPPINGS for each in references.values_at(mappings, key, "*", "volume_id")]
    return [volume_id for volume_id in found if volume_id]


def check_replacement(old: Server) -> None:
    """Raise the refusal that the successor would meet."""
    wanted = mapped_volumes(failures.new_properties(old, old.stack.defn.resource_definition(old.name)))
    held = [each for each in wanted if _needs_freeing(old, each) and volumes.attachment(old, old.resource_id, each)]
    row = database.resource_row(old.id)
    server = lookups.server(old, old.resource_id) if held else None
    if row and server:
        _require_consent(old, row, server, held[0])
        _require_no_loss(old, row, server)


def free_for_successor(new: Server, volume_ids: list[str]) -> Task:
    for volume_id in volume_ids:
        if not _needs_freeing(new, volume_id):
            continue
        for row in _predecessors_with(new, volume_id):
            if not deletions.waits_for(new, row):
                yield from _until_deleted(new, row)
                continue
            server = lookups.server(new, row.physical_id)
            if server:
                _require_consent(new, row, server, volume_id)
                yield from _delete_first(new, row, server)
        yield from volumes.settled(new, volume_id)


def prepare_for_detach(attachment: Resource, server_id: str, volume_id: str) -> Task:
    """Wait until Nova can detach a volume. If it never will, and the server is going anyway, delete the server."""
    yield from volumes.settled(attachment, volume_id)
    server = yield from volumes.idle_server(attachment, server_id)
    if server is None or volumes.attachment(attachment, server_id, volume_id) is None:
        return
    row = deletions.own_row(attachment, server_id) if server.status in volumes.UNFIT_SERVERS else None
    if row and deletions.is_leaving(attachment.context, row):
        if deletions.is_in_a_deleted_stack(row) or deleting_first.is_allowed(attachment, row, server.status == "ERROR"):
            yield from _delete_first(attachment, row, server)
            yield from volumes.settled(attachment, volume_id)
            return
    volumes.require_fit(server)


def wait_until_deleted(resource: Resource) -> Task:
    """Wait for each server that has the resource's volume, if Heat deletes that meanwhile."""
    volume = volumes.find(resource, resource.resource_id)
    for each in volume.attachments if volume else ():
        row = deletions.own_row(resource, each["server_id"])
        if row and deletions.is_leaving(resource.context, row) and not deletions.waits_for(resource, row):
            LOG.changed(resource, f"waits for the deletion of {row.name}, which has it")
            yield from _until_deleted(resource, row)
    if volume and volume.status not in ("available", "creating"):
        yield from volumes.settled(resource, resource.resource_id)


def _needs_freeing(resource: Resource, volume_id: str) -> bool:
    volume = volumes.find(resource, volume_id)
    return volume is not None and volume.status != "available" and not volume.multiattach


def _predecessors_with(new: Server, volume_id: str) -> list[Row]:
    """Cinder does not list a server that has only reserved the volume, as one does whose build has failed."""
    rows = database.possible_users(new.root_stack_id, volume_id)
    server_ids = {row.physical_id for row in rows if volume_id in mapped_volumes(database.properties_of(row))}
    server_ids |= {each["server_id"] for each in volumes.find(new, volume_id).attachments}
    own_rows = [deletions.own_row(new, server_id) for server_id in sorted(filter(None, server_ids))]
    leaving = [row for row in own_rows if row and _is_leaving(new, row)]
    return [row for row in leaving if volumes.attachment(new, row.physical_id, volume_id)]


def _is_leaving(new: Resource, row: Row) -> bool:
    is_succeeded = new.action == new.CREATE and replacements.successor(new, row)
    return row.id != new.id and bool(is_succeeded or deletions.is_leaving(new.context, row))


def _require_consent(new: Resource, row: Row, server: Any, volume_id: str) -> None:
    if not deleting_first.is_allowed(new, row, server.status == "ERROR"):
        raise deleting_first.refusal(f"The server that is to be replaced has volume {volume_id}, and is working.")


def _require_no_loss(resource: Resource, row: Row, server: Any) -> None:
    """Nothing may go with the server that a rollback, or its `deletion_policy`, would have kept."""
    details = server.to_dict()
    if details.get("locked"):
        volumes.require_fit(server)
    with replacements.loaded(resource.context, row) as old:
        if old.t.deletion_policy() == old.t.SNAPSHOT and server.status != "ERROR":
            raise exception.Error(f"Server {server.id} would have to be deleted first, and so without its snapshot.")
    doomed = [each["id"] for each in details["os-extended-volumes:volumes_attached"] if each["delete_on_termination"]]
    if doomed and not deletions.is_in_a_deleted_stack(row):
        raise exception.Error(
            f"Server {server.id} would have to be deleted first, and Nova would delete volume {doomed[0]} with it."
            " Clear that attachment's delete_on_termination in Nova, or delete the server yourself."
        )


def _delete_first(resource: Resource, row: Row, server: Any) -> Task:
    _require_no_loss(resource, row, server)
    deleting_first.note(resource, row)
    nova = resource.client_plugin("nova")
    with nova.ignore_not_found:
        resource.client("nova").servers.delete(server.id)
    LOG.changed(resource, f"deletes {row.name} [{server.id}] first, to free a volume")
    yield
    while not nova.check_delete_server_complete(server.id):
        yield


def _until_deleted(resource: Resource, row: Row) -> Task:
    """Stop waiting if the stack fails, or if a rollback wants the server again."""
    while deletions.is_running(resource) and lookups.server(resource, row.physical_id):
        fresh = database.resource_row(row.id)
        if fresh is None or not _is_leaving(resource, fresh):
            return
        yield
