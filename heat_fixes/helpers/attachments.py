# SPDX-License-Identifier: Apache-2.0
"""Take a port from the server that holds it, with a plain member's rights."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import tenacity

from heat_fixes.helpers import patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

REQUIRES = [
    "heat.engine.clients.os.neutron:nc.Client.show_port",
    "heat.engine.clients.os.neutron:nc.Client.update_port",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_detach",
    "novaclient.v2.servers:ServerManager.interface_detach",
]


def detach(asker: Resource, server_id: str, port_id: str) -> None:
    """Ask Nova, and wait. It detaches nothing from a server that is suspended, shelved, in ERROR or gone."""
    nova = asker.client_plugin("nova")
    with nova.ignore_conflict_and_not_found, contextlib.suppress(tenacity.RetryError):
        asker.client("nova").servers.interface_detach(server_id, port_id)
        nova.check_interface_detach(server_id, port_id)


def free_for_deletion(asker: Resource, server_id: str, port_id: str) -> None:
    """Only for a port that is deleted next: Nova learns of that, but not of a device that is cleared."""
    detach(asker, server_id, port_id)
    reply = patience.ask_neutron(asker, "show_port", port_id)
    if reply and reply["port"]["device_owner"]:
        asker.client("neutron").update_port(port_id, {"port": {"device_id": "", "device_owner": ""}})
