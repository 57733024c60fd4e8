# SPDX-License-Identifier: Apache-2.0
"""Read the ports of a stack."""

from __future__ import annotations

from typing import Any

from heat_fixes.probes.sandbox import Sandbox, Stack


def addresses(stack: Stack) -> dict[str, Any]:
    """Return all that a guest would notice about each port."""
    found = {}
    for path, port_id in stack.ids("OS::Neutron::Port").items():
        port = stack.sandbox.neutron("GET", f"/ports/{port_id}")["port"]
        floating_ips = stack.sandbox.neutron("GET", "/floatingips", port_id=port_id)["floatingips"]
        found[path] = {key: port[key] for key in ("id", "mac_address", "fixed_ips", "device_id")}
        found[path]["floating_ips"] = [each["floating_ip_address"] for each in floating_ips]
    return found


def devices_on(sandbox: Sandbox, network_id: str) -> list[str]:
    """Return the device of each port on a network, apart from Neutron's own, such as OVN's port for metadata."""
    ports = sandbox.neutron("GET", "/ports", network_id=network_id)["ports"]
    return [port["device_id"] for port in ports if not port["device_owner"].startswith("network:")]
