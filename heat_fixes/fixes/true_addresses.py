# SPDX-License-Identifier: Apache-2.0
"""A server's `addresses` and `networks` list its own addresses, by network name and by ID.

Symptoms: "Multiple port matches found for name ''", from the expression in Heat's own guide. Another stack's floating
IP is listed, `version` is a list, and a network whose name is not unique is missing under its ID.
Causes: Heat finds floating IPs by the fixed address alone and lists them with no port. It finds IDs by name.

A server from before the fix keeps stock Heat's values wherever a resource may have been built from them.
"""

from __future__ import annotations

import collections
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterator, List, Mapping, Sequence

import netaddr
from heat.engine import attributes, resource
from oslo_utils import uuidutils

from heat_fixes import Case, Findings, Fix, Origin, stand_ins
from heat_fixes.helpers import lookups, patience

if TYPE_CHECKING:
    from heat_fixes.cli.stored_stacks import StoredStack
    from heat_fixes.heat_classes import Server

ByNetwork = Dict[str, List[Any]]

ATTRIBUTES = ("addresses", "networks")
MARK = "heat_fixes_true_addresses"  # in the data of each server that was created with the fix
KEEPS_VERSION = "2"  # its value. Release 1.1.0 wrote "true", and gave resources the corrected `version` too.
TYPE = "OS-EXT-IPS:type"
READ = Case(
    "differs",
    "Other resources read this server's addresses. Without heat-fixes they may get other values, and be replaced.",
    depends=True,
)


class KnowsItsAddresses(resource.Resource):
    """A server that corrects stock Heat's two attributes from its own ports."""

    def handle_create(self) -> Any:
        self.data_set(MARK, KEEPS_VERSION)
        return super().handle_create()

    def _resolve_attribute(self, name: str) -> Any:
        value = super()._resolve_attribute(name)
        if name not in ATTRIBUTES or not value or MARK not in self.data():
            return value
        corrected = _corrected(self, name, value)
        if name == "addresses" and self.data()[MARK] == KEEPS_VERSION:
            return _with_versions(corrected, lambda version: (version,))  # Heat stores this, and it outlives the fix
        return corrected

    def get_attribute(self, key: str, *path: Any) -> Any:
        value = super().get_attribute(key, *path)
        if key not in ATTRIBUTES or not self.attributes[key]:
            return value
        mark = self.data().get(MARK)
        if mark is None and (value is None or not _paths_built_on(self, key)):
            return attributes.select_from_attribute(_corrected(self, key, self.attributes[key]), path)
        if mark == KEEPS_VERSION and key == "addresses" and not _version_is_built_on(self):
            return attributes.select_from_attribute(_with_versions(self.attributes[key], lambda version: version), path)
        return value


def _with_versions(addresses: ByNetwork, shape: Callable[[int], Any]) -> ByNetwork:
    def reshaped(entry: Mapping[str, Any]) -> dict[str, Any]:
        return {**entry, "version": shape(netaddr.IPAddress(entry["addr"]).version)}

    return {network: [reshaped(entry) for entry in entries] for network, entries in addresses.items()}


def _paths_built_on(server: Server, key: str) -> list[Sequence[Any]]:
    """Return how resources read an attribute, and a nested stack's outputs, which a resource may read."""
    read = server.referenced_attrs(in_outputs=server.stack.owner_id is not None)
    return [(path,) if isinstance(path, str) else path for path in read if _key_of(path) == key]


def _version_is_built_on(server: Server) -> bool:
    """Stock Heat's `version` is a list of one number. To correct that would replace its reader after removal."""
    # A full path is the attribute, the network, a position and a field.
    return any(len(path) < 4 or path[3] == "version" for path in _paths_built_on(server, "addresses"))


def _key_of(path: str | Sequence[Any]) -> str:
    return path if isinstance(path, str) else path[0]


