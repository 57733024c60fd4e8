# SPDX-License-Identifier: Apache-2.0
"""Read ports, floating IPs and servers from the cloud. Each read is retried, and then raises the cloud's error."""

from __future__ import annotations

from typing import Any

from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Resource

REQUIRES = [
    "novaclient.v2.servers:ServerManager.get",
    *retry.neutron_methods("list_floatingips", "list_ports", "show_port"),
]


def port(resource: Resource, port_id: str) -> Any:
    """Return a port, or None if it is gone."""
    reply = retry.neutron(resource, "show_port", port_id)
    return reply and reply["port"]


def ports(resource: Resource, **query: Any) -> list[Any]:
    return retry.call(resource.client("neutron").list_ports, **query)["ports"]


def floating_ips(resource: Resource, **query: Any) -> list[Any]:
    """A Neutron without the router extension has none, and answers "not found"."""
    reply = retry.neutron(resource, "list_floatingips", **query)
    return reply["floatingips"] if reply else []


def server(resource: Resource, server_id: str) -> Any:
    """Return a server, or None if it is gone. One that is SOFT_DELETED still has its ports and its volumes."""
    found = retry.find(resource.client_plugin("nova"), resource.client("nova").servers.get, server_id)
    return None if found is None or found.status == "DELETED" else found


def device_of(resource: Resource, port_id: str) -> str | None:
    """Return the ID of what holds a port: "" if it is free, and None if it is gone."""
    found = port(resource, port_id)
    return found["device_id"] if found else None
