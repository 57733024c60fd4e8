# SPDX-License-Identifier: Apache-2.0
"""Attach a port to a server, and take it away, with a plain member's rights."""

import contextlib

import tenacity
from heat.common import exception

from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.ports import lookups

REQUIRES = [
    "heat.common.exception:InterfaceAttachFailed",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_attach",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_detach",
    "novaclient.v2.servers:ServerManager.interface_attach",
    "novaclient.v2.servers:ServerManager.interface_detach",
    *retry.neutron_methods("update_port"),
]


def attach(resource: Resource, server_id: str, port_id: str) -> None:
    """Ask Nova, and wait. Heat's own method does nothing, and says nothing, if it cannot read the server."""
    resource.client("nova").servers.interface_attach(server_id, port_id, None, None)
    try:
        retry.call(resource.client_plugin("nova").check_interface_attach, server_id, port_id)
    except tenacity.RetryError:
        raise exception.InterfaceAttachFailed(port=port_id, server=server_id) from None


def detach(resource: Resource, server_id: str, port_id: str, may_be_under_way: bool = False) -> bool:
    """Ask Nova to detach a port, wait, and return whether it has done so.

    Nova refuses for a server that is locked, suspended, shelved, in ERROR or gone, and while it is detaching the
    port for somebody else. Only with `may_be_under_way` is it worth waiting after a refusal.
    """
    nova, is_accepted = resource.client_plugin("nova"), False
    with nova.ignore_conflict_and_not_found:
        resource.client("nova").servers.interface_detach(server_id, port_id)
        is_accepted = True
    if is_accepted or may_be_under_way:
        with nova.ignore_conflict_and_not_found, contextlib.suppress(tenacity.RetryError):
            retry.call(nova.check_interface_detach, server_id, port_id)
            return True
    return False


def free_for_deletion(resource: Resource, server_id: str, port_id: str) -> None:
    """Detach a port, or else clear its device. Delete it next: Nova notices that, but not a cleared device."""
    detach(resource, server_id, port_id)
    port = lookups.port(resource, port_id)
    if port and port["device_owner"]:
        resource.client("neutron").update_port(port_id, {"port": {"device_id": "", "device_owner": ""}})


def is_locked(resource: Resource, server_id: str) -> bool:
    server = lookups.server(resource, server_id)
    return server is not None and bool(server.to_dict().get("locked"))
