# SPDX-License-Identifier: Apache-2.0
"""Read a volume, attach it and detach it. Nothing is forced, and nothing waits for what cannot come."""

from __future__ import annotations

from typing import Any, Generator

from heat.common import exception

from heat_fixes.heatlib import database, gate, retry, verdicts
from heat_fixes.heatlib.classes import Resource, Row, Task
from heat_fixes.heatlib.ports import lookups

REQUIRES = [
    "novaclient.v2.volumes:VolumeManager.create_server_volume",
    "novaclient.v2.volumes:VolumeManager.get_server_volume",
]
TYPES = ("OS::Cinder::Volume", "AWS::EC2::Volume")
READY = ("available", "in-use")
# A sound volume passes through these by itself.
BUSY = (
    "attaching",
    "backing-up",
    "creating",
    "detaching",
    "downloading",
    "extending",
    "maintenance",
    "restoring-backup",
    "retyping",
    "uploading",
)
# It can also rest in these. It is reserved for a moment when it is attached, and for as long as its server is shelved.
RESTING = ("awaiting-transfer", "reserved")
PATIENCE_SECONDS = 300
# In these states, Nova neither attaches nor detaches a volume.
UNFIT_SERVERS = ("ERROR", "RESCUE", "SUSPENDED")


def find(resource: Resource, volume_id: str | None) -> Any:
    """Return a volume, or None if it is gone."""
    if not volume_id:
        return None
    return retry.find(resource.client_plugin("cinder"), resource.client("cinder").volumes.get, volume_id)


def settled(resource: Resource, volume_id: str | None, server_id: str | None = None) -> Generator[None, None, Any]:
    """Wait for a volume that is busy, or on its way to a server, and return it. It can be stuck for good."""
    for _ in range(PATIENCE_SECONDS):
        volume = find(resource, volume_id)
        if volume is None or not (volume.status in BUSY or _is_on_its_way(resource, volume, server_id)):
            break
        yield
    return volume


def _is_on_its_way(resource: Resource, volume: Any, server_id: str | None) -> bool:
    if not (server_id and volume.status == "reserved" and attachment(resource, server_id, volume.id)):
        return False
    server = lookups.server(resource, server_id)
    return server is not None and server.status not in ("SHELVED_OFFLOADED", "ERROR")


def attachment(resource: Resource, server_id: str, volume_id: str) -> Any:
    """Return Nova's record, or None. Unlike Cinder's, it is there from the request until the end of the detach."""
    show = resource.client("nova").volumes.get_server_volume
    return retry.find(resource.client_plugin("nova"), show, server_id, volume_id)


def idle_server(resource: Resource, server_id: str) -> Generator[None, None, Any]:
    """Wait until Nova has no task for a server, and return it, or None if it is gone."""
    while True:
        server = lookups.server(resource, server_id)
        if server is None or not server.to_dict().get("OS-EXT-STS:task_state"):
            return server
        yield


def require_fit(resource: Resource, server: Any) -> None:
    """Heat takes Nova's refusal for "busy", and would ask until the stack times out. An admin overrides a lock."""
    if server is not None and server.to_dict().get("locked") and "admin" not in resource.context.roles:
        raise exception.Error(f"Server {server.id} is locked, so its volumes cannot change. Unlock it.")
    if server is not None and server.status in UNFIT_SERVERS:
        raise exception.Error(
            f"Server {server.id} is in {server.status}, so its volumes cannot change. Bring it back, or mark it"
            " unhealthy to replace it."
        )


def require_attaching(resource: Resource, server_id: str, volume_id: str) -> None:
    if attachment(resource, server_id, volume_id) is None:
        require_fit(resource, lookups.server(resource, server_id))
        raise exception.Error(
            f"Nova could not attach volume {volume_id}. `openstack server event list {server_id}` has the attempt."
        )


def attach(resource: Resource, server_id: str, volume_id: str, device: str | None) -> Task:
    """Attach a volume, unless the server has it. Unlike Heat's method, this raises Nova's refusal."""
    yield from settled(resource, volume_id, server_id)
    if attachment(resource, server_id, volume_id) is None:
        yield from idle_server(resource, server_id)
        resource.client("nova").volumes.create_server_volume(server_id, volume_id, device or None)
    while not _is_attached(resource, find(resource, volume_id), server_id):
        require_attaching(resource, server_id, volume_id)
        yield


def detach(resource: Resource, server_id: str, volume_id: str) -> Task:
    """Detach the resource's own volume, if the server has it. Unlike Heat's method, this raises Nova's refusal."""
    yield from settled(resource, volume_id, server_id)
    server = yield from idle_server(resource, server_id)
    if server is not None and attachment(resource, server_id, volume_id):
        gate.detach_volume(verdicts.on_its_own(resource), server_id, volume_id)
        while attachment(resource, server_id, volume_id):
            yield


def attachment_rows(resource: Resource, server_id: str, volume_id: str) -> list[Row]:
    """Return the resources that stand for an attachment. Their physical ID is the volume's."""
    found = database.resources_with_id(resource.root_stack_id, volume_id)
    return [row for row in found if server_id in map(database.properties_of(row).get, ("instance_uuid", "InstanceId"))]


def require_size(resource: Resource, size: int) -> None:
    """Cinder accepts the request to extend a volume, and puts the old state back if its scheduler finds no room."""
    volume = find(resource, resource.resource_id)
    if volume is not None and volume.size < size:
        raise exception.Error("Cinder did not extend the volume. `cinder message-list` may say why.")


def _is_attached(resource: Resource, volume: Any, server_id: str) -> bool:
    if volume is None or volume.status.startswith("error"):
        raise exception.Error(f"The volume is {volume.status if volume else 'gone'}, so it cannot be attached.")
    if volume.status == "reserved":
        return bool(attachment(resource, server_id, volume.id)) and not _is_on_its_way(resource, volume, server_id)
    return volume.status == "in-use" and server_id in [each["server_id"] for each in volume.attachments]
