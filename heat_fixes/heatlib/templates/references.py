# SPDX-License-Identifier: Apache-2.0
"""List the properties that take a network, a port or the like, and find them in a definition."""

from __future__ import annotations

import dataclasses
from typing import Any, Iterator, Mapping, Sequence, Tuple, Union

from heat.engine import function

from heat_fixes.heatlib.classes import ResourceDefinition

Location = Tuple[Union[str, int], ...]  # the keys and list indexes down to one value

NETWORK, SUBNET, ROUTER, PORT, SECURITY_GROUP = "network", "subnet", "router", "port", "security_group"
FLAVOR, KEY_PAIR, IMAGE = "flavor", "key_pair", "image"

KINDS = {
    "OS::Neutron::Net": NETWORK,
    "OS::Neutron::ProviderNet": NETWORK,
    "OS::Neutron::Subnet": SUBNET,
    "OS::Neutron::Router": ROUTER,
    "OS::Neutron::Port": PORT,
    "OS::Neutron::SecurityGroup": SECURITY_GROUP,
    "OS::Nova::Flavor": FLAVOR,
    "OS::Nova::KeyPair": KEY_PAIR,
    "OS::Glance::Image": IMAGE,
    "OS::Glance::WebImage": IMAGE,
}


@dataclasses.dataclass(frozen=True)
class Reference:
    """A property that takes a resource. In its path, * stands for each item of a list."""

    kind: str
    path: str
    deprecated: str | None = None  # another spelling of the path's last part
    external: bool = False  # takes an external network, or a subnet of one
    kind_in: str | None = None  # counts only if this other property names the kind

    @property
    def spellings(self) -> list[list[str]]:
        parts = self.path.split(".")
        return [parts, [*parts[:-1], self.deprecated]] if self.deprecated else [parts]

    def find(self, properties: Any) -> Iterator[tuple[Location, Any]]:
        """Yield each place where the properties set this one, with its unresolved value."""
        if self.kind_in is None or constant_at(properties, self.kind_in) == self.kind:
            for spelling in self.spellings:
                yield from _walk(properties, spelling, ())


def _neutron(**types: Sequence[Reference]) -> dict[str, Sequence[Reference]]:
    return {"OS::Neutron::" + name.replace("_", "::"): references for name, references in types.items()}


_EC2_SERVER = [Reference(IMAGE, "ImageId"), Reference(FLAVOR, "InstanceType"), Reference(KEY_PAIR, "KeyName")]
_EC2_GROUPS = [Reference(SECURITY_GROUP, "SecurityGroups.*"), Reference(SECURITY_GROUP, "SecurityGroupIds.*")]
_CLUSTER_TEMPLATE = [
    Reference(NETWORK, "external_network", external=True),
    Reference(NETWORK, "fixed_network"),
    Reference(SUBNET, "fixed_subnet"),
    Reference(FLAVOR, "flavor"),
    Reference(FLAVOR, "master_flavor"),
    Reference(IMAGE, "image"),
    Reference(KEY_PAIR, "keypair"),
]
_SAHARA = Reference(NETWORK, "neutron_management_network")
_NETWORKS = [Reference(NETWORK, "networks.*.network"), Reference(PORT, "networks.*.port")]

