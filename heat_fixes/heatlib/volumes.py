# SPDX-License-Identifier: Apache-2.0
"""Read a volume, attach it and detach it. Nothing is forced, and nothing waits for what cannot come."""

from __future__ import annotations

from typing import Any, Generator

from heat.common import exception

from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Resource, Task
from heat_fixes.heatlib.ports import lookups

REQUIRES = [
    "novaclient.v2.volumes:VolumeManager.create_server_volume",
    "novaclient.v2.volumes:VolumeManager.delete_server_volume",
    "novaclient.v2.volumes:VolumeManager.get_server_volume",
]
TYPES = ("OS::Cinder::Volume", "AWS::EC2::Volume")
READY = ("available", "in-use")
# A sound volume passes through these.
BUSY = (
    "attaching",
    "awaiting-transfer",
    "backing-up",
    "creating",
    "detaching",
    "downloading",
    "extending",
    "maintenance",
    "reserved",
    "restoring-backup",
    "retyping",
    "uploading",
)
PATIENCE_SECONDS = 300
# In these states, Nova neither attaches nor detaches a volume.
UNFIT_SERVERS = ("ERROR", "RESCUE", "SUSPENDED")


def find(resource: Resource, volume_id: str | None) -> Any:
    """Return a volume, or None if it is gone."""
    if not volume_id:
        return None
    return retry.find(resource.client_plugin("cinder"), resource.client("cinder").volumes.get, volume_id)


def settled(resource: Resource, volume_id: str | None) -> Generator[None, None, Any]:
    """Wait for a busy volume, and return it. A volume can be stuck for good, so it may still be busy."""
    for _ in range(PATIENCE_SECONDS):
        volume = find(resource, volume_id)
        if volume is None or volume.status not in BUSY:
            break
        yield
    return volume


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


def require_fit(server: Any) -> None:
    """Heat takes Nova's refusal for "busy", and would ask until the stack times out."""
    if server is not None and server.to_dict().get("locked"):
        raise exception.Error(f"Server {server.id} is locked, so its volumes cannot change. Unlock it.")
    if server is not None and server.status in UNFIT_SERVERS:
        raise exception.Error(
            f"Server {server.id} is in {server.status}, so its volumes cannot change. Bring it back, or replace it."
        )


def require_attaching(resource: Resource, server_id: str, volume_id: str) -> None:
    if attachment(resource, server_id, volume_id) is None:
        raise exception.Error(
            f"Nova could not attach volume {volume_id}. `openstack server event list {server_id}` has the attempt."
        )


def attach(resource: Resource, server_id: str, volume_id: str, device: str | None) -> Task:
    """Attach a volume, unless the server has it."""
    yield from settled(resource, volume_id)
    if attachment(resource, server_id, volume_id) is None:
        require_fit((yield from idle_server(resource, server_id)))
        resource.client("nova").volumes.create_server_volume(server_id, volume_id, device or None)
    while not _is_attached(find(resource, volume_id), server_id):
        require_attaching(resource, server_id, volume_id)
        yield


def detach(resource: Resource, server_id: str, volume_id: str) -> Task:
    """Detach a volume, if the server has it. Unlike Heat's method, this raises Nova's refusal."""
    yield from settled(resource, volume_id)
    server = yield from idle_server(resource, server_id)
    if server is None or attachment(resource, server_id, volume_id) is None:
        return
    require_fit(server)
    resource.client("nova").volumes.delete_server_volume(server_id, volume_id)
    while attachment(resource, server_id, volume_id):
        yield


def _is_attached(volume: Any, server_id: str) -> bool:
    if volume is None or volume.status.startswith("error"):
        raise exception.Error(f"The volume is {volume.status if volume else 'gone'}, so it cannot be attached.")
    return volume.status == "in-use" and server_id in [each["server_id"] for each in volume.attachments]
