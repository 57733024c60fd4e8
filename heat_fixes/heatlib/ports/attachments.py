# SPDX-License-Identifier: Apache-2.0
"""Attach a port to a server, and wait for a detach that Nova has accepted."""

import time

import tenacity
from heat.common import exception
from oslo_utils import timeutils

from heat_fixes import FixLog
from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.ports import lookups

REQUIRES = [
    "heat.common.exception:InterfaceAttachFailed",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_attach",
    "novaclient.v2.instance_action:InstanceActionManager.get",
    "novaclient.v2.servers:ServerManager.interface_attach",
]
DETACH_SECONDS = 240  # libvirt's driver asks the guest for 160 seconds, and Heat waits for only one minute


def attach(resource: Resource, server_id: str, port_id: str) -> None:
    """Ask Nova, and wait. Heat's own method does nothing, and says nothing, if it cannot read the server."""
    resource.client("nova").servers.interface_attach(server_id, port_id, None, None)
    try:
        retry.call(resource.client_plugin("nova").check_interface_attach, server_id, port_id)
    except tenacity.RetryError:
        raise exception.InterfaceAttachFailed(port=port_id, server=server_id) from None


def wait_for_detach(resource: Resource, server_id: str) -> bool:
    """Wait until Nova has ended its last attempt to detach a port. Until then, the guest may yet let go.

    Return whether that attempt has failed, and nothing has been done to the server since.
    """
    plugin, actions = resource.client_plugin("nova"), resource.client("nova").instance_action
    newest_first = retry.find(plugin, actions.list, server_id) or []
    action = next((each for each in newest_first if each.action == "detach_interface"), None)
    while action:
        # A member sees the events from microversion 2.51.
        events = getattr(retry.find(plugin, actions.get, server_id, action.request_id), "events", None)
        if events and all(event["finish_time"] for event in events):
            return action is newest_first[0] and any(event["result"] == "Error" for event in events)
        if events is None or timeutils.is_older_than(action.start_time, DETACH_SECONDS):
            break
        time.sleep(1)
    return False


def wait_to_give_back(log: FixLog, resource: Resource, server_id: str) -> None:
    """If a guest keeps its NIC, libvirt's driver disconnects that all the same. Only a reboot connects it again."""
    if wait_for_detach(resource, server_id):
        log.changed(
            resource,
            f"cannot connect a port that the guest of server {server_id} did not let go of."
            " If that port carries no traffic, give the server a hard reboot",
        )


def is_locked(resource: Resource, server_id: str) -> bool:
    server = lookups.server(resource, server_id)
    return server is not None and bool(server.to_dict().get("locked"))