# A test compares this table with the constraints and translation rules of each type, on each release.
REFERENCES: Mapping[str, Sequence[Reference]] = {
    **_neutron(
        ExtraRoute=[Reference(ROUTER, "router_id")],
        ExtraRouteSet=[Reference(ROUTER, "router")],
        FloatingIP=[
            Reference(NETWORK, "floating_network", "floating_network_id", external=True),
            Reference(SUBNET, "floating_subnet", external=True),
            Reference(PORT, "port_id"),
        ],
        FloatingIPAssociation=[Reference(PORT, "port_id")],
        FloatingIPPortForward=[Reference(PORT, "internal_port")],
        FlowClassifier=[Reference(PORT, "logical_source_port"), Reference(PORT, "logical_destination_port")],
        L2GatewayConnection=[Reference(NETWORK, "network_id")],
        LBaaS_LoadBalancer=[Reference(SUBNET, "vip_subnet")],
        LBaaS_PoolMember=[Reference(SUBNET, "subnet")],
        NetworkGateway=[Reference(NETWORK, "connections.*.network", "network_id")],
        Pool=[Reference(SUBNET, "subnet", "subnet_id"), Reference(SUBNET, "vip.subnet")],
        Port=[
            Reference(NETWORK, "network", "network_id"),
            Reference(SUBNET, "fixed_ips.*.subnet", "subnet_id"),
            Reference(SECURITY_GROUP, "security_groups.*"),
        ],
        PortPair=[Reference(PORT, "ingress"), Reference(PORT, "egress")],
        RBACPolicy=[Reference(kind, "object_id", kind_in="object_type") for kind in (NETWORK, SECURITY_GROUP)],
        Router=[
            Reference(NETWORK, "external_gateway_info.network", external=True),
            Reference(SUBNET, "external_gateway_info.external_fixed_ips.*.subnet", external=True),
        ],
        RouterGateway=[Reference(ROUTER, "router_id"), Reference(NETWORK, "network", "network_id", external=True)],
        RouterInterface=[
            Reference(ROUTER, "router", "router_id"),
            Reference(SUBNET, "subnet", "subnet_id"),
            Reference(PORT, "port", "port_id"),
        ],
        SecurityGroup=[Reference(SECURITY_GROUP, "rules.*.remote_group_id")],
        SecurityGroupRule=[Reference(SECURITY_GROUP, "security_group"), Reference(SECURITY_GROUP, "remote_group")],
        Segment=[Reference(NETWORK, "network")],
        Subnet=[Reference(NETWORK, "network", "network_id")],
        TaaS_TapFlow=[Reference(PORT, "port")],
        TaaS_TapService=[Reference(PORT, "port")],
        Trunk=[Reference(PORT, "port"), Reference(PORT, "sub_ports.*.port")],
        VPNService=[Reference(SUBNET, "subnet", "subnet_id"), Reference(ROUTER, "router", "router_id")],
    ),
    "OS::Nova::Server": [
        Reference(FLAVOR, "flavor"),
        Reference(IMAGE, "image"),
        Reference(IMAGE, "block_device_mapping_v2.*.image", "image_id"),
        Reference(KEY_PAIR, "key_name"),
        Reference(NETWORK, "networks.*.network", "uuid"),
        Reference(SUBNET, "networks.*.subnet"),
        Reference(PORT, "networks.*.port"),
        Reference(SECURITY_GROUP, "security_groups.*"),
    ],
    "AWS::AutoScaling::LaunchConfiguration": [*_EC2_SERVER, Reference(SECURITY_GROUP, "SecurityGroups.*")],
    "AWS::EC2::Instance": [*_EC2_SERVER, Reference(SUBNET, "SubnetId"), *_EC2_GROUPS],
    "AWS::EC2::NetworkInterface": [Reference(SUBNET, "SubnetId"), Reference(SECURITY_GROUP, "GroupSet.*")],
    "AWS::EC2::SubnetRouteTableAssociation": [Reference(SUBNET, "SubnetId")],
    "OS::Cinder::Volume": [Reference(IMAGE, "image", "imageRef")],
    "OS::Magnum::BayModel": _CLUSTER_TEMPLATE,
    "OS::Magnum::Cluster": [Reference(KEY_PAIR, "keypair")],
    "OS::Magnum::ClusterTemplate": _CLUSTER_TEMPLATE,
    "OS::Manila::ShareNetwork": [Reference(NETWORK, "neutron_network"), Reference(SUBNET, "neutron_subnet")],
    "OS::Octavia::LoadBalancer": [Reference(SUBNET, "vip_subnet")],
    "OS::Octavia::PoolMember": [Reference(SUBNET, "subnet")],
    "OS::Sahara::Cluster": [_SAHARA, Reference(KEY_PAIR, "key_name"), Reference(IMAGE, "default_image_id", "image")],
    "OS::Sahara::ClusterTemplate": [_SAHARA],
    "OS::Sahara::ImageRegistry": [Reference(IMAGE, "image")],
    "OS::Sahara::NodeGroupTemplate": [Reference(FLAVOR, "flavor"), Reference(NETWORK, "floating_ip_pool")],
    "OS::Trove::Cluster": [
        Reference(FLAVOR, "instances.*.flavor"),
        Reference(NETWORK, "instances.*.networks.*.network"),
        Reference(PORT, "instances.*.networks.*.port"),
    ],
    "OS::Trove::Instance": [Reference(FLAVOR, "flavor"), *_NETWORKS],
    "OS::Zun::Container": [*_NETWORKS, Reference(SECURITY_GROUP, "security_groups.*")],
}
OPTIONAL_TYPES = ["OS::Neutron::FloatingIPPortForward"]  # new in Heat 19


