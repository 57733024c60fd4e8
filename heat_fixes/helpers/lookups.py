# SPDX-License-Identifier: Apache-2.0
"""Read ports, floating IPs and servers from the cloud. Each read is retried, and then raises the cloud's error."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from heat_fixes.helpers import patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

_NEUTRON = "heat.engine.clients.os.neutron:nc.Client."
REQUIRES = [
    _NEUTRON + "list_floatingips",
    _NEUTRON + "list_ports",
    _NEUTRON + "show_port",
    "novaclient.v2.servers:ServerManager.get",
]


def port(asker: Resource, port_id: str) -> Any:
    """Return a port, or None if it is gone."""
    reply = patience.ask_neutron(asker, "show_port", port_id)
    return reply and reply["port"]


def ports(asker: Resource, **query: Any) -> list[Any]:
    return patience.insist(asker.client("neutron").list_ports, **query)["ports"]


def floating_ips(asker: Resource, **query: Any) -> list[Any]:
    """A Neutron without the router extension has none, and answers "not found"."""
    reply = patience.ask_neutron(asker, "list_floatingips", **query)
    return reply["floatingips"] if reply else []


def server(asker: Resource, server_id: str) -> Any:
    """Return a server, or None if it is gone. For a moment after it has deleted one, Nova still shows it."""
    found = patience.ask(asker.client_plugin("nova"), asker.client("nova").servers.get, server_id)
    return None if found is None or found.status in ("DELETED", "SOFT_DELETED") else found
