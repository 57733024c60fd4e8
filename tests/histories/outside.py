# SPDX-License-Identifier: Apache-2.0
"""The things that a project can have besides its stack, by the labels that histories give them."""

SLAAC = {"ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
# Neutron picks an address from the pool at random, so no address that a history pins may be in it.
IPV4 = {"cidr": "10.9.0.0/24", "ip_version": 4, "allocation_pools": [{"start": "10.9.0.100", "end": "10.9.0.199"}]}
PUBLIC = "public:histories-public"
FLAVORS = ("flavor:m1.small", "flavor:m1.medium")
# A network's name ends in its IP versions. Its first subnet has the same name.
SUBNETS = {
    "subnet:web4": {"network": "network:web4", **IPV4},
    "subnet:web6": {"network": "network:web6", "cidr": "fd00:9::/64", "ip_version": 6},
    "subnet:web46": {"network": "network:web46", **IPV4},
    "subnet:slaac": {"network": "network:web46", "cidr": "fd00:9::/64", **SLAAC},
}
# Each security group that is made by hand has this rule.
RULE = {"protocol": "tcp", "port_range_min": 2222, "port_range_max": 2222}