def _corrected(server: Server, key: str, stock: ByNetwork) -> ByNetwork:
    ports = lookups.ports(server, device_id=server.resource_id)
    by_id: ByNetwork = {port["network_id"]: [] for port in ports}
    for port in ports:
        by_id[port["network_id"]] += _entries(server, port, stock if key == "addresses" else {})
    if key == "networks":
        return _corrected_networks(stock, by_id)
    by_name: ByNetwork = collections.defaultdict(list)
    for network_id, entries in by_id.items():
        network = patience.insist(server.client("neutron").show_network, network_id)["network"]
        by_name[network["name"]] += entries
    return {**by_name, **by_id}


def _entries(server: Server, port: Mapping[str, Any], stock: ByNetwork) -> Iterator[dict[str, Any]]:
    """Yield a port's addresses in stock Heat's order, which has each floating one before its fixed one."""
    details = {}  # the subnets and the network, which stock Heat has already asked for
    for entries in stock.values():
        details.update({each["addr"]: each for each in entries if each["port"] == port["id"]})
    floating_ips = lookups.floating_ips(server, port_id=port["id"])
    for fixed_ip in port["fixed_ips"]:
        address = fixed_ip["ip_address"]
        fixed = {**details.get(address, {}), "addr": address, "port": port["id"], TYPE: "fixed"}
        fixed.update({"version": netaddr.IPAddress(address).version, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"]})
        for floating_ip in floating_ips:
            if floating_ip["fixed_ip_address"] == address:
                yield {**fixed, "addr": floating_ip["floating_ip_address"], TYPE: "floating"}
        yield fixed


def _corrected_networks(stock: ByNetwork, by_id: ByNetwork) -> ByNetwork:
    """The lists by name are Nova's, and right. Those by ID follow their order, which has the fixed address first."""
    order = [address for addresses in stock.values() for address in addresses]
    corrected = {name: addresses for name, addresses in stock.items() if not _is_alias(name, stock)}
    for network_id, entries in by_id.items():
        own = {each["addr"] for each in entries}
        addresses = list(dict.fromkeys(address for address in order if address in own))
        if addresses:  # Nova lists no network on which a server has no address
            corrected[network_id] = addresses
    return corrected


def _is_alias(key: str, stock: ByNetwork) -> bool:
    """Return whether a key is an ID under which Heat has repeated one of Nova's lists."""
    return uuidutils.is_uuid_like(key) and any(other != key and stock[other] == stock[key] for other in stock)


def _find_read(stack: StoredStack) -> Iterator[tuple[str, str]]:
    for each in stack.resources:
        if MARK not in each.data:
            continue
        definition = stack.definition
        readers = [definition.resource_definition(name) for name in definition.enabled_rsrc_names()]
        if stack.parent:
            readers += [definition.output_definition(name) for name in definition.enabled_output_names()]
        if any("addresses" in map(_key_of, reader.dep_attrs(each.row.name)) for reader in readers):
            yield each.row.name, "addresses_read"


def _lists_a_strangers_floating_ip() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    port = {"id": "port", "network_id": "n", "mac_address": "m", "fixed_ips": [{"ip_address": "10.0.0.5"}]}
    server.client().list_ports.return_value = {"ports": [port]}
    server._get_server_addresses(server, extend_networks=False)
    return any("port_id" not in call[1] for call in server.client().list_floatingips.call_args_list)


FIX = Fix(
    "A server's addresses and networks list its own addresses, by network name and by ID.",
    origin=Origin("A server's addresses list other servers' floating IPs, with no port"),
    mixins={"OS::Nova::Server": KnowsItsAddresses},
    requires=[
        "heat.engine.attributes:select_from_attribute",
        "heat.engine.clients.os.neutron:nc.Client.show_network",
        "heat.engine.resource:Resource.referenced_attrs",
        "heat.engine.resources.openstack.nova.server:Server._get_server_addresses",
        lookups,
    ],
    needed=_lists_a_strangers_floating_ip,
    findings=Findings({"addresses_read": READ}, _find_read, data_keys=[MARK]),
    probes="heat_fixes.probes.true_addresses:PROBES",
)
