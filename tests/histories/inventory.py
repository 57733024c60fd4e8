# SPDX-License-Identifier: Apache-2.0
"""Ask the services what a project holds, and describe it in the words of `facts`."""

import base64
import collections
import re

from heat_fixes.probes import Sandbox
from tests.histories import facts, stacks

NEUTRON = ("network", "subnet", "port", "trunk", "router", "floatingip", "security_group")
COLLECTIONS = {
    "keypair": (Sandbox.nova, "/os-keypairs"),
    **{kind: (Sandbox.neutron, f"/{kind.replace('_', '-')}s") for kind in NEUTRON},
    **{kind: (Sandbox.octavia, f"/{kind}s") for kind in ("loadbalancer", "listener", "pool")},
}
# Neutron's own choice can be one of these too.
PINS = {"10.1.0.50", "10.9.0.50", "fd00:1::ab", stacks.MAC_ADDRESS, *stacks.HIGH_ADDRESSES.values()}
Object = collections.namedtuple("Object", "kind fields")


def take(project):
    """Return {ID: Object}."""
    found, posted_to = {}, project.posted_to()

    def add(kind, listed):
        found.update({each.get("id") or each["name"]: Object(kind, each) for each in listed})

    for kind, (ask, path) in COLLECTIONS.items():
        if kind in ("port", "security_group") or path.rpartition("/")[2] in posted_to:  # services make those two too
            listed = ask(project.sandbox, "GET", path, **{"project_id": project.id} if kind in NEUTRON else {})
            add(kind, [each.get("keypair", each) for each in listed[f"{kind}s"]])
    if "servers" in posted_to:
        # Only an admin is shown user data. A busy Nova lists a deleted server for some seconds more.
        path = f"/v2.1/servers/detail?all_tenants=1&tenant_id={project.id}"
        servers = project.cloud.call("GET", "nova", path, headers={"X-OpenStack-Nova-API-Version": "2.3"})["servers"]
        add("server", [each for each in servers if each["status"] != "DELETED"])
    if "volumes" in posted_to:
        add("volume", project.sandbox.cinder("GET", "/volumes/detail")["volumes"])
    for key, (kind, fields) in list(found.items()):
        if kind == "security_group":
            add("rule", fields["security_group_rules"])
        elif kind == "pool":
            members = project.sandbox.octavia("GET", f"/pools/{key}/members")["members"]
            add("member", [{**each, "pool_id": key} for each in members])
    return found


def is_moving(objects):
    """Return whether a service is still working on something."""
    for kind, fields in objects.values():
        if kind == "server" and (fields["status"] == "BUILD" or fields["OS-EXT-STS:task_state"]):
            return True
        if kind == "volume" and fields["status"].endswith(("ing", "reserved")):
            return True
        if fields.get("provisioning_status", "").startswith("PENDING"):
            return True
    return False


def works(found):
    return "error" not in str(found.fields.get("provisioning_status") or found.fields.get("status")).lower()


def parent_of(kind, fields):
    """Return the ID of the object that a service makes this one for, if there is one."""
    if kind == "port":
        return fields["device_id"].replace("lb-", "").replace("ovnmeta-", "") or None
    return fields["security_group_id"] if kind == "rule" else None


def addresses_of(objects, key):
    """Return the addresses that an object has, whoever chose them. A server has those of its ports."""
    kind, fields = objects[key]
    if kind == "port":
        return {fields["mac_address"], *(each["ip_address"] for each in fields["fixed_ips"])}
    if kind == "server":
        return {address for port in _ports_of(objects, key) for address in addresses_of(objects, port)}
    return {fields[name] for name in ("floating_ip_address", "vip_address") if name in fields}


def _ports_of(objects, device):
    return [key for key, (kind, fields) in objects.items() if kind == "port" and fields["device_id"] == device]


