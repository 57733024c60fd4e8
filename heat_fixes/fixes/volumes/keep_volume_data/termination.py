# SPDX-License-Identifier: Apache-2.0
"""Keep Nova from deleting, with a server, a volume whose `deletion_policy` says that its data is to be kept."""

from __future__ import annotations

from typing import Any, Iterator

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.heatlib import database, retry, rows
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.ports import lookups

LOG = FixLog("keep_volume_data")
MICROVERSION = "2.85"  # of Nova 21, the first that can change the flag


def spare_volumes(server: Resource) -> None:
    """Clear their `delete_on_termination`. Raise if Nova does not, so that the server stays."""
    wanted = {each for each in _mapped_for_termination(server) if _has_a_policy(server, each)}
    if not (wanted and server.resource_id):
        return
    for volume_id in sorted(wanted & _going_with(server)):
        try:
            attachments = server.client_plugin().client(MICROVERSION).volumes
        except exception.InvalidServiceVersion:
            break
        retry.call(attachments.update_server_volume, server.resource_id, volume_id, volume_id, False)
        LOG.changed(server, f"does not take volume {volume_id} with it, because of that volume's deletion_policy")
    if wanted & _going_with(server):
        raise exception.Error(
            "Nova would delete a volume with this server, against that volume's deletion_policy. To keep its data,"
            " back it up. Then delete the server yourself, and try again."
        )


def _mapped_for_termination(server: Resource) -> Iterator[str]:
    for key in (server.BLOCK_DEVICE_MAPPING, server.BLOCK_DEVICE_MAPPING_V2):
        for mapping in server.properties[key] or ():
            if mapping.get("delete_on_termination") and mapping.get("volume_id"):
                yield mapping["volume_id"]


def _going_with(server: Resource) -> set[str]:
    live: Any = lookups.server(server, server.resource_id)
    attached = live.to_dict()["os-extended-volumes:volumes_attached"] if live else ()
    return {each["id"] for each in attached if each["delete_on_termination"]}


def _has_a_policy(server: Resource, volume_id: str) -> bool:
    """A nested stack that is retained retains its volumes. `external_id` says nothing of a volume's data."""
    for row in database.resources_with_id(server.root_stack_id, volume_id):
        for level in filter(None, (rows.load(server.context, each) for each in rows.at_and_above(row))):
            if not level.external_id and level.t.deletion_policy() != level.t.DELETE:
                return True
    return False
