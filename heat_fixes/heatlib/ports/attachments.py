# SPDX-License-Identifier: Apache-2.0
"""Attach a port to a server, and wait for a detach that Nova has accepted."""

import time

import tenacity
from heat.common import exception
from oslo_utils import timeutils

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


def wait_for_detach(resource: Resource, server_id: str) -> None:
    """Wait until Nova has ended its last attempt to detach a port. Until then, the guest may yet let go."""
    plugin, actions = resource.client_plugin("nova"), resource.client("nova").instance_action
    newest_first = retry.find(plugin, actions.list, server_id) or ()
    action = next((each for each in newest_first if each.action == "detach_interface"), None)
    while action and not timeutils.is_older_than(action.start_time, DETACH_SECONDS):
        # A member sees the events from microversion 2.51.
        events = getattr(retry.find(plugin, actions.get, server_id, action.request_id), "events", None)
        if events is None or (events and all(event["finish_time"] for event in events)):
            return
        time.sleep(1)


def is_locked(resource: Resource, server_id: str) -> bool:
    server = lookups.server(resource, server_id)
    return server is not None and bool(server.to_dict().get("locked"))