def raw_properties(definition: ResourceDefinition) -> Any:
    """Return a definition's properties, with their functions unresolved."""
    return definition.properties({}).data


def positions(location: Location) -> Location:
    """Return the list indexes in a location, which are the same for each spelling."""
    return tuple(step for step in location if isinstance(step, int))


def depends_on(value: Any) -> set[str]:
    return {resource.name for resource in function.dependencies(value)}


def constant(value: Any) -> Any:
    """Resolve a value that needs no resource, and return None for any other."""
    try:
        return None if depends_on(value) else function.resolve(value)
    except Exception:  # a fault in the template, which Heat's validation reports
        return None


def strings_in(node: Any) -> Iterator[str]:
    """Yield the constant strings anywhere in a value."""
    if isinstance(node, function.Macro):
        yield from strings_in(node.parsed)
    elif isinstance(node, function.Function):
        yield from strings_in(constant(node))
    elif isinstance(node, dict):
        yield from strings_in(list(node.values()))
    elif isinstance(node, list):
        for child in node:
            yield from strings_in(child)
    elif isinstance(node, str):
        yield node


def calls_in(value: Any) -> Iterator[function.Function]:
    """Yield the outermost functions in a value."""
    if isinstance(value, function.Macro):
        yield from calls_in(value.parsed)
    elif isinstance(value, function.Function):
        yield value
    elif isinstance(value, (Mapping, list)):
        for child in value.values() if isinstance(value, Mapping) else value:
            yield from calls_in(child)


def values_at(properties: Any, *path: str) -> list[Any]:
    return [value for _, value in _walk(properties, path, ())]


def constant_at(properties: Any, *path: str) -> Any:
    return next(map(constant, values_at(properties, *path)), None)


def _walk(node: Any, path: Sequence[str], location: Location) -> Iterator[tuple[Location, Any]]:
    while isinstance(node, function.Macro):
        node = node.parsed
    if not path:
        if node is not None and node is not Ellipsis:
            yield location, node
    elif isinstance(node, function.Function):
        yield from _walk_result(node, path, location)
    elif path[0] == "*" and isinstance(node, list):
        for position, item in enumerate(node):
            yield from _walk(item, path[1:], (*location, position))
    elif isinstance(node, Mapping) and path[0] in node:
        yield from _walk(node[path[0]], path[1:], (*location, path[0]))


def _walk_result(node: Any, path: Sequence[str], location: Location) -> Iterator[tuple[Location, Any]]:
    """Look into a list or map that a function builds, such as list_concat."""
    try:
        result = function.resolve(node)
    except Exception:  # it needs a resource that does not exist yet
        result = None
    yield from _walk(result, path, location)
    if location and depends_on(node):
        yield location, node  # the result does not show which resources went into it
