# SPDX-License-Identifier: Apache-2.0
"""Attach a port to a server, and take it away, with a plain member's rights."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import tenacity
from heat.common import exception

from heat_fixes.helpers import lookups, patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

REQUIRES = [
    "heat.common.exception:InterfaceAttachFailed",
    "heat.engine.clients.os.neutron:nc.Client.update_port",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_attach",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_detach",
    "novaclient.v2.servers:ServerManager.interface_attach",
    "novaclient.v2.servers:ServerManager.interface_detach",
    lookups,
]


def attach(asker: Resource, server_id: str, port_id: str) -> None:
    """Ask Nova, and wait. Heat's own method does nothing, and says nothing, if it cannot read the server."""
    asker.client("nova").servers.interface_attach(server_id, port_id, None, None)
    try:
        patience.insist(asker.client_plugin("nova").check_interface_attach, server_id, port_id)
    except tenacity.RetryError:
        raise exception.InterfaceAttachFailed(port=port_id, server=server_id) from None


def detach(asker: Resource, server_id: str, port_id: str) -> None:
    """Ask Nova, and wait. The caller's next step fails if the server still has the port.

    Nova detaches nothing from a server that is locked, suspended, shelved, in ERROR or gone.
    """
    nova = asker.client_plugin("nova")
    with nova.ignore_conflict_and_not_found, contextlib.suppress(tenacity.RetryError):
        asker.client("nova").servers.interface_detach(server_id, port_id)
        patience.insist(nova.check_interface_detach, server_id, port_id)


def free_for_deletion(asker: Resource, server_id: str, port_id: str) -> None:
    """Only for a port that is deleted next: Nova learns of that, but not of a device that is cleared."""
    detach(asker, server_id, port_id)
    port = lookups.port(asker, port_id)
    if port and port["device_owner"]:
        asker.client("neutron").update_port(port_id, {"port": {"device_id": "", "device_owner": ""}})


def is_locked(asker: Resource, server_id: str) -> bool:
    server = lookups.server(asker, server_id)
    return server is not None and bool(server.to_dict().get("locked"))
