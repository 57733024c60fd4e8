# SPDX-License-Identifier: Apache-2.0
"""What the properties of each type pin, so that no other resource can have it at the same time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator, NamedTuple

import netaddr
from oslo_utils import netutils

from heat_fixes import stock
from heat_fixes.helpers import given_ports, patience, saved_ports

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

REQUIRES = ["heat.engine.clients.os.neutron:NeutronClientPlugin.network_id_from_subnet_id", saved_ports]
IP_ADDRESS, MAC_ADDRESS, PORT, FLOATING_IP = "an IP address", "a MAC address", "a port", "a floating IP"


class Need(NamedTuple):
    kind: str
    value: str
    # For an address: where the new port will be, and what it will be called.
    network: str | None = None
    subnet: str | None = None
    port_name: str | None = None


def of(resource: Resource, properties: Any) -> list[Need]:
    """`properties` may be only those that an update changes."""
    type_name = stock.type_of(type(resource))
    found = [Need(PORT, port_id) for port_id in sorted(given_ports.ports_in(properties, type_name))]
    if type_name in _OTHER_NEEDS:
        found += _OTHER_NEEDS[type_name](resource, properties)
    # Neutron refuses a malformed address in its own words.
    return [need for need in found if need.value and _is_well_formed(need)]


def ports_with_the_address(asker: Resource, need: Need) -> list[Any]:
    neutron = asker.client_plugin("neutron")
    network_id = need.network or patience.insist(neutron.network_id_from_subnet_id, need.subnet)
    find = saved_ports.with_ip_address if need.kind == IP_ADDRESS else saved_ports.with_mac_address
    return find(asker, network_id, need.value)


def _of_port(port: Resource, properties: Any) -> Iterator[Need]:
    network, name = port.properties[port.NETWORK], port.properties[port.NAME] or port.physical_resource_name()
    yield Need(MAC_ADDRESS, properties.get(port.MAC_ADDRESS), network, None, name)
    for each in properties.get(port.FIXED_IPS) or ():
        yield Need(IP_ADDRESS, each[port.FIXED_IP_IP_ADDRESS], network, None, name)


def _of_server(server: Resource, properties: Any) -> Iterator[Need]:
    for number, entry in enumerate(properties.get(server.NETWORKS) or ()):
        yield Need(FLOATING_IP, entry.get(server.NETWORK_FLOATING_IP))
        if not entry.get(server.NETWORK_PORT):
            where = entry.get(server.NETWORK_ID), entry.get(server.NETWORK_SUBNET), f"{server.name}-port-{number}"
            extras = entry.get(server.NETWORK_PORT_EXTRA) or {}
            yield Need(MAC_ADDRESS, extras.get("mac_address", ""), *where)
            yield Need(IP_ADDRESS, entry.get(server.NETWORK_FIXED_IP), *where)


def _of_interface(interface: Resource, properties: Any) -> Iterator[Need]:
    subnet, name = interface.properties[interface.SUBNET_ID], interface.physical_resource_name()
    yield Need(IP_ADDRESS, properties.get(interface.PRIVATE_IP_ADDRESS), None, subnet, name)


def _of_association(association: Resource, properties: Any) -> Iterator[Need]:
    yield Need(FLOATING_IP, properties.get("floatingip_id") or properties.get("floating_ip"))


def _is_well_formed(need: Need) -> bool:
    if need.kind == MAC_ADDRESS:
        return bool(netaddr.valid_mac(need.value))
    return need.kind != IP_ADDRESS or bool(netutils.is_valid_ip(need.value))


_OTHER_NEEDS = {
    "OS::Neutron::Port": _of_port,
    given_ports.SERVER: _of_server,
    "AWS::EC2::NetworkInterface": _of_interface,
    "OS::Neutron::FloatingIPAssociation": _of_association,
    "OS::Nova::FloatingIPAssociation": _of_association,
}
