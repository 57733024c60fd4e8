# SPDX-License-Identifier: Apache-2.0
"""List a resource's pins: the addresses and ports that only one resource can have."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

import netaddr
from oslo_utils import netutils

from heat_fixes.heatlib import retry, stock
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.ports import given_ports, saved_ports

REQUIRES = ["heat.engine.clients.os.neutron:NeutronClientPlugin.network_id_from_subnet_id"]
IP_ADDRESS, MAC_ADDRESS, PORT, FLOATING_IP = "an IP address", "a MAC address", "a port", "a floating IP"


class Pin(NamedTuple):
    kind: str
    value: str
    # For an address: where the new port will be, and what it will be called.
    network: str | None = None
    subnet: str | None = None
    port_name: str | None = None


def of(resource: Resource, properties: Any) -> list[Pin]:
    """Return the pins in some properties. Those may be only the ones that an update changes."""
    type_name = stock.type_of(type(resource))
    found = [Pin(PORT, port_id) for port_id in sorted(given_ports.ports_in(properties, type_name))]
    if type_name in _OTHER_PINS:
        found += _OTHER_PINS[type_name](resource, properties)
    # Neutron refuses a malformed address in its own words.
    return [pin for pin in found if pin.value and _is_well_formed(pin)]


def ports_with_the_address(resource: Resource, pin: Pin) -> list[Any]:
    neutron = resource.client_plugin("neutron")
    network_id = pin.network or retry.call(neutron.network_id_from_subnet_id, pin.subnet)
    find = saved_ports.with_ip_address if pin.kind == IP_ADDRESS else saved_ports.with_mac_address
    return find(resource, network_id, pin.value)


def _of_port(port: Resource, properties: Any) -> Iterator[Pin]:
    network, name = port.properties[port.NETWORK], port.properties[port.NAME] or port.physical_resource_name()
    yield Pin(MAC_ADDRESS, properties.get(port.MAC_ADDRESS), network, None, name)
    for each in properties.get(port.FIXED_IPS) or ():
        yield Pin(IP_ADDRESS, each[port.FIXED_IP_IP_ADDRESS], network, None, name)


def _of_server(server: Resource, properties: Any) -> Iterator[Pin]:
    for number, entry in enumerate(properties.get(server.NETWORKS) or ()):
        yield Pin(FLOATING_IP, entry.get(server.NETWORK_FLOATING_IP))
        if not entry.get(server.NETWORK_PORT):
            where = entry.get(server.NETWORK_ID), entry.get(server.NETWORK_SUBNET), f"{server.name}-port-{number}"
            extras = entry.get(server.NETWORK_PORT_EXTRA) or {}
            yield Pin(MAC_ADDRESS, extras.get("mac_address", ""), *where)
            yield Pin(IP_ADDRESS, entry.get(server.NETWORK_FIXED_IP), *where)


def _of_interface(interface: Resource, properties: Any) -> Iterator[Pin]:
    subnet, name = interface.properties[interface.SUBNET_ID], interface.physical_resource_name()
    yield Pin(IP_ADDRESS, properties.get(interface.PRIVATE_IP_ADDRESS), None, subnet, name)


def _of_association(association: Resource, properties: Any) -> Iterator[Pin]:
    yield Pin(FLOATING_IP, properties.get("floatingip_id") or properties.get("floating_ip"))


def _is_well_formed(pin: Pin) -> bool:
    if pin.kind == MAC_ADDRESS:
        return bool(netaddr.valid_mac(pin.value))
    return pin.kind != IP_ADDRESS or bool(netutils.is_valid_ip(pin.value))


_OTHER_PINS = {
    "OS::Neutron::Port": _of_port,
    given_ports.SERVER: _of_server,
    "AWS::EC2::NetworkInterface": _of_interface,
    "OS::Neutron::FloatingIPAssociation": _of_association,
    "OS::Nova::FloatingIPAssociation": _of_association,
}
