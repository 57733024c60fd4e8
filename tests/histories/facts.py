# SPDX-License-Identifier: Apache-2.0
"""Write down what the cloud must hold for some wanted resources. `inventory` describes the cloud in the same words."""

import collections
import ipaddress
from typing import NamedTuple

from tests.histories import outside, resource_types as rt

EGRESS = [{"direction": "egress"}, {"direction": "egress", "ethertype": "IPv6"}]  # Neutron gives these to each group
PINNED = "pinned addresses"


class Item(NamedTuple):
    text: str
    makers: frozenset  # the paths of the resources that it rests on


class Subnet(NamedTuple):
    network: str
    cidr: str
    is_slaac: bool


def describe_rule(rule):
    ports = f"{rule.get('port_range_min') or 'any'}-{rule.get('port_range_max') or 'any'}"
    protocol = (rule.get("protocol") or "any").lower()
    words = [rule.get("direction", "ingress"), rule.get("ethertype", "IPv4"), protocol, ports]
    return " ".join([*words, "from", rule.get("remote_ip_prefix") or "anywhere"])


def describe_own_port(network, subnets):
    return f"its own port on {network} in {' '.join(sorted(subnets))}"


def subnets_in(wanted):
    """Return each subnet that there can be, by its path or its label."""
    found = {
        label: Subnet(each["network"], each["cidr"], "ipv6_address_mode" in each)
        for label, each in outside.SUBNETS.items()
    }
    for path, each in wanted.items():
        if each.type == rt.SUBNET:
            found[path] = Subnet(each.path("network"), each.properties["cidr"], "ipv6_address_mode" in each.properties)
    return found


def wanted_facts(wanted):
    """Return {(path, aspect): [Item]}. An aspect that the template leaves to the cloud is not there."""
    writer = _Writer(wanted)
    for path, resource in wanted.items():
        if not resource.external:
            writer.write(path, resource)
    return dict(writer.facts)


