# SPDX-License-Identifier: Apache-2.0
"""Find the ports that a template gives to a server, a router interface or a trunk."""

from __future__ import annotations

from typing import Any

from heat_fixes.heatlib.templates import references

SERVER, INSTANCE = "OS::Nova::Server", "AWS::EC2::Instance"
# Where each type takes a port that nothing else can hold at the same time.
HOLDING_PROPERTIES = {
    SERVER: ["networks.*.port"],
    INSTANCE: ["NetworkInterfaces.*", "NetworkInterfaces.*.NetworkInterfaceId"],
    "OS::Neutron::RouterInterface": ["port", "port_id"],
    "OS::Neutron::Trunk": ["port", "sub_ports.*.port"],
}


def ports_in(properties: Any, *types: str | None) -> set[str]:
    """Return the ports that resolved properties give to a resource of one of the types."""
    values = []
    for type_name in types:
        for path in HOLDING_PROPERTIES.get(type_name or "", ()):
            values += references.values_at(properties, *path.split("."))
    return {value for value in values if value and isinstance(value, str)}
