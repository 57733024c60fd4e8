# SPDX-License-Identifier: Apache-2.0
"""Free a volume from a server of the same top stack, by waiting for that server's deletion or bringing it forward."""

from __future__ import annotations

from typing import Any

from heat_fixes import FixLog
from heat_fixes.heatlib import database, failures, gate, journal, removal, rows, verdicts, volumes, waiting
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
    row = database.resource_row(old.id)
    if row and any(_needs_freeing(old, each) and volumes.attachment(old, old.resource_id, each) for each in wanted):
        server = lookups.server(old, old.resource_id)
        if server:
            verdicts.on_deleting_a_server(old, row, server).require()


def free_for_successor(new: Server, volume_ids: list[str]) -> Task:
    needed = [each for each in volume_ids if _needs_freeing(new, each)]
    while any(waiting.may_yet_go(new, row) for row in _servers_with(new, needed)):
        yield
    judged = []
    for row in _servers_with(new, needed):
        server = lookups.server(new, row.physical_id)
        if server and removal.is_removed(new, row):  # otherwise Nova refuses, as on stock Heat
            judged.append((row, verdicts.on_deleting_a_server(new, row, server)))
    while not all(verdict.is_due() for _, verdict in judged):
        yield
    for row, verdict in judged:
        journal.TOOK_OVER.record(new)
        while not _delete_first(verdict, row):
            yield
    for volume_id in needed:
        yield from volumes.settled(new, volume_id)


def get_past_refused_detach(attachment: Resource, server_id: str) -> None:
    """Nova also refuses for a server that is busy, or whose host is down. Heat then goes on asking."""
    server = lookups.server(attachment, server_id)
    if server is None or server.to_dict().get("OS-EXT-STS:task_state"):
        return
    row = database.resource_with_id(attachment.root_stack_id, server_id)
    if row and removal.is_removed(attachment, row) and not server.to_dict().get("locked"):
        verdict = verdicts.on_deleting_a_server(attachment, row, server)
        if (verdict.is_allowed or server.status in volumes.UNFIT_SERVERS) and verdict.is_due():
            _delete_first(verdict, row)
    else:
        volumes.require_fit(attachment, server)


def wait_until_deleted(resource: Resource) -> Task:
    """Wait for each server that has the resource's volume, if Heat deletes that meanwhile."""
    volume = volumes.find(resource, resource.resource_id)
    for each in volume.attachments if volume else ():
        row = database.resource_with_id(resource.root_stack_id, each["server_id"])
        while row and removal.is_removed(resource, row) and waiting.may_yet_go(resource, row):
            LOG.changed(resource, f"waits for the deletion of {row.name}, which has it")
            yield
            row = database.resource_row(row.id)
    if volume and volume.status not in ("available", "creating"):
        yield from volumes.settled(resource, resource.resource_id)


def _needs_freeing(resource: Resource, volume_id: str) -> bool:
    volume = volumes.find(resource, volume_id)
    return volume is not None and volume.status != "available" and not volume.multiattach


def _servers_with(new: Server, volume_ids: list[str]) -> list[Row]:
    """Cinder does not list a server that has only reserved the volume, as one does whose build has failed."""
    found = {}
    for volume_id in volume_ids:
        users = database.possible_users(new.root_stack_id, volume_id)
        server_ids = {row.physical_id for row in users if volume_id in mapped_volumes(database.properties_of(row))}
        server_ids |= {each["server_id"] for each in getattr(volumes.find(new, volume_id), "attachments", ())}
        for server_id in server_ids - {None, new.resource_id}:
            row = database.resource_with_id(new.root_stack_id, server_id)
            if row and volumes.attachment(new, server_id, volume_id):
                found[row.id] = row
    return list(found.values())


def _delete_first(verdict: verdicts.Verdict, row: Row) -> bool:
    resource = verdict.resource
    journal.DELETED.record(rows.load(resource.context, row))
    LOG.changed(resource, f"deletes {row.name} [{row.physical_id}] first to free a volume, since {verdict.reason}")
    return gate.delete_server(verdict, row.physical_id)