class Description:
    """`paths` has the path or the label of each ID that has one."""

    def __init__(self, objects, paths):
        self.objects, self.paths = objects, paths

    def of(self, key):
        """Return {aspect: [text]} for an object."""
        kind, fields = self.objects[key]
        aspects = {"kind": [kind], "name": [fields.get("name")]}
        aspects.update(getattr(self, "_" + kind, lambda _: {})(fields))
        return {aspect: sorted(map(str, texts)) for aspect, texts in aspects.items()}

    def _named(self, *keys):
        return [self._name(key) for key in keys if key]

    def _name(self, key):
        if key in self.objects and self.objects[key].fields.get("name") == "default":
            return "default"
        return self.paths.get(key, "something unknown")

    def _subnet(self, subnet):
        pools = [f"{each['start']}-{each['end']}" for each in subnet["allocation_pools"]]
        return {"network": self._named(subnet["network_id"]), "cidr": [subnet["cidr"]], "pools": pools}

    def _router(self, router):
        ports = [self.objects[key].fields for key in _ports_of(self.objects, router["id"])]
        return {
            "gateway": self._named((router["external_gateway_info"] or {}).get("network_id")),
            "interfaces": self._named(*(each["subnet_id"] for port in ports for each in port["fixed_ips"])),
            "routes": [f"{each['destination']} via {each['nexthop']}" for each in router["routes"]],
        }

    def _security_group(self, group):
        return {"rules": map(facts.describe_rule, group["security_group_rules"])}

    def _subnets(self, port, is_slaac):
        subnets = [each["subnet_id"] for each in port["fixed_ips"]]
        known = [(key, self.objects[key].fields if key in self.objects else {}) for key in subnets]
        return self._named(*(key for key, fields in known if bool(fields.get("ipv6_address_mode")) == is_slaac))

    def _port(self, port):
        is_a_subport = port["device_owner"] == "trunk:subport"
        return {
            "network": self._named(port["network_id"]),
            "subnets": self._subnets(port, is_slaac=False),
            "SLAAC subnets": self._subnets(port, is_slaac=True),
            "security groups": self._named(*port["security_groups"]),
            facts.PINNED: addresses_of(self.objects, port["id"]) & PINS,
            "tags": port["tags"],
            "state": ["up" if port["admin_state_up"] else "down"],
            "device": [] if is_a_subport else self._named(port["device_id"]),
        }

    def _server(self, server):
        ports = _ports_of(self.objects, server["id"])
        own = [self.objects[key].fields for key in ports if key not in self.paths]
        own_ports = [
            facts.describe_own_port(self._name(each["network_id"]), self._subnets(each, False)) for each in own
        ]
        user_data = base64.b64decode(server["OS-EXT-SRV-ATTR:user_data"] or "").decode()
        return {
            "state": [server["status"]],
            "image": self._named(server["image"] and server["image"]["id"]),
            "flavor": self._named(server["flavor"]["id"]),
            "user data": set(re.findall(r"^data-\w$", user_data, re.MULTILINE)),
            "ports": own_ports + [self.paths[key] for key in ports if key in self.paths],
            "security groups": self._named(*(group for each in own for group in each["security_groups"])),
            facts.PINNED: addresses_of(self.objects, server["id"]) & PINS,
        }

    def _floatingip(self, address):
        port = address["port_id"]
        if port in self.objects and port not in self.paths:  # a server's own port goes by its server
            port = self.objects[port].fields["device_id"] or port
        return {"network": self._named(address["floating_network_id"]), "port": self._named(port)}

    def _trunk(self, trunk):
        subports = [f"{self._name(each['port_id'])} as VLAN {each['segmentation_id']}" for each in trunk["sub_ports"]]
        return {"port": self._named(trunk["port_id"]), "subports": subports, "description": [trunk["description"]]}

    def _volume(self, volume):
        return {
            "size": [volume["size"]],
            "read only": [volume["metadata"].get("readonly") == "True"],
            "servers": self._named(*(each["server_id"] for each in volume["attachments"])),
        }

    def _loadbalancer(self, balancer):
        return {"subnet": self._named(balancer["vip_subnet_id"])}

    def _listener(self, listener):
        balancers = [each["id"] for each in listener["loadbalancers"]]
        return {"balancer": self._named(*balancers), "protocol port": [listener["protocol_port"]]}

    def _pool(self, pool):
        return {
            "listener": self._named(*(each["id"] for each in pool["listeners"])),
            "algorithm": [pool["lb_algorithm"]],
            "persistence": [(pool["session_persistence"] or {}).get("type")],
        }

    def _member(self, member):
        ports = [key for key, each in self.objects.items() if each.kind == "port" and key in self.paths]
        return {
            "pool": self._named(member["pool_id"]),
            "address of": self._named(*(key for key in ports if member["address"] in addresses_of(self.objects, key))),
            "protocol port": [member["protocol_port"]],
            "monitor port": [member["monitor_port"]],
            "weight": [member["weight"]],
        }
