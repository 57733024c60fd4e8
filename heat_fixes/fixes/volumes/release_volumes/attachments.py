# SPDX-License-Identifier: Apache-2.0
"""Run Heat's own steps for an attachment only once Nova can follow them, and repair one that has failed."""

from __future__ import annotations

from typing import Any, Generator, Mapping, NamedTuple

from novaclient import exceptions as nova_errors

from heat_fixes import FixLog
from heat_fixes.fixes.volumes.release_volumes import servers
from heat_fixes.heatlib import failures, gate, journal, removal, rows, verdicts, volumes
from heat_fixes.heatlib.classes import Resource, ResourceDefinition, Row, Task

LOG = FixLog("release_volumes")


class Link(NamedTuple):
    server_id: str
    volume_id: str


def create(new: Resource, stock_task: Task) -> Task:
    link = _link(new, new.properties)
    if rows.may_have_a_predecessor(new) and any(removal.is_removed(new, row) for row in _twins(new, link)):
        new.resource_id_set(link.volume_id)  # first, so that a deletion that starts now leaves it attached
        while any((row.action, row.status) == ("DELETE", "IN_PROGRESS") for row in _twins(new, link)):
            yield
        yield from volumes.attach(new, *link, new.properties[new.DEVICE])
        LOG.changed(new, "takes over the attachment of the resource that it replaces")
        return
    yield from _prepare_for_attach(new, link)
    yield from stock_task
    journal.ATTACHMENTS.clear(new)


def update(
    resource: Resource, after: ResourceDefinition, prop_diff: Mapping[str, Any], needs_repair: bool, stock_task: Task
) -> Task:
    wanted = failures.new_properties(resource, after)
    old, new = _link(resource, resource.properties), _link(resource, wanted)
    yield from _undo_attempts(resource, but=None if prop_diff else new)
    if prop_diff:
        # First, so that a refusal leaves the volume where it is.
        volumes.require_fit(resource, (yield from _prepare_for_attach(resource, new)))
        yield from volumes.settled(resource, old.volume_id, old.server_id)
        resource.resource_id_set(old.volume_id)  # Heat detaches by this ID, which a failure may have left unset
    yield from stock_task
    if needs_repair:
        yield from volumes.attach(resource, *new, wanted[resource.DEVICE])
        resource.resource_id_set(new.volume_id)
        LOG.changed(resource, "has its volume attached, without being replaced")


def delete(resource: Resource, stock_task: Task) -> Task:
    if not (resource.resource_id or journal.ATTACHMENTS.items(resource)):
        yield from stock_task
        return
    link = _link(resource, resource.properties)
    if any(row.action != resource.DELETE for row in _twins(resource, link)):
        LOG.changed(resource, "leaves its volume attached for its successor")
        return
    yield from _undo_attempts(resource, but=None)
    if resource.resource_id:
        yield from volumes.settled(resource, link.volume_id, link.server_id)
    yield from stock_task


def ask_again(resource: Resource, server_id: str, volume_id: str) -> bool:
    """Return whether Nova has accepted a detach that it had refused, or has nothing left to detach."""
    try:
        gate.detach_volume(verdicts.on_its_own(resource), server_id, volume_id)
    except nova_errors.Conflict:
        servers.get_past_refused_detach(resource, server_id)
        return False
    except nova_errors.NotFound:
        return True
    return True


def _link(resource: Resource, properties: Any) -> Link:
    return Link(properties[resource.INSTANCE_ID], properties[resource.VOLUME_ID])


def _twins(resource: Resource, link: Link) -> list[Row]:
    """Return the other resources for the same attachment."""
    return [row for row in volumes.attachment_rows(resource, *link) if row.id != resource.id]


def _prepare_for_attach(resource: Resource, link: Link) -> Generator[None, None, Any]:
    """Return the server."""
    server = yield from volumes.idle_server(resource, link.server_id)
    yield from volumes.settled(resource, link.volume_id)
    if volumes.attachment(resource, *link) is None:  # or it is somebody else's, and Nova will refuse
        journal.ATTACHMENTS.record(resource, link)
    return server


def _undo_attempts(resource: Resource, but: Link | None) -> Task:
    """The reply to a request may have been lost, and the volume attached all the same."""
    for link in map(Link._make, journal.ATTACHMENTS.items(resource)):
        if link != but and not _twins(resource, link):
            yield from volumes.settled(resource, link.volume_id, link.server_id)
            while volumes.attachment(resource, *link) and not ask_again(resource, *link):
                yield
            while volumes.attachment(resource, *link):
                yield