class _Writer:
    def __init__(self, wanted):
        self.wanted, self.subnets = wanted, subnets_in(wanted)
        self.facts = collections.defaultdict(list)

    def write(self, path, resource):
        self.maker = path
        if resource.type in rt.KINDS:
            self.add(path, "kind", rt.KINDS[resource.type])
            self.add_if_given(path, "name", resource.properties.get("name"))
        WRITERS.get(resource.type, lambda *_: None)(self, path, resource, resource.properties)

    def add(self, path, aspect, *texts, through=()):
        """Without texts, the aspect must be empty unless another resource adds to it."""
        items = [Item(str(text), frozenset({self.maker, path, str(text), *through})) for text in texts]
        self.facts[path, aspect] += items

    def add_if_given(self, path, aspect, text):
        if text is not None:
            self.add(path, aspect, text)

    def subnet(self, path, resource, properties):
        self.add(path, "network", resource.path("network"))
        self.add(path, "cidr", properties["cidr"])
        for pool in properties.get("allocation_pools", ()):
            self.add(path, "pools", f"{pool['start']}-{pool['end']}")

    def router(self, path, resource, properties):
        self.add(path, "gateway", *resource.paths("external_gateway_info"))
        self.add(path, "interfaces")
        self.add(path, "routes")

    def interface(self, path, resource, properties):
        self.add(resource.path("router"), "interfaces", resource.path("subnet"))

    def route(self, path, resource, properties):
        self.add(resource.path("router_id"), "routes", f"{properties['destination']} via {properties['nexthop']}")

    def route_set(self, path, resource, properties):
        for route in properties["routes"]:
            self.add(resource.path("router"), "routes", f"{route['destination']} via {route['nexthop']}")

    def firewall(self, path, resource, properties):
        self.add(path, "rules", *map(describe_rule, [*EGRESS, *properties["rules"]]))

    def rule(self, path, resource, properties):
        group = resource.path("security_group")
        if group not in self.wanted and (group, "rules") not in self.facts:
            self.add(group, "rules", *map(describe_rule, [*EGRESS, outside.RULE]))
        self.add(group, "rules", describe_rule(properties))

    def port(self, path, resource, properties):
        network, entries = resource.path("network"), properties.get("fixed_ips") or []
        self.add(path, "network", network)
        self.add(path, "subnets", *self._subnets_of(network, entries))
        if not entries:
            self.add(path, "SLAAC subnets", *self._on(network, is_slaac=True))
        self.add(path, "security groups", *resource.paths("security_groups") or ["default"])
        self.add(path, PINNED, *self._pins_of(resource))
        self.add(path, "state", "up")
        self.add(path, "tags", *properties.get("tags", ()))
        self.add(path, "device")

    def _on(self, network, is_slaac=False):
        return [path for path, each in self.subnets.items() if (each.network, each.is_slaac) == (network, is_slaac)]

    def _subnets_of(self, network, entries):
        """Return where a port has its addresses, SLAAC aside. No history has two such subnets on one network."""
        return [entry["subnet"].path for entry in entries if entry.get("subnet")] or self._on(network)

    @staticmethod
    def _pins_of(port):
        addresses = [entry.get("ip_address") for entry in port.properties.get("fixed_ips") or ()]
        return [each for each in [*addresses, port.properties.get("mac_address")] if each]

    def server(self, path, resource, properties):
        self._any_server(path, resource.path("image"), resource.path("flavor"), properties.get("user_data", ""))
        for volume in resource.paths("block_device_mapping_v2"):
            self.add(volume, "servers", path)
        for entry in properties.get("networks") or [{}]:
            if "port" in entry:
                self._given_port(path, entry["port"].path)
            elif "allocate_network" not in entry:
                self._own_port(path, entry, resource.paths("security_groups"))

    def instance(self, path, resource, properties):
        self._any_server(path, resource.path("ImageId"), resource.path("InstanceType"), properties.get("UserData", ""))
        for port in resource.paths("NetworkInterfaces"):
            self._given_port(path, port)
        if not resource.paths("NetworkInterfaces"):
            self._own_port(path, {"subnet": next(iter(resource.refs("SubnetId")), None)}, [])

    def _any_server(self, path, image, flavor, user_data):
        self.add(path, "state", "ACTIVE")
        self.add(path, "image", image)
        self.add_if_given(path, "flavor", flavor)
        if isinstance(user_data, str):
            self.add(path, "user data", *filter(None, [user_data]))
        self.add(path, PINNED)

    def _given_port(self, server, port):
        self.add(server, "ports", port)
        self.add(port, "device", server)
        if port in self.wanted:
            self.add(server, PINNED, *self._pins_of(self.wanted[port]), through=[port])

    def _own_port(self, server, entry, security_groups):
        if entry.get("subnet"):
            network = self.subnets[entry["subnet"].path].network
        else:
            network = entry["network"].path if "network" in entry else self._only_network()
        subnets = self._subnets_of(network, [entry])
        self.add(server, "ports", describe_own_port(network, subnets), through=[network, *subnets])
        self.add(server, "security groups", *security_groups or ["default"])
        if "fixed_ip" in entry:
            self.add(server, PINNED, ipaddress.ip_address(entry["fixed_ip"]), through=[network, *subnets])
        if entry.get("floating_ip"):
            self.add(entry["floating_ip"].path, "port", server, through=[network, *subnets])

    def _only_network(self):
        """Nova takes it for a server that names none."""
        own = [each.external or path for path, each in self.wanted.items() if each.type == rt.NET]
        used = [path for each in self.wanted.values() for path in each.paths() if path in self.subnets]
        named = [path for each in self.wanted.values() for path in each.paths() if path.startswith("network:")]
        return [*own, *named, *(self.subnets[path].network for path in used), None][0]

    def floating_ip(self, path, resource, properties):
        self.add(path, "network", resource.path("floating_network"))
        self.add(path, "port", *resource.paths("port_id"))

    def association(self, path, resource, properties):
        self.add(resource.path("floatingip_id"), "port", resource.path("port_id"))

    def trunk(self, path, resource, properties):
        self.add(path, "port", resource.path("port"))
        self.add(path, "description", properties.get("description", ""))
        self.add(path, "subports")
        for entry in properties["sub_ports"]:
            port = entry["port"].path
            self.add(path, "subports", f"{port} as VLAN {entry['segmentation_id']}", through=[port])

    def volume(self, path, resource, properties):
        self.add(path, "size", properties["size"])
        self.add(path, "read only", bool(properties.get("read_only")))
        self.add(path, "servers")

    def attachment(self, path, resource, properties):
        self.add(resource.path("volume_id"), "servers", resource.path("instance_uuid"))

    def balancer(self, path, resource, properties):
        self.add(path, "subnet", resource.path("vip_subnet"))

    def listener(self, path, resource, properties):
        self.add(path, "balancer", resource.path("loadbalancer"))
        self.add(path, "protocol port", properties["protocol_port"])

    def pool(self, path, resource, properties):
        self.add(path, "listener", *resource.paths("listener"))
        self.add(path, "algorithm", properties["lb_algorithm"])
        self.add(path, "persistence", properties.get("session_persistence", {}).get("type"))

    def pool_member(self, path, resource, properties):
        self.add(path, "pool", resource.path("pool"))
        self.add(path, "address of", *resource.paths("address"))
        self.add(path, "protocol port", properties["protocol_port"])
        self.add(path, "monitor port", properties.get("monitor_port"))
        self.add(path, "weight", properties["weight"])


WRITERS = {
    rt.SUBNET: _Writer.subnet,
    rt.ROUTER: _Writer.router,
    rt.INTERFACE: _Writer.interface,
    rt.ROUTE: _Writer.route,
    rt.ROUTE_SET: _Writer.route_set,
    rt.FIREWALL: _Writer.firewall,
    rt.RULE: _Writer.rule,
    rt.PORT: _Writer.port,
    rt.SERVER: _Writer.server,
    rt.INSTANCE: _Writer.instance,
    rt.FLOATING_IP: _Writer.floating_ip,
    rt.ASSOCIATION: _Writer.association,
    rt.TRUNK: _Writer.trunk,
    rt.VOLUME: _Writer.volume,
    rt.ATTACHMENT: _Writer.attachment,
    rt.BALANCER: _Writer.balancer,
    rt.LISTENER: _Writer.listener,
    rt.POOL: _Writer.pool,
    rt.POOL_MEMBER: _Writer.pool_member,
}
